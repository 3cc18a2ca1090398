"""The rows of a file as `certify`, `threshold` and `verify` pass them on."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from genbound._cli.model_files import reading_of
from genbound._results.certificate import Certificate
from genbound._results.reading import ColumnReading
from genbound._retraining.remarks import repeated_ids
from genbound._tables.datasets import Dataset, load_dataset, load_like
from genbound._tables.hints import Hints, find_name, name_key
from genbound._workflows.certificates import checksum


def rows_for(
    model: Any, path: Path, target: str | None, hints: Hints, unused: list[str]
) -> Dataset:
    """The columns that a fitted model names, read as they were when it was trained."""
    reading, free = reading_of(model)
    if reading is None:
        return load_dataset(path, target, hints, supervised=target is not None, unused=unused)
    columns = [column for column in reading.columns if column.name != reading.target]
    if target is not None:
        was = [column for column in reading.columns if column.name == reading.target]
        kind: Any = (
            "text" if any(name_key(name) == name_key(target) for name in hints.text) else "number"
        )
        columns.append(
            dataclasses.replace(was[0], name=target) if was else ColumnReading(target, kind)
        )
        free = free if was or kind == "text" else [*free, target]
    like = dataclasses.replace(reading, columns=tuple(columns), target=target)
    return load_like(path, like, hints, with_target=target is not None, free=free, unused=unused)


def parts_of(dataset: Dataset, by: str | None, group: str | None) -> dict[str, Any]:
    groups = None if group is None else filled(dataset.labels(group, "--group"))
    return {"by": None if by is None else dataset.labels(by, "--by"), "groups": groups}


def column_of(dataset: Dataset, name: str | None, flag: str) -> pd.Series | None:
    if name is None:
        return None
    if name_key(name) == name_key(dataset.reading.target or ""):
        raise ValueError(f"{flag} names the target itself.")
    return filled(dataset.X[find_name(name, list(dataset.X), flag)])


def filled(column: pd.Series) -> pd.Series:
    if (missing := column.isna()).any():
        raise ValueError(
            f"Column {column.name!r} is missing in {missing.sum():,} of {len(column):,} rows, "
            f"first in row {missing.idxmax()}. Fill in those cells; dropping rows may bias the "
            "result."
        )
    return column


def with_source(
    result: Certificate,
    dataset: Dataset,
    data: Path | None,
    model: Path | None = None,
    **columns: str | None,
) -> Certificate:
    """It records which columns served as what, so that `verify` finds them again."""
    ids = [] if columns.get("group") else repeated_ids(dataset.cells)
    files = {"data": data and data.name, "model": model and model.name}
    result = dataclasses.replace(
        result,
        notes=tuple(dict.fromkeys([*dataset.notes, *result.notes, *ids])),
        reading=dataset.reading,
        settings={
            **(result.settings or {}),
            "columns": columns,
            "features": list(dataset.X),
            "files": files,
        },
    )
    return dataclasses.replace(result, checksum=checksum(result))
