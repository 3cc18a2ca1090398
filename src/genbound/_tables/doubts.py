"""What a reader should be told about a table that could be read."""

import re
import unicodedata

import numpy as np
import pandas as pd

from genbound._results.reading import ColumnReading

_ID_NAME = re.compile(
    r"(^|[ _.-])(id|key|index|uuid|no|nr)$|^column 1$|^unnamed|^#$", re.IGNORECASE
)
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|totaux|sum|summe|summa|somme|gesamt\w*)\b.{0,20}",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(average|avg|mean|median|count|min|max)\.?:?", re.IGNORECASE)


def is_footer(frame: pd.DataFrame) -> str | None:
    """Why the last row is no row of data, if it is none."""
    if len(frame) < 3:
        return None
    last = frame.iloc[-1].dropna()
    words = {
        name: cell.strip() for name, cell in last.items() if isinstance(cell, str) and cell.strip()
    }
    alone = [
        cell
        for name, cell in words.items()
        if (_TOTAL.fullmatch(cell) or _SUMMARY.fullmatch(cell) or len(last) == 1)
        and (frame[name] == last[name]).sum() == 1
    ]
    if (
        alone
        and len(last) == 1
        and frame.shape[1] > 2
        and " " in alone[0]
        and last.index[0] == frame.columns[0]
    ):
        return "a remark below the table"
    values = pd.to_numeric(last, errors="coerce").dropna()
    if any(
        re.fullmatch(r"(grand )?\w+:?", cell, re.IGNORECASE) and _TOTAL.fullmatch(cell)
        for cell in alone
    ):
        return "a total"
    if not len(values) or not (alone or len(frame) > 5):
        return None
    for name, value in values.items():
        above = pd.to_numeric(frame[name].iloc[:-1], errors="coerce").dropna()
        is_sum = np.isclose(value, above.sum(), rtol=1e-4) and abs(value) > 1.5 * above.abs().max()
        is_mean = alone and np.isclose(value, above.mean(), rtol=1e-2) and above.nunique() > 2
        if not (is_sum or is_mean):
            return None
    return "a total"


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
    is_varied = len(levels) > min(column.count() / 2, 20)
    if is_varied and 2 * len(structured) >= len(levels) > 1:
        notes.append(
            f"Column {name} was taken as {len(levels):,} categories, such as "
            f"{structured[0][:40]!r} in row {(column == structured[0]).idxmax()}. If those are "
            "amounts, dates, times or lists, write them as plain numbers. --text confirms the "
            "categories, and --drop leaves them out."
        )
    elif len(levels) > max(column.count() / 2, 20) and not column.is_unique:
        notes.append(f"Column {name} is mostly different texts, and each became a category.")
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
