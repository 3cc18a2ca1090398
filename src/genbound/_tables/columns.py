"""What each column of cells holds: numbers, dates, times or categories."""

import dataclasses
import datetime
import decimal
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from genbound._results.reading import ColumnReading
from genbound._tables import dates, numbers
from genbound._tables.hints import Decimal, Hints
from genbound._tables.table import Table

Typed = tuple[pd.Series, ColumnReading]


@dataclasses.dataclass(frozen=True)
class _Cells:
    """A column that is not plain numbers."""

    text: pd.Series
    stored: pd.Series  # what a workbook or Parquet holds as numbers, whatever the text around it
    amounts: dict[str, numbers.Amount | None] | None  # of the other cells, if it is numbers at all


def typed_columns(
    table: Table, hints: Hints, known: Mapping[str, ColumnReading]
) -> dict[str, Typed]:
    """Each column's numbers or strings, with how it was read. `known` fixes some columns' kinds."""
    done, pending = {}, {}
    suspects = _perhaps_thousands(table, hints, known)
    respelt = table.as_typed(suspects).loc[table.frame.index] if table.as_typed and suspects else {}
    for name, column in table.frame.items():
        kind = known[name].kind if name in known else None
        if kind in ("text", "category"):
            done[name] = _categories(as_text(column, hints, exactly=kind == "text"), kind)
        elif column.dtype.kind in "iuf" and kind in (None, "number") and name not in respelt:
            done[name] = _plain(column, table, hints)
        elif column.dtype.kind == "m":
            done[name] = _read(column / pd.Timedelta(hours=1), "time")
        else:
            pending[name] = _cells(respelt.get(name, column), table, hints, kind)
    mark = _shown_by_file(table, pending.values(), done.values())
    for name, cells in pending.items():
        was = known.get(name)
        if cells.amounts is not None:
            done[name] = _numbers(cells, table, hints.decimal or (was and was.decimal) or mark, was)
        elif (temporal := was.kind if was else dates.temporal_kind(cells.text)) == "date":
            order = was.day_first if was and hints.day_first is None else hints.day_first
            days, order = dates.as_days(cells.text, order)
            done[name] = _read(days, "date", day_first=order)
        elif temporal:
            done[name] = _read(dates.as_hours(cells.text), "time")
        else:
            done[name] = _categories(cells.text, "category")
    return {name: done[name] for name in table.frame}


def _cells(column: pd.Series, table: Table, hints: Hints, kind: str | None) -> _Cells:
    text = as_text(column, hints)
    stored = _stored_numbers(column.iloc[:0] if table.as_typed else column[text.notna()])
    surely = kind == "number" or 2 * len(stored) >= text.count() > 0
    is_open = kind in (None, "number")
    return _Cells(
        text, stored, numbers.amounts(text.drop(stored.index), surely=surely) if is_open else None
    )


def _numbers(cells: _Cells, table: Table, mark: Decimal | None, was: ColumnReading | None) -> Typed:
    amounts, text = cells.amounts or {}, cells.text.drop(cells.stored.index)
    values, mark, unit = numbers.as_numbers(text, amounts, mark, _allows_point(table, amounts))
    if was and unit not in (None, was.unit) and (was.unit or unit == "%"):
        raise ValueError(
            f"Column {was.name!r} is in {unit!r} here, but was in {was.unit or 'plain numbers'!r} "
            "in the first file. Convert it."
        )
    if len(cells.stored):
        values = pd.concat([cells.stored, values] if len(values) else [cells.stored]).loc[
            cells.text.index
        ]
    return _read(values, "number", decimal=mark, unit=unit)


