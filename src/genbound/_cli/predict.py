"""The `predict` command."""

import sys
from pathlib import Path

from genbound._cli.options import Output, Reading
from genbound._files import write_whole


def predict(
    model: Path, data: Path, /, *, output: Path | None = None, reading: Reading = Reading()
) -> None:
    """What does a saved model predict for the rows of this file?

    It writes CSV with each row's number and its prediction, and a tube's lower and upper end.

    Parameters
    ----------
    model
        A file from certify --save, or any that --model-file takes. A pickle runs the code that it
        holds, so use only files that you trust.
    data
        A table with the model's columns, in any order. It is read as the training file was.
    output
        Write to this file, and not to standard output.
    """
    import numpy as np

    from genbound._certificates.fixed import predictions_of
    from genbound._cli.model_files import load_model
    from genbound._cli.output import check_outputs, learner_output_to_stderr
    from genbound._cli.sources import rows_for
    from genbound._families.structure import structure_of
    from genbound._report import reading as shown
    from genbound._report.spreadsheet import csv_bytes
    from genbound._report.text import printable, section_lines
    from genbound._retraining.learners import final_step

    for source in (model, data):
        check_outputs(source, Output(), output)
    with learner_output_to_stderr():
        fitted = load_model(model)
        dataset = rows_for(fitted, data, None, reading, [])
        values = predictions_of(fitted, dataset.X).reshape(len(dataset.X), -1)
        names = [
            "prediction",
            *(f"prediction {number + 1}" for number in range(1, values.shape[1])),
        ]
        if hasattr(structure_of(fitted).last, "predict_interval"):
            tube, rows = final_step(fitted, dataset.X)
            values, names = np.c_[values, tube.predict_interval(rows)], [*names, "lower", "upper"]
    print(
        *section_lines(shown.section(dataset.reading)),
        *map(printable, dataset.notes),
        sep="\n",
        file=sys.stderr,
    )
    content = csv_bytes(
        [["row", *names], *zip(dataset.X.index.tolist(), *values.T.tolist(), strict=True)]
    )
    if output is None:
        print(content.decode("utf-8-sig").replace("\r\n", "\n"), end="")
    else:
        write_whole(output, content)
