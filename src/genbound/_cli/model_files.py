"""Models on disk, and the reading that travels with those that `certify` saves."""

import contextlib
import dataclasses
import importlib
import pickle
import pkgutil
from pathlib import Path
from typing import Any

import joblib

from genbound._certificates.fixed import feature_names
from genbound._extras import require_extra
from genbound._families.structure import structure_of
from genbound._files import write_whole
from genbound._results.loading import structured
from genbound._results.reading import ColumnReading, TableReading
from genbound._tables.table import check_file

# Plain data on the model itself, so that the pickle still holds an ordinary estimator.
_READING = "_genbound_reading"
_TRUSTED = (
    "sklearn.",
    "xgboost.",
    "lightgbm.",
    "genbound._estimators.",
    "genbound._retraining.learners.",
    "numpy.dtype",
    "collections.",
    "scipy.sparse.",
)


def save_model(path: Path, model: Any, reading: TableReading) -> None:
    with contextlib.suppress(AttributeError):  # it is then read as any other model is
        setattr(model, _READING, dataclasses.asdict(reading))
    write_whole(path, pickle.dumps(model))


def load_model(path: Path) -> Any:
    """The name alone decides the format, so a file that is called safe is never unpickled."""
    check_file(path, 2**34)
    suffix = path.suffix.lower()
    library = {".skops": "skops", ".json": "xgboost", ".ubj": "xgboost", ".txt": "lightgbm"}.get(
        suffix
    )
    if library:
        require_extra(library, library)
    try:
        if library == "skops":
            return _from_skops(path)
        if library:
            return importlib.import_module(library).Booster(model_file=str(path))
        return joblib.load(path)
    except Exception as error:  # each format raises its own, and a pickle anything
        kind = {
            "xgboost": "an XGBoost model",
            "lightgbm": "a LightGBM model",
            "skops": "a skops file",
        }.get(library or "", "a pickle or joblib file")
        raise ValueError(
            f"{path} does not load as {kind}: {(str(error) or repr(error)).splitlines()[0]}. The "
            "name says the format: .skops, .json or .ubj for XGBoost, and .txt for LightGBM."
        ) from None


def _from_skops(path: Path) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    for name in types:
        if not (name.startswith(_TRUSTED) and isinstance(pkgutil.resolve_name(name), type)):
            raise ValueError(f"it holds {name}, which could run code")
    return skops.io.load(path, trusted=types)


def reading_of(model: Any) -> tuple[TableReading | None, list[str]]:
    """How its training file was read, and the columns of which only the names are known."""
    if (saved := getattr(model, "__dict__", {}).get(_READING)) is not None:
        return structured(saved, TableReading), []
    if (names := feature_names(model)) is None:
        return None, []
    first = next(iter(structure_of(model).earlier), None)
    parts = {name: columns for name, _, columns in getattr(first, "transformers", ())}
    text = parts["text"] if list(parts) == ["numbers", "text"] else []  # as in a preset
    columns = tuple(ColumnReading(name, "category" if name in text else "number") for name in names)
    return TableReading(format="built in", columns=columns), [
        name for name in names if name not in text
    ]
