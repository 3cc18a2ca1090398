"""Counting, picking and comparing rows, whatever holds them."""

import hashlib
import sys
from collections.abc import Mapping

import joblib
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils import _safe_indexing

from genbound._types import Array, Rows


def count_rows(rows: Rows, name: str = "X") -> int:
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
    """A copy of those rows, in the form that they came in."""
    if rows is None:
        return None
    if scipy.sparse.issparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)
    if isinstance(rows, np.ndarray):
        return rows[positions]
    if _is_torch(rows, "Tensor"):
        return rows[positions.tolist()]
    if _is_torch(rows, "Dataset"):
        return sys.modules["torch.utils.data"].Subset(rows, positions.tolist())
    return _safe_indexing(rows, positions)


def _is_torch(value: object, kind: str) -> bool:
    """Without importing torch: whoever holds such a value has done that."""
    module = sys.modules.get("torch" if kind == "Tensor" else "torch.utils.data")
    return module is not None and isinstance(value, getattr(module, kind))


def with_targets(X: Rows, y: Rows) -> tuple[Rows, Rows]:
    """Read the targets of a Dataset of pairs, and bring tensors to the CPU."""
    if (
        y is None
        and _is_torch(X, "Dataset")
        and count_rows(X)
        and isinstance(X[0], tuple | list)
        and len(X[0]) > 1
    ):
        y = np.array([np.asarray(X[row][1]) for row in range(len(X))])
    X, y = (rows.detach().cpu() if _is_torch(rows, "Tensor") else rows for rows in (X, y))
    return X, y


def check_data(X: Rows, y: Rows, least: int = 2) -> int:
    """Refuse what cannot be a data set, and return the number of rows."""
    total = count_rows(X)
    if y is not None and count_rows(y, "y") != total:
        raise ValueError(
            f"X has {total:,} rows but y has {count_rows(y, 'y'):,}. Give one target for each row."
        )
    if total < least:
        raise ValueError(f"At least {least} rows are needed, but X has {total}. Add more rows.")
    if y is not None and not scipy.sparse.issparse(y):
        # As objects, a NaN in a list of strings stays NaN.
        values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        missing = np.flatnonzero(pd.isna(values).reshape(total, -1).any(axis=1))
        if len(missing):
            raise ValueError(
                f"The target is missing in {len(missing):,} of {total:,} rows, first at position "
                f"{missing[0]}. Fill in those values or remove those rows."
            )
    return total


def count_repeats(X: Rows, y: Rows) -> int:
    """How many rows equal an earlier one, target included."""
    return int(pd.DataFrame(_digests(X, y)).duplicated().sum())


def fingerprint(X: Rows, y: Rows) -> str:
    """SHA-256 over a digest of each row's contents, in order."""
    return hashlib.sha256(_digests(X, y).astype("<u8").tobytes()).hexdigest()


def _digests(X: Rows, y: Rows) -> Array:
    return np.column_stack([_row_digests(rows) for rows in (X, y) if rows is not None])


def _row_digests(rows: Rows) -> Array:
    """64 bits per row that depend on its contents alone."""
    if scipy.sparse.issparse(rows):
        matrix = rows.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        cells = np.column_stack([matrix.indices, matrix.data]).astype(float)
        contents = (part.tobytes() for part in np.split(cells, matrix.indptr[1:-1]))
    elif hasattr(rows, "shape") or (isinstance(rows, list | tuple) and np.isscalar(rows[0])):
        table = rows if isinstance(rows, pd.DataFrame) else np.asarray(rows, dtype=_dtype(rows))
        if isinstance(table, pd.DataFrame) or table.dtype.kind not in "biuf":
            frame = pd.DataFrame(table if table.ndim < 3 else table.reshape(len(table), -1))
            as_text = {column: str for column, kind in frame.dtypes.items() if kind == "object"}
            return np.asarray(pd.util.hash_pandas_object(frame.astype(as_text), index=False))
        contents = (row.tobytes() for row in table.reshape(len(table), -1))
    else:
        contents = (_item_bytes(rows[i]) for i in range(len(rows)))
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(digests, dtype="<u8")


def _item_bytes(item: object) -> bytes:
    if isinstance(item, tuple | list):
        return b"|".join(map(_item_bytes, item))
    if hasattr(item, "__array__") and (array := np.asarray(item)).dtype != object:
        return array.tobytes()
    return (repr(item) if np.isscalar(item) else joblib.hash(item)).encode()


def _dtype(rows: Rows) -> type | None:
    # NumPy would pad every text to the length of the longest.
    return object if isinstance(rows, list | tuple) and isinstance(rows[0], str) else None
