"""What a certificate says, in plain words."""

import math
import shlex
from collections.abc import Sequence

from genbound._phrases import confidence, counted, joined, nearest
from genbound._report.metrics import bound_text, metric_name, slice_name, value_text
from genbound._report.outline import Entry, Outline, Section, comparison_entry
from genbound._report.text import shortened, wrapped
from genbound._results.certificate import Certificate, Guarantee, Requirement

_DECLARED = Entry(
    "Taken on trust", "The rows are independent, like new data, and were not used before."
)


def outline(result: Certificate) -> Outline:
    overall = overall_guarantees(result)
    constants = ", ".join(
        f"{name} = {_constant(value)}" for name, value in result.constants.items()
    )
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    identity = [
        Entry("Verify", _how_to_verify(result)),
        Entry("Method", f"{result.method}; {constants}".rstrip("; ")),
        Entry("Data", f"SHA-256 {result.data_hash}"),
        *([Entry("Model", f"SHA-256 {result.model_hash}")] if result.model_hash else []),
        Entry("Seed", str(result.random_state)),
        Entry("Versions", versions),
    ]
    promises = [_entry(each, result) for each in overall]
    rules = [_requirement(each) for each in _telling(result.requirements)]
    is_drawn = any(row.is_bound and not row.vacuous for row in result.comparisons)
    sections = [
        Section("Guarantees", promises, is_open=True),
        Section("Requirements", rules, is_open=True),
        *_slices(result, overall),
        Section(
            "Assumptions",
            [Entry(a.status.capitalize(), a.statement) for a in result.assumptions],
            is_open=True,
        ),
        Section(
            "Comparisons",
            [comparison_entry(row) for row in result.comparisons],
            ["Each stands by itself. Picking the smallest afterwards is not covered."],
            ["comparisons"] * is_drawn,
        ),
        Section("To verify and reproduce", identity, is_open=True),
    ]
    return Outline(
        title="Certificate",
        headline=_headline(result, overall),
        subject=f"{result.learner}; {result.inequality} on {result.n:,} of "
        f"{counted(result.n_rows, 'row')}.",
        sections=[section for section in sections if section.entries],
        notes=result.notes,
        numbers=[
            *promises,
            *[each for each in rules if each.kind == "failed"][:3],
            *_weakest(result, overall),
            _DECLARED,
        ],
        figure="guarantees",
        plotted=["comparisons"] * is_drawn,
        fits_one_sheet=True,
    )


def overall_guarantees(result: Certificate) -> list[Guarantee]:
    if result.guarantees:
        return [each for each in result.guarantees if each.slice is None]
    return [
        Guarantee(
            metric="loss",
            slice=None,
            side="upper",
            bound=result.risk_bound or 0,
            observed=result.observed_loss or 0,
            n=result.n,
            delta=result.delta,
            baseline=None,
            vacuous=result.vacuous,
            evidence={},
        )
    ]


def _how_to_verify(result: Certificate) -> str:
    if result.reading is None:
        return "genbound.verify(certificate, X, y), or genbound verify CERTIFICATE.json"
    files = (result.settings or {}).get("files", {})
    words = ["genbound", "verify", "CERTIFICATE.json", *filter(None, [files.get("data")])]
    words += ["--model-file", files["model"]] if files.get("model") else []
    return f"{shlex.join(words)}, where --json wrote CERTIFICATE.json"


def _weakest(result: Certificate, overall: list[Guarantee]) -> list[Entry]:
    worst = [each for metric in overall for each in ranked_slices(result, metric.metric)[:1]]
    return [
        Entry(
            f"Worst {metric_name(each.metric, result).partition(' (')[0]}",
            f"{shortened(each.slice)}: {_entry(each, result).value}",
        )
        for each in worst
    ]


def _headline(result: Certificate, overall: list[Guarantee]) -> str:
    """It names as many guarantees as five lines hold."""
    forms = [
        _answer(result, overall, named, gap)
        for named in range(len(overall), 0, -1)
        for gap in "\n "
    ]
    fitting = (text for text in forms if sum(len(wrapped(t)) for t in text.split("\n")) <= 5)
    return next(fitting, forms[-1])


