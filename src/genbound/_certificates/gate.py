"""Whether the guarantees meet the rules and, where not, what it would take."""

import contextlib
import math
from collections.abc import Sequence

from genbound._certificates.metrics import Rule
from genbound._results.certificate import Guarantee, Requirement
from genbound.bounds._planning import MOST_ROWS, fewest_rows, rows_needed


def requirements_of(
    rules: Sequence[Rule], guarantees: Sequence[Guarantee], rows: int
) -> tuple[Requirement, ...]:
    """`rows` is the size of the whole data, of which a guarantee counts only a part."""
    return tuple(
        _requirement(rule, found, rows)
        for rule in rules
        for found in guarantees
        if found.metric == rule.metric.name
    )


def _requirement(rule: Rule, found: Guarantee, rows: int) -> Requirement:
    name = {"rule": str(rule), "slice": found.slice}
    if rule.is_met_by(found.bound):
        return Requirement(**name, passed=True, reason=None, more_rows=None)
    is_known = not math.isnan(found.observed)
    # A model that flags nothing gets no precision from any number of rows.
    never_flags = rule.metric.kind == "precision" and not is_known and bool(found.baseline)
    if never_flags or (is_known and not rule.is_met_by(found.observed)):
        return Requirement(**name, passed=False, reason="model too weak", more_rows=None)
    more = rows * (_growth(rule, found) - 1) if is_known else math.inf
    count = None if more > MOST_ROWS else _two_digits(max(more, rows / 20, 1))
    return Requirement(**name, passed=False, reason="too few rows", more_rows=count)


def _growth(rule: Rule, found: Guarantee) -> float:
    """By what factor the rows must grow for a model like this to pass four times in five."""
    facts, room = found.evidence, abs(rule.limit - found.observed)
    if not room:
        return math.inf
    if facts["design"] in ("count", "overlap"):
        target = rule.limit if found.side == "upper" else 1 - rule.limit
        target = 2 * target / (1 + target) if facts["design"] == "overlap" else target
        with contextlib.suppress(ValueError):  # too many rows to count
            return (
                rows_needed(expected=facts["errors"] / found.n, target=target, delta=found.delta)
                / found.n
            )
        return math.inf
    if math.isinf(found.bound):
        return 2 * fewest_rows(1 - facts["level"], found.delta) / found.n
    # The margin falls as 1/√n, and half as much again covers the luck of the next sample.
    return float((1.5 * abs(found.bound - found.observed) / room) ** 2)


def _two_digits(value: float) -> int:
    step = 10 ** max(int(math.log10(value)) - 1, 0)
    return int(math.ceil(value / step) * step)
