"""From a file to features and a target, with the record of how they were read."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from genbound._results.reading import ColumnReading, SkippedRows, TableReading
from genbound._tables.columns import as_text, typed_columns
from genbound._tables.doubts import doubts
from genbound._tables.files import format_of, read_table
from genbound._tables.footers import rows_of_data
from genbound._tables.hints import Hints, find_name, listed
from genbound._tables.numbers import row_of
from genbound._tables.table import Table, Wanted


@dataclass(frozen=True)
class Dataset:
    X: pd.DataFrame  # indexed by row number in the file
    y: pd.Series | None
    notes: tuple[str, ...]
    cells: pd.DataFrame  # the same rows as they were read, with every column
    reading: TableReading

    def labels(self, name: str, flag: str) -> pd.Series:
        """A column's cells as text, even if it was dropped."""
        column = self.cells[find_name(name, list(self.cells), flag)]
        codes, values = pd.factorize(column)
        spelt = pd.Categorical(
            as_text(pd.Series(values), Hints(missing=self.reading.missing or ()))
        )
        coded = pd.Categorical.from_codes(np.append(spelt.codes, -1)[codes], spelt.categories)
        return pd.Series(coded, column.index, name=column.name)


def load_dataset(
    path: Path | None,
    target: str | None,
    hints: Hints,
    *,
    supervised: bool = True,
    square: bool = False,
    only: Sequence[str] | None = None,
    unused: Sequence[str] = (),
    exact: bool = False,
) -> Dataset:
    """All columns but `only` and the target count as dropped, and so do the `unused` ones."""
    named = [] if target is None else [target]
    table = (
        _example()
        if path is None
        else read_table(path, hints, Wanted(named, [*named, *hints.text, *unused], square, exact))
    )
    if path is None and supervised:
        target = target or "diagnosis"
    names = list(table.frame.columns)
    if (
        supervised
        and table.reading.format in ("text", "xlsx")
        and not table.reading.header_row
        and hints.header_row is None
    ):
        raise ValueError(
            "The table starts with numbers. Add a header row that names the columns, or pass "
            "--header-row 0 to call them 'column 1', 'column 2' and so on."
        )
    if supervised and target is None:
        raise ValueError(
            f"Name the column to predict with --target. The columns are {listed(names)}."
        )
    target = None if target is None else find_name(target, names, "--target")
    dropped = {find_name(name, names, "--drop") for name in hints.drop}
    dropped |= {find_name(name, names, "--group") for name in unused} - {target}
    if only is not None:
        dropped |= set(names) - {
            target,
            *(find_name(name, names, "The model or a flag names a column, but") for name in only),
        }
    if target in dropped:
        raise ValueError(f"{target!r} is the target, so it cannot be dropped.")
    if (
        not supervised
        and table.reading.header_row
        and names[0] == "column 1"
        and len(names) > 1
        and not square
    ):
        dropped.add(names[0])  # pandas and R leave their row names without a name
    text = [find_name(name, names, "--text") for name in hints.text]
    return _dataset(table, target, hints, dropped, [ColumnReading(name, "text") for name in text])


def load_like(
    path: Path,
    first: TableReading,
    hints: Hints,
    *,
    with_target: bool,
    free: Collection[str] = (),
    unused: Sequence[str] = (),
    exact: bool = False,
) -> Dataset:
    """Another file, with the first one's columns, in its order, read as those were.

    Of the `free` columns only the names are known.
    """
    used = [
        c for c in first.columns if c.kind != "dropped" and (with_target or c.name != first.target)
    ]
    chosen = {key: getattr(hints, key) or getattr(first, key) for key in first.given}
    chosen = chosen if format_of(path) == first.format else {}
    used = [
        dataclasses.replace(
            c,
            decimal=c.decimal or first.decimal,
            day_first=first.day_first if c.day_first is None else c.day_first,
        )
        for c in used
    ]
    hints = dataclasses.replace(hints, missing=hints.missing or first.missing or (), **chosen)
    if first.header_row == 0 and first.format in ("text", "xlsx") and hints.header_row is None:
        hints = dataclasses.replace(hints, header_row=0)
    as_typed = [c.name for c in used if c.kind != "number" or c.name == first.target]
    table = read_table(
        path, hints, Wanted([column.name for column in used], [*as_typed, *unused], exact=exact)
    )
    if (table.reading.separator == ";") != (first.separator == ";"):
        # It was saved under other regional settings, so the first file's mark says nothing.
        used = [dataclasses.replace(column, decimal=None) for column in used]
    names = list(table.frame.columns)
    source = f"{path.name} lacks a column of the first file"
    renamed = {find_name(column.name, names, source): column.name for column in used}
    table = _renamed(table, renamed)
    dropped = set(table.frame.columns) - set(renamed.values())
    known = [column for column in used if column.name not in free]
    dataset = _dataset(table, first.target if with_target else None, hints, dropped, known)
    return dataclasses.replace(
        dataset, X=dataset.X[[c.name for c in used if c.name != first.target]]
    )