def as_text(column: pd.Series, hints: Hints, *, exactly: bool = False) -> pd.Series:
    """Strings, with NaN for missing cells."""
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    codes, values = pd.factorize(column.map(_spelt, na_action="ignore") if is_mixed else column)
    texts, markers = list(map(_spelt, values)), {"", *hints.missing}
    if not exactly:
        markers = set(hints.markers)
        texts = [unicodedata.normalize("NFC", text.strip()) for text in texts]
        if all(text.lower() in ("true", "false") or text in markers for text in texts):
            texts = [text if text in markers else text.capitalize() for text in texts]
    kept = np.array(
        [np.nan if text in markers else text for text in texts] + [np.nan], dtype=object
    )
    return pd.Series(kept[codes], index=column.index, name=column.name, dtype=object)


def _spelt(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell)


def _stored_numbers(column: pd.Series) -> pd.Series:
    cells = column.astype(object)
    is_number = [isinstance(c, Real | decimal.Decimal) and not isinstance(c, bool) for c in cells]
    # Through text, so that the last digit is that of the same table saved as CSV.
    return pd.to_numeric(cells[np.array(is_number, bool)].map(str))


def _plain(column: pd.Series, table: Table, hints: Hints) -> Typed:
    if not isinstance(column.dtype, np.dtype):
        column = column.astype(float if column.hasnans else column.dtype.numpy_dtype)
    if codes := [float(cell) for cell in hints.missing if _is_float(cell)]:
        column = column.mask(column.isin(codes))
    # A row that was skipped must not leave whole numbers as floats.
    if (
        column.dtype.kind == "f"
        and column.name in table.whole
        and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    ):
        column = column.astype(np.int64)
    has_fractions = column.dtype.kind == "f" and (column % 1 > 0).any()
    return _read(column, "number", decimal="point" if has_fractions else None)


def _is_float(cell: str) -> bool:
    return cell.removeprefix("-").replace(".", "", 1).isdecimal()


def _read(values: pd.Series, kind: Any, **spelling: Any) -> Typed:
    missing = 0 if values.dtype.kind in "iu" else int(values.isna().sum())
    return values, ColumnReading(str(values.name), kind, missing, **spelling)


def _categories(cells: pd.Series, kind: Any) -> Typed:
    return cells, dataclasses.replace(_read(cells, kind)[1], levels=int(cells.nunique()))


def _shows_point(column: pd.Series) -> bool:
    """Whether some value cannot be a whole number with a point for thousands."""
    if column.dtype.kind != "f":
        return False
    size = np.abs(column.to_numpy())
    with np.errstate(invalid="ignore"):
        size = size[size % 1 > 0]
    return bool(((size < 1) | (size >= 1000) | (np.round(size, 3) != size)).any())


def _perhaps_thousands(table: Table, hints: Hints, known: Mapping[str, ColumnReading]) -> list[str]:
    """Columns that pandas read with a decimal point, though they show none beyond doubt."""
    floats = table.frame.select_dtypes("floating")
    said = {hints.decimal, *(column.decimal for column in known.values())}
    if table.reading.separator in (None, ",", " ") and "comma" not in said:
        return []
    return [
        name
        for name, column in floats.items()
        if not _shows_point(column) and (name not in table.whole or (column % 1 > 0).any())
    ]


def _shown_by_file(
    table: Table, pending: Iterable[_Cells], done: Iterable[Typed]
) -> Decimal | None:
    """One program wrote all the numbers of a text file, so they share a mark."""
    if table.as_typed is None:
        return None
    marks = {mark for cells in pending for mark in numbers.shown_marks(cells.amounts or {})}
    marks |= {reading.decimal for _, reading in done if reading.decimal}
    return marks.pop() if len(marks) == 1 else None


def _allows_point(table: Table, amounts: dict[str, numbers.Amount | None]) -> bool:
    """Whether 1.500 may pass for one and a half when nothing else shows the mark."""
    if table.reading.separator == ";":  # it is chosen where commas mark decimals
        return False
    if table.reading.separator == "," and not any(
        value and value.currency for value in amounts.values()
    ):
        return True
    return all("." in cell and not (value and value.currency) for cell, value in amounts.items())
