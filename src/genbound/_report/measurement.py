"""What a measurement says, in plain words."""

from typing import Any

import numpy as np

from genbound._phrases import counted, describe, nearest, up
from genbound._report import dimension
from genbound._report.outline import Entry, Outline, Section, comparison_entry
from genbound._report.spreadsheet import csv_bytes
from genbound._report.text import shortened
from genbound._results.measurement import Measurement
from genbound._types import Array

_ARC = "How well the learner's 2ⁿ possible models can follow random signs."


def outline(result: Measurement) -> Outline:
    loss = result.loss_definition or f"{result.loss} loss"
    unit = "error rate" if result.loss == "zero_one" else f"mean {loss}"
    about = "" if result.gap.status == "exact" else "about "
    return Outline(
        title="How much this learner overfits",
        headline=(
            f"Trained on {counted(result.n, 'row')}, this learner's {unit} is "
            f"{nearest(result.train_loss, 3)} on those rows and {nearest(result.test_loss, 3)} on "
            f"rows that it has not seen: a gap of {about}{nearest(result.gap.estimate, 3)}."
        ),
        subject=f"{result.learner}; {result.loss} loss; {counted(result.n_fits, 'fit')}.",
        sections=[
            _overfitting(result),
            _complexity(result),
            *_information(result),
            _geometry(result),
            _memorised(result),
        ],
        notes=result.notes,
    )


def most_memorised(result: Measurement, count: int | None = None) -> Array:
    """Positions of the rows that were used, the most memorised first."""
    order = np.argsort(-result.memorization, kind="stable")
    return order[: np.isfinite(result.memorization).sum()][:count]


def row_name(result: Measurement, row: int) -> str:
    name = f"Row {result.row_numbers[row]}"
    if result._labels is None:
        return name
    return f"{name} ({shortened(result._labels[row])})"


def memorised_csv(result: Measurement, cells: Any = None) -> bytes:
    """`cells` is a DataFrame with more to show for each input row."""
    rows = most_memorised(result)
    header = ["row", "memorization"]
    columns = [result.row_numbers[rows].tolist(), result.memorization[rows].tolist()]
    for name, column in () if cells is None else cells.items():
        header.append(name)
        columns.append(column.iloc[rows].tolist())
    return csv_bytes([header, *zip(*columns, strict=True)])


def _overfitting(result: Measurement) -> Section:
    meaning = (
        "Test loss less training loss, averaged over the ways to pick one row of each pair. It "
        "describes these rows, and is no guarantee for any one model."
    )
    return Section(
        "Overfitting",
        [Entry("Gap", describe(result.gap), result.gap.status, meaning)],
        panels=["losses"],
    )


def _complexity(result: Measurement) -> Section:
    arc = result.arc
    meaning = f"{_ARC} Method: {arc.method}."
    if arc.status == "lower_bound":
        meaning += (
            f" The true value may be as high as {up(arc.upper)}, so this can show that a learner"
            " is complex, never that it is simple."
        )
    if arc.status == "estimate":
        meaning += " The loss has no known range, and a search tends to fall short of the truth."
    entries = [Entry("ARC", describe(arc), arc.status, meaning)]
    if (classical := result.classical) is not None:
        meaning = f"The same for {classical.method}. It ignores how the learner chooses among them."
        entries.append(Entry("Classical", describe(classical), classical.status, meaning))
    entries.append(
        Entry(
            "Path", result.path + (f", because {result.path_reason}" if result.path_reason else "")
        )
    )
    return Section(
        "Algorithm-dependent Rademacher complexity",
        entries,
        [
            "The expected gap is at most twice the expected ARC. The ARC of one data set, even an "
            "exact one, is not a bound on a model's true gap."
        ],
        ["arc"],
    )


def _memorised(result: Measurement) -> Section:
    kind = "exact" if result.gap.status == "exact" else "estimate"
    entries = [
        Entry(
            row_name(result, row),
            f"{nearest(result.memorization[row], 3)} ({kind})",
            kind,
        )
        for row in most_memorised(result, 10)
        if result.memorization[row] > 0
    ]
    remark = "A row's mean loss when it is left out, less its mean loss when it is trained on."
    return Section(
        "Most memorised rows",
        entries,
        [remark if entries else "None was found."],
        ["memorization"] if entries else [],
        brief=5,
    )


def information_scores(result: Measurement) -> list[tuple[str, float, float]]:
    """Each information measure that applies, with its score under permuted masks."""
    found = result.information
    named = [
        ("f-CMI", found.f_cmi, found.f_cmi_permuted),
        ("e-CMI", found.e_cmi, found.e_cmi_permuted),
        ("Loss difference", found.loss_difference, found.loss_difference_permuted),
    ]
    return [
        (name, value.estimate, noise) for name, value, noise in named if value and noise is not None
    ]


def _information(result: Measurement) -> list[Section]:
    entries = [
        Entry(
            name,
            f"about {nearest(value, 3)} (estimate; pure noise scores {nearest(noise, 3)})",
            "estimate",
        )
        for name, value, noise in information_scores(result)
    ]
    remarks = (
        ["Each estimates an information bound on the expected gap, and is biased upward."]
        if entries
        else []
    )
    if (stability := result.information.stability) is not None:
        meaning = f"It is {stability.method}. The true largest change is at least this."
        entries.append(Entry("Stability", describe(stability), "estimate", meaning))
    return [Section("Neighbouring measures", entries, remarks)] if entries else []


def _geometry(result: Measurement) -> Section:
    found = result.dimension
    space = "parameters" if result.space == "parameters" else "loss vectors"
    models = f"the {space} of {counted(found.n_points, 'model')}, {found.n_distinct:,} distinct"
    if result.gap.status == "exact" and found.n_points == 2**result.n:
        kind = "exact" if found.exact else "bracketed"
        entry = Entry("Dimension", dimension.value(found), kind, f"Of {models}: all of Θ̂.")
        remarks = []
    else:
        ends = dict.fromkeys([nearest(found.lower, 3), nearest(found.upper, 3)])
        entry = Entry("Dimension", f"{' to '.join(ends)} (estimate)", "estimate", f"Of {models}.")
        remarks = [
            "A formula that is fed a sample of the 2ⁿ models can fall far below the true ARC."
        ]
    entries = [entry, *map(comparison_entry, result.comparisons)]
    return Section(
        "Geometry of the models, and what the paper's formulas give for ARC",
        entries,
        remarks,
        ["curve"] if found._view is None else ["curve", "models"],
    )
