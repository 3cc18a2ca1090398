"""Counting, copying and checking rows, whatever holds them."""

import copy
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse

from genbound._data.containers import as_array, as_frame, is_a, refuse_lazy, standard
from genbound._types import Array, Rows

_IMMUTABLE = (str, bytes, Number, np.generic, date, type(None), type(pd.NA))
LARGE_CELLS, _BLOCK_CELLS = 2**24, 2**22


@dataclass(frozen=True)
class Reordered:
    """Rows of a table that is too large to keep twice. `take` and `copied` give real ones."""

    table: Rows
    order: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.order), *self.table.shape[1:]


def count_cells(rows: Rows) -> int:
    return math.prod(getattr(rows, "shape", ()))


def reordered(rows: Rows, positions: Array) -> Rows:
    """As `take`, but most of a large table is not copied. A worker would get all of it."""
    is_large = count_cells(rows) > LARGE_CELLS and not scipy.sparse.issparse(rows)
    if is_large and 2 * len(positions) > count_rows(rows):
        return Reordered(rows, positions)
    return take(rows, positions)


def in_blocks(answer: Callable[[Rows, Array], Array], rows: Rows, positions: Array) -> Array:
    """`answer(a copy, its positions)`. A pipeline's steps would each copy a large table whole."""
    if not isinstance(rows, Reordered):
        return answer(take(rows, positions), positions)
    blocks = np.array_split(positions, min(-(-count_cells(rows) // _BLOCK_CELLS), len(positions)))
    return np.concatenate([answer(take(rows, block), block) for block in blocks])


def count_rows(rows: Rows, name: str = "X") -> int:
    refuse_lazy(rows, name)
    if getattr(rows, "shape", None):
        return int(rows.shape[0])
    is_sequence = hasattr(rows, "__getitem__") and hasattr(rows, "__len__")
    if isinstance(rows, str | bytes | Mapping | np.ndarray) or not is_sequence:
        raise ValueError(
            f"{name} must hold one entry per row, as an array, DataFrame, sparse matrix or list "
            f"does, but it is a {type(rows).__name__}."
        )
    return len(rows)


def take(rows: Rows, positions: Array) -> Rows:
    """A copy of those rows, in the form that they came in. Whoever gets it may overwrite it."""
    if rows is None:
        return None
    if isinstance(rows, Reordered):
        return take(rows.table, rows.order[positions])
    if scipy.sparse.issparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)
    if is_a(rows, "torch", "Tensor"):
        return rows[positions.tolist()]
    if _is_dataset(rows):
        return sys.modules["torch.utils.data"].Subset(_Copies(rows), positions.tolist())
    if isinstance(rows, np.ndarray):
        return _own_cells(rows[positions])
    if isinstance(rows, pd.Series):
        return _own_cells(_gathered(rows, positions))
    if isinstance(rows, pd.DataFrame):
        part = _gathered(rows, positions)
        for place in np.flatnonzero(part.dtypes.to_numpy() == np.dtype(object)):
            column = part.iloc[:, place]
            if (own := _own_cells(column)) is not column:
                part.isetitem(place, own)
        return part
    rows = _with_nulls_decoded(rows)
    table = nw.from_native(rows, eager_only=True, allow_series=True, pass_through=True)
    if table is not rows:
        return table[positions].to_native()
    if isinstance(rows, pa.Array | pa.RecordBatch):
        return rows.take(positions)
    items = [rows[position] for position in positions.tolist()]
    return items if all(map(np.isscalar, items)) else [_own_item(item) for item in items]


def _gathered(rows: Any, positions: Array) -> Any:
    """Asked for all rows in order, pandas 3 gives a view, which scikit-learn makes writable."""
    if len(positions) == len(rows) > 0 and (positions == np.arange(len(rows))).all():
        rows = rows.take(np.append(positions, 0))  # `copy` would still share Arrow's buffers
    return rows.take(positions)


def copied(rows: Rows) -> Rows:
    return None if rows is None else take(rows, np.arange(count_rows(rows)))


def _own_item(item: Any) -> Any:
    if is_a(item, "torch", "Tensor"):  # a deep copy takes the whole storage, or fails on a gradient
        return item.detach().clone()
    if type(item) is dict:
        return {key: _own_item(part) for key, part in item.items()}
    is_list = isinstance(item, list) and not getattr(item, "__dict__", None)
    if is_list and all(type(cell) in (float, int, str) for cell in item):
        own = list.__new__(type(item))  # many times faster than a deep copy
        own.extend(item)
        return own
    try:
        return copy.deepcopy(item)
    except (TypeError, RuntimeError):  # such as an open file
        return item


def _own_cells(values: Any) -> Any:
    """A copy of an array of objects still shares the lists and arrays in its cells."""
    if values.dtype != object:
        return values
    cells = np.asarray(values)
    if all(issubclass(kind, _IMMUTABLE) for kind in set(map(type, cells.flat))):
        return values
    cells = np.frompyfunc(_own_item, 1, 1)(cells)
    if isinstance(values, pd.Series):
        return pd.Series(cells, index=values.index, name=values.name, dtype=object)
    return cells


class _Copies:
    """A Dataset's items are often views of its tensors."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, position: int) -> Any:
        item = self._dataset[position]
        if type(item) in (tuple, list):
            return type(item)(map(_own_item, item))
        return _own_item(item)


def as_pandas(rows: Rows) -> pd.DataFrame | None:
    """Any library's frame as that of pandas; None for rows of another form."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if not isinstance(rows, list | tuple):
        rows = standard(rows, "X")
    table = nw.from_native(rows, eager_only=True, pass_through=True)
    if table is rows:
        return None
    try:
        return table.to_pandas()
    except (TypeError, NotImplementedError, pa.ArrowInvalid):  # some type has no counterpart
        return as_frame(rows)


def _is_dataset(rows: Rows) -> bool:
    return is_a(rows, "torch.utils.data", "Dataset")


def with_targets(X: Rows, y: Rows) -> tuple[Rows, Rows]:
    """The door for data: both in a standard form, with the targets of a Dataset of pairs read."""
    check_same_order(X, y, "y")
    first = X[0] if y is None and _is_dataset(X) and count_rows(X) else None
    if isinstance(first, tuple | list) and len(first) > 1:
        y = np.array([np.asarray(standard(X[row][1], "y")) for row in range(len(X))])
    return standard(X, "X"), standard(y, "y")


def _with_nulls_decoded(X: Rows) -> Rows:
    """On its way to NumPy, a null in an Arrow dictionary column turns into some category."""
    for place, column in enumerate(X.columns if isinstance(X, pa.Table) else ()):
        if pa.types.is_dictionary(column.type) and column.null_count:
            X = X.set_column(place, X.column_names[place], column.cast(column.type.value_type))
    return X


def check_data(X: Rows, y: Rows, least: int = 2) -> int:
    """Refuse what cannot be a data set, and return the number of rows."""
    total = count_rows(X)
    if y is not None and count_rows(y, "y") != total:
        raise ValueError(
            f"X has {total:,} rows but y has {count_rows(y, 'y'):,}. Give one target for each row."
        )
    if total < least:
        raise ValueError(f"At least {least} rows are needed, but X has {total}. Add more rows.")
    if y is not None and total:
        _check_targets(y, total)
    return total


def _check_targets(y: Rows, total: int) -> None:
    if scipy.sparse.issparse(y):
        values = np.asarray(y.sum(axis=1) if y.ndim == 2 else y.toarray())  # NaN and ∞ show in it
    elif isinstance(y, list | tuple):
        values = np.asarray(standard(y, "y"), dtype=object)  # rows may differ in length
    else:
        values = as_array(y, "y")
    missing = np.flatnonzero(pd.isna(values).reshape(total, -1).any(axis=1))
    if len(missing):
        raise ValueError(
            f"The target is missing in {len(missing):,} of {total:,} rows, first at position "
            f"{missing[0]}. Fill in those values or remove those rows."
        )
    if values.dtype.kind == "f" or (values.dtype == object and np.isscalar(values.flat[0])):
        is_infinite = (values == np.inf) | (values == -np.inf)
        if len(infinite := np.flatnonzero(is_infinite.reshape(total, -1).any(axis=1))):
            raise ValueError(
                f"The target y is infinite at position {infinite[0]}. Correct that value or "
                "remove the row."
            )


def index_of(values: Rows) -> pd.Index | None:
    """The labels of the rows, where the library keeps any."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return values.index
    if getattr(values, "dims", None) and hasattr(values, "indexes"):  # xarray
        return values.indexes.get(values.dims[0])
    return None


def check_same_order(rows: Rows, other: Rows, name: str) -> None:
    """Rows are paired by position, so the same index in another order is a mistake."""
    ours, theirs = index_of(rows), index_of(other)
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return
    if ours.to_flat_index().isin(theirs.to_flat_index()).all():
        raise ValueError(
            f"{name} has the rows' index in another order. Sort both alike, or pass its "
            ".to_numpy() if they do match by position."
        )
