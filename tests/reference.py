"""Slow, plain computations that share no code with genbound."""

import itertools

import networkx
import numpy as np
import scipy.sparse
from scipy.optimize import LinearConstraint, milp
from scipy.stats import binom
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes


def all_masks(n):
    return np.array(list(itertools.product([False, True], repeat=n)))


def brute_rademacher(table):
    table = np.asarray(table, dtype=float)
    n = table.shape[1]
    return ((2.0 * all_masks(n) - 1) @ table.T).max(axis=1).mean() / n


def zero_one(model, X, y):
    return model.predict(X) != y


def squared(model, X, y):
    return (model.predict(X) - y) ** 2


def plain_table(estimator, X, y, masks, loss=zero_one):
    n = masks.shape[1]
    picks = [np.arange(n) + n * mask for mask in masks]
    models = [clone(estimator).fit(getattr(X, "iloc", X)[rows], y[rows]) for rows in picks]
    return np.array([loss(model, X[: 2 * n], y[: 2 * n]) for model in models], dtype=float)


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def cancer(n):
    """The supersample of the known answers: row j is row 37·j of the data."""
    X, y = load_breast_cancer(return_X_y=True)
    rows = 37 * np.arange(2 * n) % len(y)
    return standardised(X)[rows], y[rows]


def diabetes(n):
    X, y = load_diabetes(return_X_y=True)
    rows = 37 * np.arange(2 * n) % len(y)
    return standardised(X)[rows], standardised(y)[rows]


def allowed_failures(trials, delta, false_alarm=1e-3):
    """A valid bound fails more often than this with probability at most `false_alarm`."""
    return int(binom.isf(false_alarm, trials, delta))


def cantor(stage):
    """The end points of the intervals of that stage."""
    left = np.zeros(1)
    for level in range(1, stage + 1):
        left = np.r_[left, left + 2 * 3.0**-level]
    return np.r_[left, left + 3.0**-stage]


def plain_set_cover(members, **options):
    """The fewest rows that have a 1 in every column between them."""
    constraint = LinearConstraint(scipy.sparse.csr_array(members, dtype=float).T, lb=1)
    ones = np.ones(members.shape[0])
    return round(
        milp(ones, constraints=constraint, integrality=1, bounds=(0, 1), options=options).fun
    )


def plain_cover_size(adjacent, **options):
    """The fewest cliques that cover a graph, from all maximal cliques."""
    graph = networkx.from_scipy_sparse_array(scipy.sparse.csr_array(adjacent))
    cliques = list(networkx.find_cliques(graph))
    starts = np.cumsum([0, *map(len, cliques)])
    members = scipy.sparse.csr_array((np.ones(starts[-1]), np.concatenate(cliques), starts))
    return plain_set_cover(members, **options)
