"""Vectorised training of networks, against one at a time."""

import harness
import numpy as np
import torch
from harness import report, timed
from reference import cancer
from torch import nn

import genbound as gb
from genbound.torch import TorchLearner


def _mlp():
    return nn.Sequential(nn.Linear(30, 32), nn.ReLU(), nn.Linear(32, 2))


def _compare(device, target):
    learner = TorchLearner(_mlp, epochs=30, batch_size=32, device=device)
    job = learner, *cancer(256), np.random.default_rng(0).random((64, 256)) < 0.5
    together, table = timed(gb.loss_table, *job, loss="log", repeats=2)
    alone, expected = timed(gb.loss_table, *job, loss="log", fast=False)
    report(
        f"{device} ({alone:.1f} s against {together:.2f} s), times faster",
        alone / together,
        at_least=target,
    )
    report("largest difference in a loss", np.abs(table - expected).max(), at_most=0.01)


def vectorised(_):
    _compare("cpu", 5)
    if torch.cuda.is_available():
        _compare("cuda", None)


if __name__ == "__main__":
    harness.run(vectorised)
