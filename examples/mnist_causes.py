"""Why MNIST figures at n = 250 can miss the published ones: the supersamples, or the seeds?

python examples/mnist_causes.py mnist_70k.csv.gz
"""

import sys

import numpy as np
import pandas as pd
from mnist_4_vs_9 import fours_and_nines, network

import genbound as gb
from genbound.torch import TorchLearner

N, SUPERSAMPLES, MASKS = 250, 10, 12


def losses_of(X, y, masks, seeds):
    learner = TorchLearner(network, epochs=200, batch_size=128)
    return np.vstack(
        [
            gb.loss_table(learner, X, y, mask[None], random_state=seed, fast=False)
            for mask, seed in zip(masks, seeds, strict=True)
        ]
    )


def main():
    (X, y), rng = fours_and_nines(sys.argv[1]), np.random.default_rng(0)
    samples = rng.permutation(len(y))[: 2 * N * SUPERSAMPLES].reshape(SUPERSAMPLES, -1)
    halves, gaps = np.repeat([[False], [True]], N, axis=1), []
    for seed, rows in enumerate(samples):  # each half tests the other's model
        table = losses_of(X[rows], y[rows], halves, [seed] * 2).reshape(2, 2, N).mean(axis=2)
        gaps.append((table[0, 1] - table[0, 0] + table[1, 0] - table[1, 1]) / 2)
        print(f"supersample {seed}: gap {gaps[-1]:.4f}", flush=True)
    print(pd.Series(gaps).agg(["mean", "sem", "std"]).round(4).to_string(), flush=True)

    masks, rows = rng.random((MASKS, N)) < 0.5, samples[0]
    for name, seeds in [("one seed", [0] * MASKS), ("a seed for each mask", range(MASKS))]:
        found = gb.measure_losses(
            masks, losses_of(X[rows], y[rows], masks, seeds), loss_range=(0, 1)
        )
        # With two classes the losses determine the predictions, so e-CMI is f-CMI.
        gap, f_cmi = found.gap, found.information.e_cmi.estimate
        print(
            f"{name}: gap {gap.estimate:.4f} ± {gap.standard_error:.4f}, f-CMI {f_cmi:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
