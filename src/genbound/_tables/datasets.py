"""From a table of cells to typed columns, features and a target."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genbound._phrases import counted
from genbound._tables import cells
from genbound._tables.tables import Table, read_table

_ID_NAME = re.compile(
    r"(^|[ _.-])(id|key|index|uuid|no|nr)$|^column 1$|^unnamed|^#$", re.IGNORECASE
)


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame  # indexed by row number in the file
    y: pd.Series | None
    notes: tuple[str, ...]
    cells: pd.DataFrame  # the same rows as they were read, with every column


def load_dataset(
    path: Path | None, target: str | None, reading: Any, *, supervised: bool = True
) -> Dataset:
    table = _example() if path is None else read_table(path)
    if path is None and supervised:
        target = target or "diagnosis"
    if supervised and not table.has_header:
        raise ValueError("The table starts with numbers. Add a header row that names the columns.")
    if supervised and target is None:
        raise ValueError(
            "Name the column to predict with --target. "
            f"The columns are {_listed(table.frame.columns)}."
        )
    columns = list(table.frame.columns)
    target = None if target is None else _find(target, columns, "--target")
    dropped = {_find(name, columns, "--drop") for name in reading.drop}
    if target in dropped:
        raise ValueError(f"{target!r} is the target, so it cannot be dropped.")
    text = {_find(name, columns, "--text") for name in reading.text}
    frame, notes = _typed(table, path, dropped, text, reading.decimal)
    notes += [note for _, column in frame.items() for note in _near_twins(column)]
    y = None if target is None else _target(frame.pop(target))
    if frame.shape[1] == 0:
        raise ValueError("No column is left to learn from. Check the separator and --drop.")
    if table.has_header:
        notes += [
            f"Column {name!r} looks like an ID, which says nothing about a new row. You can leave "
            "it out with --drop."
            for name in frame
            if _is_identifier(frame[name])
        ]
    if y is not None:
        notes.append(
            f"The target is {target!r}, predicted from {counted(frame.shape[1], 'column')}."
        )
    return Dataset(frame, y, (*table.notes, *notes), table.frame.loc[frame.index])


def _example() -> Table:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    frame = data.data.assign(diagnosis=data.target_names[data.target])
    return Table(frame, notes=("No file was given, so this is scikit-learn's breast cancer data.",))


def _find(name: str, columns: Sequence[str], flag: str) -> str:
    def key(text: str) -> str:
        return re.sub(r"[\s_]+", " ", text).strip().casefold()

    matches = [name] if name in columns else [c for c in columns if key(c) == key(name)]
    if len(matches) == 1:
        return matches[0]
    by_key = {key(column): column for column in columns}
    nearest = matches or [by_key[k] for k in difflib.get_close_matches(key(name), by_key, n=1)]
    hint = (
        f"Did you mean {' or '.join(map(repr, nearest))}?"
        if nearest
        else f"The columns are {_listed(columns)}."
    )
    raise ValueError(f"{flag}: there is no column {name!r}. {hint}")


def _listed(columns: Sequence[str]) -> str:
    names = [repr(name) for name in columns]
    return ", ".join(names if len(names) <= 12 else [*names[:6], "…", *names[-5:]])


def _typed(
    table: Table,
    path: Path | None,
    dropped: set[str],
    text: set[str],
    decimal: cells.Decimal | None,
) -> tuple[pd.DataFrame, list[str]]:
    """Numbers, or objects that are strings, in every column; no empty rows."""
    frame = table.frame.drop(columns=list(dropped))
    words = _text_columns(frame, text)
    marks = set().union(*(cells.decimal_marks(words[name]) for name in words if name not in text))
    if decimal is None and len(marks) == 1:
        decimal = marks.pop()
    elif decimal is None and not marks and _has_decimal_points(frame):
        decimal = "point"
    if path is not None and (decimal == "comma" or text):
        # Beside decimal commas 1.500 is a whole number, and as a category 007 is not 7.
        frame = read_table(path, as_text=True).frame.drop(columns=list(dropped))
        words = _text_columns(frame, text)
    notes = []
    for name, column in words.items():
        typed = None if name in text else cells.as_numbers(column, decimal)
        if typed is None and name not in text and (typed := cells.as_days(column)) is not None:
            notes.append(
                f"Column {name!r} holds dates, which were read as a number of days. Rows that "
                "follow each other in time are seldom independent; --drop leaves the column out."
            )
        frame[name] = column if typed is None else typed
    frame = frame.dropna(how="all")
    if frame.empty:
        raise ValueError("The table has no rows of data.")
    for name in frame.select_dtypes("floating"):
        if np.isinf(frame[name]).any():
            raise ValueError(
                f"Column {name!r} holds infinity in row {np.isinf(frame[name]).idxmax()}. Correct "
                "or empty that cell."
            )
    return frame, notes


def _text_columns(frame: pd.DataFrame, text: set[str]) -> dict[str, pd.Series]:
    return {
        name: (cells.as_text if name in text else _bare_text)(frame[name])
        for name, dtype in frame.dtypes.items()
        if name in text or not (isinstance(dtype, np.dtype) and dtype.kind in "iuf")
    }


def _bare_text(column: pd.Series) -> pd.Series:
    return cells.without_unit(cells.as_text(column))


def _has_decimal_points(frame: pd.DataFrame) -> bool:
    return any(
        "point" in cells.decimal_marks(cells.as_text(column.head(200)[column.head(200) % 1 > 0]))
        for _, column in frame.select_dtypes("floating").items()
    )


def _target(y: pd.Series) -> pd.Series:
    if y.isna().any():
        raise ValueError(
            f"The target {y.name!r} is missing in {y.isna().sum():,} of {len(y):,} rows, first in "
            f"row {y.isna().idxmax()}. Fill in those values or remove those rows."
        )
    is_whole = y.dtype != object and ((y % 1 == 0) & (y.abs() < 2**53)).all()
    return y.astype(np.int64) if is_whole else y


def _near_twins(column: pd.Series) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for value in column.dropna().unique() if column.dtype == object else ():
        key = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        spellings.setdefault(key, []).append(value)
    return [
        f"In column {column.name!r}, {' and '.join(map(repr, twins))} differ only in letter case "
        "or form, and were kept apart. If they mean the same, spell them alike."
        for twins in spellings.values()
        if len(twins) > 1
    ][:3]


def _is_identifier(column: pd.Series) -> bool:
    if len(column) < 8 or not column.head(100).is_unique or not column.is_unique:
        return False
    if column.dtype == object:
        return True
    is_named_so = _ID_NAME.search(re.sub(r"(?<=[a-z])(?=I[dD])", " ", str(column.name)))
    return bool((column % 1 == 0).all() and (is_named_so or (column.diff().iloc[1:] == 1).all()))
