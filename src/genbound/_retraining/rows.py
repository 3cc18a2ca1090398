"""Counting, picking and comparing rows, whatever holds them."""

import hashlib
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
    if isinstance(rows, str | bytes | Mapping | np.ndarray) or not hasattr(rows, "__getitem__"):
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
    return _safe_indexing(rows, positions)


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
    elif hasattr(rows, "shape") or np.isscalar(rows[0]):
        table = rows if isinstance(rows, pd.DataFrame) else np.asarray(rows, dtype=_dtype(rows))
        if isinstance(table, pd.DataFrame) or table.dtype.kind not in "biuf":
            frame = pd.DataFrame(table if table.ndim < 3 else table.reshape(len(table), -1))
            as_text = {column: str for column, kind in frame.dtypes.items() if kind == "object"}
            return np.asarray(pd.util.hash_pandas_object(frame.astype(as_text), index=False))
        contents = (row.tobytes() for row in table.reshape(len(table), -1))
    else:
        contents = (joblib.hash(rows[i]).encode() for i in range(len(rows)))
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(digests, dtype="<u8")


def _dtype(rows: Rows) -> type | None:
    # NumPy would pad every text to the length of the longest.
    return object if isinstance(rows, list | tuple) and isinstance(rows[0], str) else None
