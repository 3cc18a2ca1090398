"""A digest of a trained model that survives saving and loading."""

import hashlib
import inspect
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from genbound._retraining.identity import identity


def model_hash(model: Any) -> str | None:
    """None for a model that holds something which cannot be described."""
    digest = hashlib.sha256()
    try:
        for part in _parts(model, []):
            digest.update(
                part if isinstance(part, bytes) else f"{part!r};".encode(errors="replace")
            )
    except Exception:  # a model may hold anything
        return None
    return digest.hexdigest()


def _parts(value: Any, above: list[int]) -> Iterator[Any]:
    if value is None or isinstance(value, str | bytes | int | float | np.generic | np.dtype):
        yield (
            value.item()
            if isinstance(value, np.generic)
            else str(value)
            if isinstance(value, np.dtype)
            else value
        )
    elif id(value) in above:
        yield "again"
    elif isinstance(value, type):
        yield value.__name__
    elif isinstance(value, np.ndarray) and value.dtype != object and not value.dtype.names:
        yield from (value.shape, value.dtype.str, value.tobytes())
    else:
        for item in _contents(value):
            yield from _parts(item, [*above, id(value)])


def _contents(value: Any) -> Any:
    """What decides its predictions, without caches, counters and the padding between fields."""
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, np.ndarray):
        return [value[name] for name in value.dtype.names] if value.dtype.names else value.ravel()
    if isinstance(value, Mapping):
        return [
            (key, value[key])
            for key in sorted(value, key=str)
            if not str(key).startswith(("_sklearn_version", "_genbound"))
        ]
    if isinstance(value, list | tuple | Set):
        return [len(value), *(sorted(value, key=repr) if isinstance(value, Set) else value)]
    if inspect.ismethod(value):
        return value.__name__, value.__self__
    if inspect.isroutine(value) or isinstance(value, np.ufunc):
        return [identity(value)]
    if hasattr(value, "state_dict") and hasattr(value, "forward"):
        return repr(value), value.state_dict()
    if library == "torch" and hasattr(value, "numpy"):
        return [value.detach().cpu().double().numpy()]
    if library in ("xgboost", "lightgbm") and type(value).__name__ == "Booster":
        if library == "lightgbm":
            trees = value.model_to_string().partition("end of trees")[0]
            return [trees[trees.find("Tree=") :]]
        return [bytes(value.save_raw("ubj"))]
    if hasattr(value, "get_arrays"):  # a tree of neighbours counts its queries
        return [np.asarray(value.get_arrays()[0])]
    if hasattr(value, "tocsr"):
        return (
            (rows := value.tocsr().sorted_indices()).data,
            rows.indices.astype(int),
            rows.indptr.astype(int),
        )
    if isinstance(value, pd.Index | pd.Series | pd.DataFrame):
        return [value.to_numpy()]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return ()
    reduced = value.__reduce_ex__(4)
    return [reduced] if isinstance(reduced, str) else [type(value), *reduced[1:3]]
