"""What a study says, in plain words."""

import math
from typing import TYPE_CHECKING, Any

from genbound._phrases import confidence, counted, nearest
from genbound._report.outline import Entry, Outline, Section

if TYPE_CHECKING:  # it needs pandas
    from genbound._results.study import Study

NAMES = {
    "gap": "Expected gap",
    "twice_arc": "2 × expected ARC",
    "twice_classical": "2 × classical",
    "f_cmi": "f-CMI",
}


def outline(result: "Study") -> Outline:
    gaps = result.summary[result.summary["quantity"] == "gap"]
    ends = gaps.iloc[[0, -1] if len(gaps) > 1 else [0]].itertuples()
    headline = (
        f"The gap is {' and '.join(f'{nearest(row.mean, 3)} at n = {row.n:,}' for row in ends)}."
    )
    if not math.isnan(result.arc_rate):
        headline += f" ARC, as found, goes like n to the power {result.arc_rate:.2f}."
    repeats = result.table["repeat"].nunique()
    by_size = [
        Section(f"n = {n:,}", [_entry(row) for row in rows.itertuples() if row.quantity in NAMES])
        for n, rows in result.summary.groupby("n")
    ]
    return Outline(
        title="How overfitting changes with n",
        headline=headline,
        subject=f"{result.learner}; {result.loss} loss; "
        f"{counted(repeats, 'supersample')} of each size.",
        sections=[Section("All sizes", panels=["sizes"]), *by_size],
        notes=[
            "By (4), the expected gap is at most twice the expected ARC. The ranges are Student's "
            f"{confidence(result.delta)} intervals over supersamples, and are approximate.",
            *result.notes,
        ],
    )


def _entry(row: Any) -> Entry:
    spread = "" if math.isnan(row.low) else f"; {nearest(row.low, 3)} to {nearest(row.high, 3)}"
    return Entry(
        NAMES[row.quantity], f"about {nearest(row.mean, 3)} (estimate{spread})", "estimate"
    )
