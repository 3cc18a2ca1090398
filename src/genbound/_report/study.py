"""What a study says, in plain words."""

import math
from typing import TYPE_CHECKING, Any

from genbound._phrases import confidence, counted, nearest
from genbound._report.outline import Entry, Outline, Section
from genbound._report.verdicts import loss_name, loss_text, more_rows_help

if TYPE_CHECKING:  # it needs pandas
    from genbound._results.study import Study

NAMES = {
    "gap": "Expected gap",
    "twice_arc": "2 × ARC, as found",
    "twice_classical": "2 × classical",
    "f_cmi": "f-CMI",
}


CURVES = {"test_loss": "Held-out loss", "train_loss": "Training loss"}


def outline(result: "Study") -> Outline:
    repeats, names = result.table["repeat"].nunique(), CURVES | NAMES
    by_size = [
        Section(
            f"n = {n:,}",
            [
                _entry(row, names[key])
                for key in names
                for row in rows.itertuples()
                if row.quantity == key
            ],
        )
        for n, rows in result.summary.groupby("n")
    ]
    rate = f"ARC, as found, goes like n to the power {result.arc_rate:.2f}."
    remarks = [
        *[rate] * (not math.isnan(result.arc_rate)),
        "By (4), the expected gap is at most twice the expected ARC. The ranges are Student's "
        f"{confidence(result.delta)} intervals over supersamples, and are approximate.",
    ]
    means = curves(result)["mean"]
    numbers = [
        Entry(
            f"n = {n:,}",
            f"about {loss_text(row.test_loss, result.loss)} held out, "
            f"{loss_text(row.train_loss, result.loss)} in training",
            "estimate",
        )
        for n, row in means.iterrows()
    ]
    return Outline(
        title="Would more rows help?",
        headline=_answer(result),
        subject=f"{result.learner}; {result.loss} loss; "
        f"{counted(repeats, 'supersample')} of each size.",
        sections=[Section("The gap and ARC", remarks=remarks, panels=["sizes"]), *by_size],
        notes=result.notes,
        numbers=numbers[-8:],
        figure="learning",
        plotted=["sizes"],
    )


def curves(result: "Study") -> dict[str, Any]:
    """The two losses by size. An early release's summary lacks them, but its table has them."""
    by_size = result.table.groupby("n")[[*CURVES, "gap"]]
    return {"mean": by_size.mean(), "error": by_size.sem()}


def _answer(result: "Study") -> str:
    found, loss = curves(result), result.loss
    means, errors = found["mean"][-2:], found["error"][-2:]
    last = means.iloc[-1]
    steps = [f"{loss_text(row.test_loss, loss)} with {n:,}" for n, row in means.iterrows()]
    facts = (
        f"The {loss_name(loss)} on unseen rows is an estimated {' and '.join(steps)} training "
        "rows. "
        f"On those rows themselves it is {loss_text(last.train_loss, loss)}."
    )
    if len(means) < 2:
        return f"One size cannot show whether more rows would help.\n{facts}"
    fall, error = means["test_loss"].iloc[0] - last.test_loss, math.hypot(*errors["test_loss"])
    verdicts = {
        True: "More rows should help: the error is still falling.",
        False: "More rows are unlikely to help this learner much.",
        None: "It is unclear whether more rows would help. More repeats may settle it.",
    }
    return f"{verdicts[more_rows_help(fall, error, last.test_loss, last.gap)]}\n{facts}"


def _entry(row: Any, name: str) -> Entry:
    spread = "" if math.isnan(row.low) else f"; {nearest(row.low, 3)} to {nearest(row.high, 3)}"
    return Entry(name, f"about {nearest(row.mean, 3)} (estimate{spread})", "estimate")