def _answer(result: Certificate, overall: list[Guarantee], named: int, gap: str) -> str:
    """`gap` parts the verdict from the promise."""
    sentences = []
    if unbeaten := [each for each in overall if _is_unbeaten(each)]:
        weak = unbeaten[0]
        score = value_text(weak.baseline or 0, weak.metric, result)
        sentences.append(
            "This model is not shown to beat a constant prediction, whose "
            f"{metric_name(weak.metric, result).partition(' (')[0]} is {score}."
        )
    if result.passed is not None:
        sentences.append(_verdict(result))
    verdict, sentences = " ".join(sentences), []
    owner = "this model's" if result.threshold is None else "its"
    sure, units = confidence(result.delta), "groups" if "groups" in result.constants else "data"
    first, *others = [
        (metric_name(each.metric, result), bound_text(each, result)) for each in overall[:named]
    ]
    promises = joined(
        [
            f"{first[0]} on new {units} is {first[1]}",
            *(f"its {name} {bound}" for name, bound in others),
        ]
    )
    if result.threshold is not None:
        sentences.append(
            f"Predict {(result.settings or {}).get('positive')!r} where the score is at least "
            f"{result.threshold!r}."
        )
    sentences.append(f"With {sure} confidence, {owner} {promises}.")
    if named < len(overall):
        sentences.append(f"{len(overall) - named} more are below.")
    if result.vacuous:
        sentences.append("That is vacuous: it is true of every model.")
    if worst := _worst(result, overall[0].metric):
        sentences.append(
            f"The worst {slice_name(worst.slice).replace(' ', ' is ', 1)}, with "
            f"{bound_text(worst, result)}."
        )
    return f"{verdict}{gap}{' '.join(sentences)}".strip()


def _is_unbeaten(found: Guarantee) -> bool:
    """A constant has a perfect recall or false-positive rate, which says nothing by itself."""
    if found.baseline is None or found.evidence["design"] == "threshold":
        return False
    if found.metric in ("recall", "false_positive_rate") and found.baseline == (
        found.side == "lower"
    ):
        return False
    return found.bound >= found.baseline if found.side == "upper" else found.bound <= found.baseline


def _verdict(result: Certificate) -> str:
    named = list(dict.fromkeys(each.rule for each in result.requirements))
    rules = joined(named) if len(named) <= 3 else f"all {len(named)} requirements"
    if result.passed:
        is_sliced = any(each.slice is not None for each in result.requirements)
        return f"Passed: {rules}{', in every slice' * is_sliced}."
    first, *others = [each for each in _telling(result.requirements) if not each.passed]
    where = "" if first.slice is None else f" in {slice_name(first.slice)}"
    more = f" {len(others):,} more failed." if others else ""
    return f"Failed: {first.rule}{where}, since {_why(first)}.{more}"


def _why(found: Requirement) -> str:
    if found.reason == "model too weak":
        return "the model is too weak: even its value here misses"
    more = "" if found.more_rows is None else f"; about {found.more_rows:,} more would do"
    return f"there are too few rows{more}"


def _telling(requirements: Sequence[Requirement]) -> list[Requirement]:
    """The failures, those that no rows can mend first, and then what passed on all rows."""
    failed = sorted(
        (each for each in requirements if not each.passed),
        key=lambda each: (each.reason != "model too weak", -(each.more_rows or math.inf)),
    )
    return failed + [each for each in requirements if each.passed and each.slice is None]


def _requirement(found: Requirement) -> Entry:
    outcome = "passed" if found.passed else f"failed, since {_why(found)}"
    return Entry(
        found.rule, f"{slice_name(found.slice)}: {outcome}", "passed" if found.passed else "failed"
    )


def _entry(found: Guarantee, result: Certificate) -> Entry:
    name = metric_name(found.metric, result).partition(" (")[0]
    name = name[0].upper() + name[1:] if found.slice is None else str(found.slice)
    counts = counted(found.n, "group" if "groups" in result.constants else "row")
    seen = (
        f"{value_text(found.observed, found.metric, result)} on {counts} here"
        if found.n
        else "no rows here"
    )
    if found.vacuous and (found.slice is not None or not found.n):
        is_hopeless = found.n > 5 and found.observed == (found.side == "upper")
        return Entry(
            name,
            f"{'nothing is promised' if is_hopeless else 'too small to promise anything'}; {seen}",
            "vacuous",
        )
    if found.baseline is not None:
        seen += f"; a constant scores {value_text(found.baseline, found.metric, result)}"
    kind = "vacuous" if found.vacuous else "bound" if found.side == "upper" else "bound_below"
    return Entry(name, f"{bound_text(found, result)} ({seen})", kind)


def ranked_slices(result: Certificate, metric: str) -> list[Guarantee]:
    """The worst first; last, those too small to promise anything."""
    parts = [each for each in result.guarantees if each.metric == metric and each.slice is not None]

    def order(each: Guarantee) -> tuple[bool, float]:
        return each.vacuous and each.n <= 5, -each.bound if each.side == "upper" else each.bound

    return sorted(parts, key=order)


def _worst(result: Certificate, metric: str) -> Guarantee | None:
    return next(iter(ranked_slices(result, metric)), None)


def _slices(result: Certificate, overall: list[Guarantee]) -> list[Section]:
    return [
        Section(
            f"By slice, the worst first: {metric_name(each.metric, result).partition(' (')[0]}",
            [_entry(part, result) for part in ranked_slices(result, each.metric)],
            is_open=len(result.guarantees) <= 16,
        )
        for each in overall
    ]


def _constant(value: float) -> str:
    return str(value) if isinstance(value, int) else nearest(value, 6)
