"""What a certificate says, in plain words."""

from genbound._phrases import confidence, counted, nearest, up
from genbound._report.outline import Entry, Outline, Section, comparison_entry
from genbound._results.certificate import Certificate


def _risk(result: Certificate) -> str:
    if result.loss == "zero_one":
        return "this model's error rate on new data"
    if result.loss != "outside":
        return f"this model's mean {result.loss_definition or f'{result.loss} loss'} on new data"
    sizes = result.constants
    if "half_width" in sizes:
        return (
            "the chance that a new target falls outside this model's band, its prediction ± "
            f"{up(sizes['half_width'])},"
        )
    if "widest_side" not in sizes:
        return "the chance that a new row falls outside this model's region"
    widths = " to ".join(
        dict.fromkeys(up(sizes[side]) for side in ("narrowest_side", "widest_side"))
    )
    return (
        f"the chance that a new row falls outside this model's box, whose sides are {widths} wide,"
    )


def outline(result: Certificate) -> Outline:
    risk = _risk(result)
    headline = (
        f"With {confidence(result.delta)} confidence, {risk} is at most {up(result.risk_bound)}."
    )
    if result.vacuous:
        headline += " That is vacuous: it is true of every model."
    constants = ", ".join(
        f"{name} = {_constant(value)}" for name, value in result.constants.items()
    )
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return Outline(
        title="Certificate",
        headline=headline,
        subject=(
            f"{result.learner}; {result.inequality} on {result.n:,} of "
            f"{counted(result.n_rows, 'row')}, "
            f"where the loss is {nearest(result.observed_loss, 3)}."
        ),
        sections=[
            Section(
                "Assumptions",
                [Entry(a.status.capitalize(), a.statement) for a in result.assumptions],
            ),
            Section(
                "Comparisons",
                [comparison_entry(row) for row in result.comparisons],
                ["Each stands by itself. Picking the smallest afterwards is not covered."],
                ["comparisons"],
            ),
            Section(
                "To reproduce",
                [
                    Entry("Method", f"{result.method}; {constants}"),
                    Entry("Data", f"SHA-256 {result.data_hash}"),
                    Entry("Seed", str(result.random_state)),
                    Entry("Versions", versions),
                ],
            ),
        ],
        notes=result.notes,
        prints_figures=False,  # it must fit one page
    )


def _constant(value: float) -> str:
    return str(value) if isinstance(value, int) else nearest(value, 6)
