"""Repeat the MNIST 4-against-9 experiment of Harutyunyan, Raginsky, Ver Steeg and Galstyan (2021).

    python examples/mnist_4_vs_9.py mnist_70k.csv.gz --store runs/mnist

The file has one image per row: 784 pixels from 0 to 255, and then the digit.
"""

import argparse

import numpy as np
import pandas as pd
from torch import nn

import genbound as gb
from genbound.torch import TorchLearner

PUBLISHED = {75: (0.089, 0.243), 250: (0.036, 0.107), 1000: (0.016, 0.047)}
# Of these fits, 30 have uniformly drawn masks, as published; 32 look for witnesses of ARC.
FITS = 62


def network():
    layers, channels = [], 1
    for filters, *shape in [(32, 4, 2, 1), (32, 4, 2, 1), (64, 3, 2, 0), (256, 3, 1, 0)]:
        layers += [nn.Conv2d(channels, filters, *shape), nn.BatchNorm2d(filters), nn.ReLU()]
        channels = filters
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 2))


def fours_and_nines(file):
    table = pd.read_csv(file).to_numpy()
    table = table[np.isin(table[:, -1], [4, 9])]
    images = ((table[:, :-1] / 255 - 0.1307) / 0.3081).astype(np.float32).reshape(-1, 1, 28, 28)
    return images, (table[:, -1] == 9).astype(int)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--sizes", type=int, nargs="+", default=[75, 250])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--store", help="a folder, to go on after an interruption")
    arguments = parser.parse_args()

    result = gb.study(
        TorchLearner(network, epochs=200, batch_size=128, device=arguments.device),
        *fours_and_nines(arguments.file),
        sizes=arguments.sizes,
        repeats=arguments.repeats,
        max_fits=FITS,
        store=arguments.store,
    )
    for n, rows in result.table.groupby("n"):
        gap, f_cmi = PUBLISHED.get(n, ("-", "-"))
        print(f"n = {n}; published gap {gap} and f-CMI {f_cmi}")
        columns = [
            "gap",
            "f_cmi",
            "f_cmi_permuted",
            "arc",
            "arc_lower",
            "dimension_lower",
            "dimension_upper",
        ]
        print(rows[columns].agg(["mean", "sem"]).round(4).to_string())
    print(*result.notes, sep="\n")


if __name__ == "__main__":
    main()
