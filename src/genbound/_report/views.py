"""A result as text, a figure or a page. The results reach the reports through this module alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from genbound._phrases import describe
from genbound._report import certificate, dimension, measurement, reading, study, verification
from genbound._report.measurement import memorised_csv as memorised_csv
from genbound._report.outline import Entry, Outline, Section
from genbound._report.text import render
from genbound._results.interval import Interval


def _interval(result: Interval) -> Outline:
    section = Section(
        "Value", [Entry("Value", describe(result), result.status)], panels=["interval"]
    )
    return Outline("Interval", describe(result), f"Method: {result.method}.", [section])


_OUTLINES: dict[str, Callable[[Any], Outline]] = {
    "certificate": certificate.outline,
    "dimension": dimension.outline,
    "interval": _interval,
    "measurement": measurement.outline,
    "study": study.outline,
    "verification": verification.outline,
}


def _outline(result: Any) -> Outline:
    outline = _OUTLINES[result._kind](result)
    if getattr(result, "reading", None) is None:
        return outline
    return replace(outline, sections=[*outline.sections, reading.section(result.reading)])


def text(result: Any) -> str:
    return render(_outline(result))


def figure(result: Any, panel: str | None, ax: Any) -> Any:
    from genbound._report.figures.display import display

    return display(result, _outline(result).panels, panel, ax)


def page(result: Any, *, whole: bool) -> str:
    from genbound._report.page import html

    return html(result, _outline(result), whole_page=whole)
