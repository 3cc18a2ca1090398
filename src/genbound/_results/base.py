"""What every result shares: plain data for JSON, and a readable summary."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from genbound._files import write_whole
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

    def plot(self, panel: str | None = None, *, ax: Any = None) -> Any:
        """Draw the figures, and return a display with `figure_` and `ax_`.

        `panel` picks one by name. `ax` is one matplotlib axes, or one for each panel to draw.
        """
        from genbound._report.figures.display import display

        return display(self, self._outline().panels, panel, ax)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page that needs no network and no other file."""
        from genbound._report.page import html

        write_whole(path, html(self, self._outline(), whole_page=True).encode(errors="replace"))

    def _repr_html_(self) -> str:
        from genbound._report.page import html

        return html(self, self._outline(), whole_page=False)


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
