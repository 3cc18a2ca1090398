"""The `threshold` and `plan` commands."""

import json as json_text
from pathlib import Path

import genbound
from genbound._cli.options import Output, Reading


def threshold(
    data: Path,
    /,
    *,
    target: str,
    scores: str,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    positive: str | None = None,
    delta: float = 0.05,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Which threshold on these scores guarantees this recall, or this false-positive rate?

    Parameters
    ----------
    data
        A table of rows that the model never saw.
    target
        The column of true labels.
    scores
        The column of scores, higher for the positive class.
    recall
        The share of positives to find, such as 0.9.
    false_positive_rate
        The largest share of negatives to flag, in place of --recall.
    positive
        The positive label, unless that is 1.
    delta
        The chance that the guarantee fails.
    """
    from genbound._cli.output import check_outputs, show
    from genbound._cli.sources import column_of, with_source
    from genbound._tables.datasets import load_dataset

    check_outputs(data, output)
    # Read to the last bit: a threshold a hair above a tied score would lose all of its rows.
    dataset = load_dataset(data, target, reading, only=[scores], exact=True)
    result = genbound.certify_threshold(
        dataset.y,
        column_of(dataset, scores, "--scores"),
        recall=recall,
        false_positive_rate=false_positive_rate,
        positive=positive,
        delta=delta,
    )
    show(with_source(result, dataset, data, scores=scores), output)


def plan(
    *, expected: float, target: float, delta: float = 0.05, power: float = 0.8, json: bool = False
) -> None:
    """How many test rows will a certificate take?

    Parameters
    ----------
    expected
        The model's true error rate, as you expect it. For a recall, give one less that rate.
    target
        The error rate to certify, likewise.
    delta
        The chance that the bound fails; with several guarantees, this one's share.
    power
        The wanted chance of passing.
    json
        Print the result as JSON.
    """
    from genbound._phrases import confidence, percent
    from genbound._results.base import as_json

    given = {"expected": expected, "target": target, "delta": delta, "power": power}
    rows = genbound.rows_needed(**given)
    if json:
        print(json_text.dumps(as_json("plan", {"rows_needed": rows, **given})))
        return
    print(
        f"It takes {rows:,} test rows. With those, a model that is wrong on {percent(expected)} is "
        f"certified at {percent(target)} or better,\nwith {confidence(delta)} confidence, at least "
        f"{percent(power)} of the time."
    )
