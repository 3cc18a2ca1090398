"""What a reader should be told about a table that could be read."""

import re
import unicodedata

import numpy as np
import pandas as pd

from genbound._results.reading import ColumnReading
from genbound._tables.numbers import amount

_ID_NAME = re.compile(
    r"(^|[ _.-])(id|key|index|uuid|no|nr)$|^column 1$|^unnamed|^#$", re.IGNORECASE
)
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|totaux|sum|summe|summa|somme|gesamt\w*)\b.{0,20}",
    re.IGNORECASE,
)
_TEMPORAL = re.compile(r"\d:\d\d|^[A-Z][a-z]{2}[- ]\d\d$|^\d+[- ][A-Z][a-z]{2}$")
_SUMMARY = re.compile(r"(average|avg|mean|all|overall|insgesamt)\.?:?", re.IGNORECASE)


def is_footer(frame: pd.DataFrame) -> str | None:
    """Why the last row is no row of data, if it is none."""
    if len(frame) < 3:
        return None
    last = frame.iloc[-1].dropna()
    words = {name: cell.strip() for name, cell in last.items() if isinstance(cell, str)}
    first = words.get(frame.columns[0], "")
    if len(last) == 1 and frame.shape[1] > 2 and (": " in first or first.count(" ") > 2):
        return "a remark below the table"
    is_named = any(
        (_TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word))
        and (frame[name] == last[name]).sum() == 1
        for name, word in words.items()
    )
    roles = [_role(frame[name]) for name, cell in last.items() if cell and amount(str(cell))]
    sums = roles.count("sum")
    if is_named:
        is_total = bool(sums) or "large" in roles or "other" not in roles
    else:  # in a short table, a sum may be luck
        is_total = sums > 0 and (
            len(frame) > 10 or (sums > 1 and len(frame) > 4 and "other" not in roles)
        )
    return "a total" if is_total else None


def _role(column: pd.Series) -> str:
    """What the last number is to those above it."""
    readings = [column.dropna().to_numpy()]
    if column.dtype.kind not in "iuf":
        cells = column.dropna().astype(str)
        found = {cell: value.spellings for cell in cells.unique() if (value := amount(cell))}
        readings = [
            np.array([float(found[cell][mark]) for cell in cells if mark in found.get(cell, ())])
            for mark in found[cells.iloc[-1]]
        ]
    role = "other"
    for values in readings:
        if len(values) > 2:
            above, last = values[:-1].astype(float), float(values[-1])
            is_large = abs(last) > 1.2 * np.abs(above).max()
            if np.isclose(last, above.sum(), rtol=1e-4) and abs(last) > np.abs(above).max():
                return "sum"
            role = (
                "large"
                if is_large
                else "mean"
                if np.isclose(last, above.mean(), rtol=1e-2)
                else role
            )
    return role


def doubts(column: pd.Series, reading: ColumnReading, may_be_id: bool) -> list[str]:
    name = repr(reading.name)
    if reading.kind == "date":
        return [
            f"Column {name} holds dates, which were read as a number of days. Rows that follow "
            "each other in time are seldom independent; --drop leaves the column out."
        ]
    notes = _about_levels(column, name) if reading.kind == "category" else []
    if may_be_id and reading.kind != "time" and _is_identifier(column):
        notes.append(
            f"Column {name} looks like an ID, which says nothing about a new row. You can leave it "
            "out with --drop."
        )
    return notes


def _about_levels(column: pd.Series, name: str) -> list[str]:
    levels = column.dropna().unique().tolist()
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(
            unicodedata.normalize("NFKC", level).casefold().rstrip("."), []
        ).append(level)
    notes = [
        f"In column {name}, {' and '.join(map(repr, twins))} differ only in letter case or form, "
        "and were kept apart. If they mean the same, spell them alike."
        for twins in spellings.values()
        if len(twins) > 1
    ][:3]
    structured = [level for level in levels if re.search(r"[\d\[{,;|]", level)]
    is_varied = len(levels) > min(column.count() / 2, 20) or all(map(_TEMPORAL.search, levels))
    if is_varied and 2 * len(structured) >= len(levels) > 1:
        notes.append(
            f"Column {name} was taken as {len(levels):,} categories, such as "
            f"{structured[0][:40]!r} in row {(column == structured[0]).idxmax()}. If those are "
            "amounts, dates, times or lists, write them as plain numbers. --text confirms the "
            "categories, and --drop leaves them out."
        )
    elif len(levels) > max(column.count() / 2, 20) and not column.is_unique:
        notes.append(f"Column {name} is mostly different texts, and each became a category.")
    if long := [level for level in levels if "\n" in level]:
        notes.append(
            f"In column {name}, the cell in row {(column == long[0]).idxmax()} spans several "
            "lines. If those are rows of their own, a stray quotation mark joined them."
        )
    if totals := [level for level in levels if _TOTAL.fullmatch(level)]:
        notes.append(
            f"Row {(column == totals[0]).idxmax()} says {totals[0]!r} in column {name}, and was "
            "kept as data. If it adds up other rows, remove it."
        )
    return notes


def _is_identifier(column: pd.Series) -> bool:
    if len(column) < 8 or not column.head(100).is_unique or not column.is_unique:
        return False
    if column.dtype == object:
        return True
    is_named_so = _ID_NAME.search(re.sub(r"(?<=[a-z])(?=I[dD])", " ", str(column.name)))
    return bool((column % 1 == 0).all() and (is_named_so or (column.diff().iloc[1:] == 1).all()))
