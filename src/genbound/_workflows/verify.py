"""Checking a certificate: its guarantees against its evidence, and that against the data."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from genbound._certificates.earlier import earlier_bounds
from genbound._certificates.gate import requirements_of
from genbound._certificates.guarantees import again, is_derivable
from genbound._certificates.metrics import as_rule
from genbound._certificates.request import share_of
from genbound._results.certificate import Certificate, Guarantee
from genbound._results.loading import from_json, load
from genbound._results.verification import Check, Verification
from genbound._types import Rows
from genbound._workflows.certificates import checksum, risk_of
from genbound._workflows.recount import Given, differences, is_same, name_of, recount

_EARLIER_METHODS = ("holdout", "sgd", "compression", "vc")


def verify(
    certificate: Certificate | Mapping[str, Any] | str | os.PathLike[str],
    X: Rows = None,
    y: Rows = None,
    *,
    model: Any = None,
    scores: Rows = None,
    by: Rows = None,
    groups: Rows = None,
) -> Verification:
    """Derive a certificate's guarantees again and, given the data, check its hashes and recount.

    It trains nothing and loads no model. It cannot check what the certificate only declares.

    Parameters
    ----------
    certificate
        A `Certificate`, its `to_dict()`, or the path of its JSON.
    X, y
        The rows as they were certified. For `certify_predictions`, X is the predictions; for
        `certify_threshold`, the scores.
    model
        The certified model, unless the certificate still holds it.
    scores, by, groups
        As they were certified.

    Returns
    -------
    Verification
        `passed` unless one of its `checks` failed. Those also say what could not be checked.

    Examples
    --------
    >>> truth, predicted = [0, 1] * 50, [0, 1] * 49 + [1, 1]
    >>> certificate = gb.certify_predictions(truth, predicted)
    >>> gb.verify(certificate, predicted, truth).passed, gb.verify(certificate, truth, truth).passed
    (True, False)
    """
    found: Any = certificate
    if isinstance(certificate, Mapping):
        found = from_json(dict(certificate), "The certificate")
    elif isinstance(certificate, str | os.PathLike):
        found = load(certificate)
    if not isinstance(found, Certificate):
        raise ValueError(f"verify takes a certificate, not a {type(found).__name__}.")
    later = found.settings, found.checksum, found.passed, found.threshold, found.model_hash
    is_earlier = found.method in _EARLIER_METHODS and not (found.guarantees or found.requirements)
    is_earlier &= all(value is None for value in later)
    steps = {"bounds": _earlier_bound} if is_earlier else _STEPS
    checks = [check for name, step in steps.items() for check in _guarded(name, step, found)]
    checks += recount(
        found, Given(X, y, found.model if model is None else model, scores, by, groups)
    )
    return Verification(
        passed=all(check.passed is not False for check in checks), checks=tuple(checks)
    )


def _guarded(
    name: str,
    step: Callable[[Certificate], Iterator[tuple[bool | None, str]]],
    certificate: Certificate,
) -> list[Check]:
    try:
        return [Check(name, *outcome) for outcome in step(certificate)]
    except (ValueError, KeyError, AttributeError, TypeError, IndexError, ArithmeticError) as error:
        return [Check(name, False, f"The certificate's numbers make no sense here: {error}")]


def _delta(certificate: Certificate) -> Iterator[tuple[bool | None, str]]:
    count = certificate.n_candidates * len(certificate.guarantees)
    share = share_of(certificate.delta, count)
    slices = dict.fromkeys(each.slice for each in certificate.guarantees)
    wanted = [
        (part, metric) for part in slices for metric in (certificate.settings or {})["metrics"]
    ]
    if wanted != [(each.slice, each.metric) for each in certificate.guarantees]:
        yield False, "The guarantees are not one for each metric and slice."
    elif odd := [each for each in certificate.guarantees if not is_same(each.delta, share)]:
        yield False, f"{name_of(odd[0])} has δ = {odd[0].delta:g}, but its share is {share:g}."
    else:
        yield True, f"δ = {certificate.delta:g} is shared equally among {count:,}."


def _bounds(certificate: Certificate) -> Iterator[tuple[bool | None, str]]:
    derivable = [each for each in certificate.guarantees if is_derivable(each.evidence)]
    faults = [
        fault
        for each in derivable
        for fault in (*differences(each, again(each, each.delta)), *_miscounts(each))
    ]
    if derivable:
        yield (
            not faults,
            faults[0] if faults else f"{len(derivable):,} derived again from the counts.",
        )
    if left := len(certificate.guarantees) - len(derivable):
        yield (
            None,
            f"{left:,} rest on too many single losses for the JSON. Give the data to check them.",
        )


def _miscounts(found: Guarantee) -> list[str]:
    """The observed value must be the one that the counts give."""
    facts, value = found.evidence, None
    if facts["design"] in ("count", "overlap") and found.n:
        value = facts["errors"] / found.n
        value = value / (2 - value) if facts["design"] == "overlap" else value
    elif facts["design"] == "mean" and found.n:
        low, high = facts["loss_range"]
        value = low + (high - low) * math.fsum(facts["losses"]) / found.n
    is_wrong = value is not None and not is_same(
        found.observed, value if found.side == "upper" else 1 - value
    )
    return [f"{name_of(found)} has an observed value that its counts do not give."] * is_wrong


def _summary(certificate: Certificate) -> Iterator[tuple[bool | None, str]]:
    risk, rules = risk_of(certificate.guarantees), (certificate.settings or {})["require"]
    requirements = requirements_of(
        list(map(as_rule, rules)), certificate.guarantees, certificate.n_rows
    )
    expected: dict[str, Any] = {
        "risk_bound": risk and risk.bound,
        "observed_loss": risk and risk.observed,
        "passed": all(each.passed for each in requirements) if rules else None,
    }
    found = {name: getattr(certificate, name) for name in expected}
    if risk and "groups" not in certificate.constants:
        shared = certificate.constants.keys() & risk.evidence.keys()
        expected |= {"n": risk.n, **{name: risk.evidence[name] for name in shared}}
        found |= {"n": certificate.n, **certificate.constants}
    if certificate.method in ("holdout", "predictions"):
        found["n_rows"] = certificate.n_rows
        expected["n_rows"] = certificate.n + certificate.constants.get("training_rows", 0)
    expected["requirements"] = [each.passed for each in requirements]
    found["requirements"] = [each.passed for each in certificate.requirements]
    if odd := [name for name in expected if not is_same(found[name], expected[name])]:
        yield False, f"{odd[0]} is {found[odd[0]]}, but its other numbers give {expected[odd[0]]}."
    else:
        yield True, "risk_bound, the counts and passed agree with the guarantees."


def _checksum(certificate: Certificate) -> Iterator[tuple[bool | None, str]]:
    is_intact = certificate.checksum == checksum(certificate)
    yield (
        is_intact,
        "No number was edited." if is_intact else "A number was edited after it was issued.",
    )


def _earlier_bound(certificate: Certificate) -> Iterator[tuple[bool | None, str]]:
    candidates = earlier_bounds(certificate)
    if candidates is None:
        yield None, "This early certificate does not hold all that its bound needs."
    elif any(is_same(certificate.risk_bound, bound) for bound in candidates):
        yield True, "risk_bound was derived again from δ, n and the constants."
    else:
        given = f"give {candidates[0]}" if candidates else "contradict each other"
        yield False, f"risk_bound is {certificate.risk_bound}, but δ, n and the counts {given}."


_STEPS = {"delta": _delta, "bounds": _bounds, "summary": _summary, "checksum": _checksum}
