"""What every result shares: plain data for JSON, and a readable summary."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from genbound._report.outline import Outline
from genbound._report.text import render

SCHEMA_VERSION = 1
# Field metadata for what has no plain-data form, such as a model.
NOT_DATA = {"data": False}


class Result:
    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data for strict JSON. Infinite and unknown numbers are None."""
        return {"schema_version": SCHEMA_VERSION, **plain(self)}

    def __repr__(self) -> str:
        return str(self)


class Report(Result):
    """A result with enough to say for a report of its own."""

    def _outline(self) -> Outline:
        raise NotImplementedError

    def __str__(self) -> str:
        return render(self._outline())


def plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name))
            for field in dataclasses.fields(value)
            if field.metadata.get("data", True)
        }
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if hasattr(value, "itertuples"):  # a DataFrame
        return plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
