"""Reading a large file as the command does, against pandas."""

import harness
import pandas as pd
from harness import report, timed

from genbound._cli.options import Reading
from genbound._tables.datasets import load_dataset


def mnist(data):
    path = data / "mnist_70k.csv.gz"
    theirs, expected = timed(pd.read_csv, path, repeats=2)
    ours, dataset = timed(load_dataset, path, "digit", Reading(), repeats=2)
    assert (dataset.X.to_numpy() == expected.to_numpy()[:, :-1]).all()
    report(f"time over pandas.read_csv's ({theirs:.1f} s)", ours / theirs, at_most=2)


if __name__ == "__main__":
    harness.run(mnist)