def _renamed(table: Table, names: dict[str, str]) -> Table:
    reread, back = table.as_typed, {new: old for old, new in names.items()}
    return dataclasses.replace(
        table,
        frame=table.frame.rename(columns=names),
        whole=frozenset(names.get(name, name) for name in table.whole),
        as_typed=reread
        and (lambda some: reread([back[name] for name in some]).rename(columns=names)),
        faults={names.get(name, name): fault for name, fault in table.faults.items()},
    )


def _example() -> Table:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    frame = data.data.assign(diagnosis=data.target_names[data.target])
    note = "No file was given, so this is scikit-learn's breast cancer data."
    return Table(frame, TableReading(format="built in"), notes=(note,))


def _dataset(
    table: Table,
    target: str | None,
    hints: Hints,
    dropped: set[str],
    known: Sequence[ColumnReading],
) -> Dataset:
    cells, skipped, notes = rows_of_data(table.frame)
    for name, fault in table.faults.items():
        if (
            name in cells
            and name not in dropped
            and not (table.reading.format == "parquet" and name in hints.text)
        ):
            raise ValueError(f"{fault}, or leave column {name!r} out with --drop.")
    kept = dataclasses.replace(table, frame=cells.drop(columns=list(dropped)) if dropped else cells)
    typed, marks = typed_columns(kept, hints, {column.name: column for column in known})
    if len(typed) == (target is not None):
        raise ValueError("No column is left to learn from. Check --separator and --drop.")
    frame = pd.DataFrame({name: values for name, (values, _) in typed.items()}, copy=False)
    if (
        all(reading.missing for _, reading in typed.values())
        and (empty := frame.isna().all(axis=1)).any()
    ):
        if empty.all():
            raise ValueError("The table has no rows of data.")
        skipped.append(SkippedRows(tuple(frame.index[empty].tolist()), "without a value"))
        kept = dataclasses.replace(kept, frame=kept.frame[~empty])
        typed, marks = typed_columns(kept, hints, {column.name: column for column in known})
        frame = pd.DataFrame({name: values for name, (values, _) in typed.items()}, copy=False)
    notes += marks
    for name, (values, column) in typed.items():
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
            raise ValueError(
                f"Column {name!r} holds infinity in row {infinite.idxmax()}. Correct or empty "
                "that cell."
            )
        notes += doubts(
            values,
            column,
            name != target and (table.reading.header_row > 0 or table.reading.format == "parquet"),
        )
        if column.kind == "number" and kept.frame[name].dtype.kind == "O":
            notes += _merged_spellings(as_text(kept.frame[name], hints), values, name == target)
    y = None if target is None else _target(frame.pop(target))
    # An earlier release took these for floats, and its run stores know them so.
    if respelt := [
        name
        for name in frame
        if frame[name].dtype.kind == "i" and kept.frame[name].dtype.kind != "i"
    ]:
        frame.attrs["once_floats"] = respelt
    reading = dataclasses.replace(
        table.reading,
        n_rows=len(frame),
        target=target,
        columns=tuple(
            typed[name][1] if name in typed else ColumnReading(name, "dropped") for name in cells
        ),
        skipped=(*table.reading.skipped, *skipped),
        missing=hints.missing or None,
        given=tuple(key for key in ("encoding", "separator", "sheet") if getattr(hints, key)),
        decimal=hints.decimal,
        day_first=hints.day_first,
    )
    return Dataset(
        frame,
        y,
        (*table.notes, *notes),
        cells.loc[frame.index] if len(frame) < len(cells) else cells,
        reading,
    )


def _merged_spellings(cells: pd.Series, values: pd.Series, is_target: bool) -> list[str]:
    """01 and 1 are one number, and may be two labels."""
    first = cells.drop_duplicates()
    first = first[first.str.fullmatch(r"\d+", na=False)]
    twins = first[values[first.index].duplicated(keep=False)]
    if twins.empty:
        return []
    alike = twins[values[twins.index] == values[twins.index[0]]].tolist()
    doubt = (
        f"In column {cells.name!r}, {alike[0]!r} in row {row_of(cells, alike[0])} and "
        f"{alike[1]!r} in row {row_of(cells, alike[1])} are one number. If they are different "
        "labels, pass --text"
    )
    if is_target:
        raise ValueError(f"{doubt}; otherwise spell them alike.")
    return [f"{doubt}."]


def _target(y: pd.Series) -> pd.Series:
    if y.isna().any():
        raise ValueError(
            f"The target {y.name!r} is missing in {y.isna().sum():,} of {len(y):,} rows, first in "
            f"row {y.isna().idxmax()}. Fill in those values or remove those rows. If that cell "
            "is a label, such as NA, pass --text with the column's name, or --missing ''."
        )
    is_whole = y.dtype != object and ((y % 1 == 0) & (y.abs() < 2**53)).all()
    return y.astype(np.int64) if is_whole else y
