"""What a column of cells holds: numbers, dates or text."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

Decimal = Literal["point", "comma"]

MISSING_TEXT = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# Among numbers these are missing too; among labels they may be labels.
_MISSING_NUMBER = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "–", "—", "."})
_UNIT = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥%]$")


def _number_pattern(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}' ’]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER: dict[Decimal, re.Pattern[str]] = {
    "point": _number_pattern(".", ","),
    "comma": _number_pattern(",", "."),
}
_WITH_UNIT = re.compile(r"(.*\d)(\s*)(°?[^\W\d_][\w/²³]{0,7})(?<!\d)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2(?:\d\d){{1,2}}{_TIME}")
_OTHER_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}}){_TIME}",
    re.IGNORECASE,
)


def _bare(cell: str) -> str:
    bare = _UNIT.sub(
        lambda match: match[1] or "", unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    )
    return f"-{_bare(bare[1:-1])}" if bare.startswith("(") and bare.endswith(")") else bare


def _read_number(cell: str, decimal: Decimal) -> float | None:
    bare = _bare(cell)
    if not _NUMBER[decimal].fullmatch(bare):
        return None
    mark = "." if decimal == "point" else ","
    value = float(re.sub(rf"[^-+\deE{mark}]", "", bare).replace(mark, "."))
    return value / 100 if "%" in cell else value


def looks_like_number(cell: str) -> bool:
    return any(pattern.fullmatch(_bare(cell)) for pattern in _NUMBER.values())


def as_text(column: pd.Series) -> pd.Series:
    """Stripped strings, with NaN for missing cells."""
    codes, values = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    stripped = [unicodedata.normalize("NFC", value.strip()) for value in values]
    texts = np.array(
        [np.nan if v in MISSING_TEXT else v for v in stripped] + [np.nan], dtype=object
    )
    return pd.Series(texts[codes], index=column.index, name=column.name, dtype=object)


def without_unit(cells: pd.Series) -> pd.Series:
    """A column such as 3 kg, 4.5 kg without its unit; any other column as it is."""
    values = cells.dropna().unique()
    found = [m for cell in values if (m := _WITH_UNIT.fullmatch(cell)) and looks_like_number(m[1])]
    units = list(dict.fromkeys(match[3] for match in found))
    if len(found) < 2 or 2 * len(found) <= len(values):
        return cells
    if len(units) == 1:
        bare = {match[0]: match[1] for match in found}
        return cells.map(lambda cell: bare.get(cell, cell)).astype(object)
    if all(match[2] for match in found):  # without a space they are codes, such as 3B or 1st
        odd = next(match[0] for match in found if match[3] != units[0])
        raise ValueError(
            f"Column {cells.name!r} mixes units: row {_row_of(cells, odd)} holds {odd!r}, and "
            f"others {units[0]!r}. Use one unit, or take the column as categories with --text."
        )
    return cells


def decimal_marks(cells: pd.Series) -> set[Decimal]:
    """The marks that a column shows beyond doubt: 1,5 shows one, and 1,500 does not."""
    sample = [cell for cell in cells.dropna().unique()[:2000] if looks_like_number(cell)]
    readings = [
        {mark for mark in _NUMBER if _read_number(cell, mark) is not None} for cell in sample
    ]
    if 2 * len(sample) <= min(cells.nunique(), 2000):
        return set()
    return {marks.pop() for marks in readings if len(marks) == 1}


def as_numbers(cells: pd.Series, decimal: Decimal | None) -> pd.Series | None:
    """The column as numbers, or None if most of its cells are something else."""
    present = cells[~cells.str.lower().isin(_MISSING_NUMBER)].dropna()
    values = present.unique()
    is_number = present.map({cell: looks_like_number(cell) for cell in values}).astype(bool)
    if 2 * is_number.sum() < len(present) or (present.empty and cells.notna().any()):
        return None
    own_marks = decimal_marks(present)
    mark = own_marks.pop() if len(own_marks) == 1 else decimal
    numbers = {cell: _read_number(cell, mark or "point") for cell in values}
    for cell, number in numbers.items():
        if number is None:
            raise ValueError(
                f"Column {cells.name!r} is mostly numbers, but row {_row_of(cells, cell)} holds "
                f"{cell!r}. Correct or empty that cell, leave the column out with --drop, or take "
                "it as categories with --text."
            )
        if mark is None and "," in cell and _read_number(cell, "comma") is not None:
            raise ValueError(
                f"In column {cells.name!r}, row {_row_of(cells, cell)}, the comma in {cell!r} "
                "could mark decimals or thousands. Pass --decimal comma or --decimal point."
            )
    return cells.map(numbers).astype(float)


def as_days(cells: pd.Series) -> pd.Series | None:
    """A column of dates as days since 1970, or None if it holds something else."""
    values = cells.dropna().unique()
    if not len(values) or not all(
        _YEAR_LAST.fullmatch(v) or _OTHER_DATE.fullmatch(v) for v in values
    ):
        return None
    year_last = [match for value in values if (match := _YEAR_LAST.fullmatch(value))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in year_last)
    month_first = any(int(match[3]) > 12 for match in year_last)
    if year_last and day_first == month_first:
        raise ValueError(
            f"In column {cells.name!r}, row {_row_of(cells, year_last[0][0])}, {year_last[0][0]!r} "
            "could have the day or the month first. Write dates as 2024-12-31, or leave the "
            "column out with --drop."
        )
    dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    if (unread := cells[dates.isna() & cells.notna()]).size:
        raise ValueError(
            f"In column {cells.name!r}, row {unread.index[0]}, {unread.iloc[0]!r} is not a date. "
            "Correct that cell, or take the column as categories with --text."
        )
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _row_of(cells: pd.Series, cell: str) -> int:
    return int((cells == cell).idxmax())
