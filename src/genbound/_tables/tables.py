"""A user's file as a table of cells, with the row numbers that a spreadsheet would show."""

import csv
import gzip
import io
import itertools
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd

from genbound._tables.cells import MISSING_TEXT, looks_like_number

MOST_BYTES = 2**30
MOST_WORKBOOK_BYTES = 2**25
MOST_CELLS = 2**27
# Rarer first: where semicolons and commas both fit, the commas are decimal marks.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # indexed by row number in the file
    has_header: bool = True
    notes: tuple[str, ...] = ()


def read_table(path: Path, *, as_text: bool = False) -> Table:
    """Read CSV, TSV, gzip, xlsx or Parquet. Columns of plain numbers are typed unless `as_text`."""
    suffix = path.suffix.lower()
    check_file(path, MOST_WORKBOOK_BYTES if suffix in (".xlsx", ".xlsm") else MOST_BYTES)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(path, as_text)
    if suffix in (".xls", ".ods", ".numbers", ".zip", ".json", ".npy", ".npz"):
        raise ValueError(f"{suffix} files are not read as tables. Save the data as CSV or xlsx.")
    return _parse(_read_text(path), as_text)


def check_file(path: Path, most_bytes: int = MOST_BYTES) -> None:
    if not path.is_file():
        raise ValueError(
            f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}."
        )
    _check_limit(path.stat().st_size, most_bytes, "bytes")


def _check_limit(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(
            f"The file holds more than the limit of {limit:,} {unit}. Save fewer rows or columns, "
            "or pass the data to the Python library."
        )


def _read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None
    _check_limit(len(content), MOST_BYTES, "bytes")
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=10,
        preemptive_behaviour=False,
    ).best()
    text = str(match)
    if match is None or "\0" in text:
        raise ValueError(f"{path} is not text in a known encoding. Save it as CSV in UTF-8.")
    return text.removeprefix("\ufeff")


def _read_workbook(path: Path, as_text: bool) -> Table:
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # zip, XML and openpyxl each raise their own
        raise ValueError(f"{path} is not a readable xlsx workbook: {error}") from None
    name = max(sheets, key=lambda name: sheets[name].size)
    table = _parse(sheets[name].to_csv(index=False, header=False, sep="\t"), as_text)
    note = f"The workbook has {len(sheets)} sheets. The largest, {name!r}, was read."
    return Table(table.frame, table.has_header, (note,) if len(sheets) > 1 else ())


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
        _check_limit(metadata.num_rows * metadata.num_columns, MOST_CELLS, "cells")
        frame = pd.read_parquet(path)
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not a readable Parquet file: {error}") from None
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    frame.columns = _names([str(name) for name in frame.columns])
    return Table(frame)


def _parse(text: str, as_text: bool) -> Table:
    content = io.BytesIO(text.encode())
    lines = io.TextIOWrapper(content, encoding="utf-8", newline="")
    sample = list(itertools.islice(lines, _SAMPLE_ROWS))
    lines.detach()
    separator = _separator(sample)
    rows = _split(sample, separator)
    top = _first_table_row([cells for cells, _ in rows])
    header = rows[top][0]
    has_header = not all(
        looks_like_number(cell) for cell in header if cell.strip() not in MISSING_TEXT
    )
    if (
        not has_header
        and top
        and separator == ","
        and len(header) == 2 == len(rows[top - 1][0]) + 1
    ):
        raise ValueError(
            f"Row {top + 1}, {','.join(header)!r}, could be two numbers or one with a decimal "
            "comma. Name every column in the header, or use decimal points."
        )
    start = top + has_header
    width = max(len(cells) for cells, _ in rows[top:])
    _check_limit(width * max(text.count("\n"), text.count("\r")), MOST_CELLS, "cells")
    content.seek(len("".join(sample[: rows[start - 1][1] if start else 0]).encode()))
    frame = _read_cells(content, separator, width, as_text, start)
    frame.index += start + 1
    named = [cell.strip() for cell in header] + [""] * (width - len(header))
    frame.columns = _names(named if has_header else [""] * width)
    for position in [position for position, name in enumerate(named) if not name][::-1]:
        filled = frame.iloc[:, position].dropna().astype(str).str.strip()
        filled = filled[filled != ""]
        if filled.empty:
            del frame[frame.columns[position]]
        elif position >= len(header):
            raise ValueError(
                f"Row {filled.index[0]} has more cells than the header's {len(header)}. Put quotes "
                f"around any cell that holds {separator!r}."
            )
    return Table(frame, has_header)


def _read_cells(
    content: io.BytesIO, separator: str, width: int, as_text: bool, rows_above: int
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            # A column of mixed types is examined cell by cell later.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                content,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                names=range(width),
                dtype=object if as_text else None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=sorted(MISSING_TEXT),
            )
    except pd.errors.ParserError as error:
        reason = str(error).split("C error:")[-1].strip()
        raise ValueError(
            f"The table is not regular: {reason} (counting from row {rows_above + 1} as line 1). "
            "Look there for a stray separator or an unclosed quote."
        ) from None


def _split(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """Each row's cells, with the number of the line on which it ends."""
    if separator == " ":
        return [(line.split(), number) for number, line in enumerate(lines, 1)]
    csv.field_size_limit(MOST_BYTES)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(cells, reader.line_num) for cells in reader]


def _separator(lines: list[str]) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def regularity(separator: str) -> int:
        widths = Counter(len(cells) for cells, _ in _split(lines, separator) if any(cells))
        return max((count for width, count in widths.items() if width > 1), default=0)

    scores = {separator: regularity(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    filled = [line for line in lines if line.strip()]
    if 3 * best > len(filled):
        return next(separator for separator, score in scores.items() if score >= 0.8 * best)
    last = filled[-1].split() if filled else []
    return " " if len(last) > 1 and all(map(looks_like_number, last)) else ","


def _first_table_row(rows: list[list[str]]) -> int:
    """Skip titles and remarks, which fill fewer cells than the table's own rows."""
    filled = [[bool(cell.strip()) for cell in cells] for cells in rows]
    counts = sorted(sum(cells) for cells in filled if any(cells))
    if not counts:
        raise ValueError("The file is empty.")
    typical = counts[len(counts) // 2]
    candidates = [
        number
        for number, cells in enumerate(filled)
        if 2 * sum(cells) > typical and len(cells) >= typical
    ]
    # Above a fuller row of names, a partly filled row is a remark.
    for number, following in itertools.pairwise(candidates):
        is_names = not any(map(looks_like_number, rows[following]))
        has_numbers = any(map(looks_like_number, rows[candidates[-1]]))
        if not (is_names and has_numbers and sum(filled[following]) > sum(filled[number])):
            return number
    return candidates[-1]


def _names(header: list[str]) -> list[str]:
    names = [" ".join(name.split()) or f"column {number}" for number, name in enumerate(header, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{count} columns are named {name!r}. The table needs a header row that gives each "
            "column its own name."
        )
    return names
