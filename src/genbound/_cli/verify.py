"""The `verify` command."""

import re
from pathlib import Path
from typing import Any

import genbound
from genbound._cli.options import Output, Reading


def verify(
    certificate: Path,
    data: Path | None = None,
    /,
    *,
    model_file: Path | None = None,
    target: str | None = None,
    predictions: str | None = None,
    scores: str | None = None,
    by: str | None = None,
    group: str | None = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Is this certificate right? If not, the exit status is 3.

    Parameters
    ----------
    certificate
        The JSON that certify or threshold printed. Its guarantees are derived again from it alone.
    data
        The file that was certified, to check its digest and recount.
    model_file
        The certified model, likewise. .skops, .json, .ubj and .txt run no code; any other file is
        unpickled, which does. Nothing is loaded unless you name it here.
    target
        For a certificate made in Python, which names no columns: the column of targets.
    predictions
        Likewise, the column of predictions.
    scores
        Likewise, the column of scores.
    by
        Likewise, the column of slices.
    group
        Likewise, the column of groups.
    """
    from genbound._cli.model_files import load_model
    from genbound._cli.output import check_outputs, learner_output_to_stderr, show

    for source in (certificate, data, model_file):
        check_outputs(source, output)
    found = genbound.load(certificate)
    if not isinstance(found, genbound.Certificate):
        raise ValueError(f"{certificate} is no certificate.")
    flags = {"predictions": predictions, "scores": scores, "by": by, "group": group}
    columns = {
        name: flag or (found.settings or {}).get("columns", {}).get(name)
        for name, flag in flags.items()
    }
    with learner_output_to_stderr():
        model = None if model_file is None else load_model(model_file)
        given = {} if data is None else _rows(found, data, target, columns, reading)
        result = genbound.verify(found, model=model, **given)
    show(result, output)


def _rows(
    found: Any, path: Path, target: str | None, columns: dict[str, Any], hints: Reading
) -> dict[str, Any]:
    from genbound._cli.sources import column_of, parts_of
    from genbound._tables.datasets import load_dataset, load_like

    named = [name for name in (columns["predictions"], columns["scores"]) if name]
    unused, exact = [columns["group"]] if columns["group"] else [], found.method == "threshold"
    if found.reading is not None:
        has_target = found.reading.target is not None
        dataset = load_like(
            path, found.reading, hints, with_target=has_target, unused=unused, exact=exact
        )
    else:
        # An early certificate names its target in a note alone.
        noted = re.search(r"The target is '(.*?)', predicted", " ".join(found.notes))
        target = target or (noted[1] if noted else None)
        supervised = target is not None or found.loss != "outside"
        dataset = load_dataset(
            path,
            target,
            hints,
            supervised=supervised,
            only=named or None,
            unused=unused,
            exact=exact,
        )
    given = {"y": dataset.y, **parts_of(dataset, columns["by"], columns["group"])}
    if found.method not in ("predictions", "threshold"):
        # A fitted model takes its columns in its own order.
        order = (found.settings or {}).get("features", [])
        return {**given, "X": dataset.X[order] if set(order) == set(dataset.X) else dataset.X}
    scores = column_of(dataset, columns["scores"], "--scores")
    return {
        **given,
        "X": column_of(dataset, columns["predictions"], "--predictions"),
        "scores": scores,
    }
