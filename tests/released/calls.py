"""The calls whose traces a release left in this folder. They use released names only."""

import inspect

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import genbound as gb


def _sample(load, rows=80):
    X, y = load(return_X_y=True)
    X, y = (values[37 * np.arange(rows) % len(y)] for values in (X[:, :3], y))
    return ((X - X.mean(axis=0)) / X.std(axis=0)).round(6), y


X, CLASSES = _sample(load_breast_cancer)
NUMBERS = _sample(load_diabetes)[1] / 100
MASKS = np.random.default_rng(0).random((12, 40)) < 0.5

RESULTS = {
    "interval": lambda: gb.rademacher(np.eye(3)),
    "measurement": lambda: gb.measure(GaussianNB(), X, CLASSES, max_fits=20, stability=True),
    "measurement-exact": lambda: gb.measure(KNeighborsClassifier(1), X, CLASSES, n=5),
    "measurement-unbounded": lambda: gb.measure(Ridge(), X, NUMBERS, n=30, max_fits=40),
    "measurement-given": lambda: gb.measure_losses(
        MASKS, gb.loss_table(Ridge(), X, NUMBERS, MASKS)
    ),
    "certificate-holdout": lambda: gb.certify(GaussianNB(), X, CLASSES),
    "certificate-brier": lambda: gb.certify(GaussianNB(), X, CLASSES, loss="brier"),
    "certificate-candidates": lambda: gb.certify([GaussianNB(), gb.DecisionStump()], X, CLASSES),
    "certificate-sgd": lambda: gb.certify(gb.ProjectedSGDClassifier(alpha=1), X, CLASSES),
    "certificate-picks": lambda: gb.certify(GaussianNB(), X, CLASSES, method="compression"),
    "certificate-tube": lambda: gb.certify(gb.MinimaxTube(), X, NUMBERS),
    "certificate-box": lambda: gb.certify(gb.BoundingBox(), X),
    "certificate-stump": lambda: gb.certify(gb.DecisionStump(), X, CLASSES),
    "certificate-halfspace": lambda: gb.certify(RidgeClassifier(), X, CLASSES, method="vc"),
    "certificate-one-class": lambda: gb.certify(GaussianNB(), X, 0 * CLASSES),
    "dimension": lambda: gb.finite_dimension(X[:25]),
    "dimension-focal": lambda: gb.finite_dimension([0, 1]),
    "cover": lambda: gb.geometry.covering_number(X[:25], 1.0),
    "study": lambda: gb.study(GaussianNB(), X, CLASSES, sizes=[8, 16], repeats=2, max_fits=8),
}

# One run store for each path.
STORED = {
    "tree": (DecisionTreeClassifier, CLASSES),
    "black-box": (lambda: make_pipeline(StandardScaler(), GaussianNB()), CLASSES),
    "neighbours": (lambda: KNeighborsClassifier(1), CLASSES),
    "ridge": (Ridge, NUMBERS),
    "scaled-ridge": (lambda: make_pipeline(StandardScaler(), Ridge()), NUMBERS),
    "logistic": (LogisticRegression, CLASSES),
    "sgd": (gb.ProjectedSGDClassifier, CLASSES),
    "stumps": (gb.DecisionStump, CLASSES),
    "halfspaces": (RidgeClassifier, CLASSES),
    "compression": (gb.MinimaxTube, NUMBERS),
}


def stored_run(name, folder):
    if name == "network":
        from functools import partial

        import torch

        from genbound.torch import TorchLearner

        learner, y = TorchLearner(partial(torch.nn.Linear, 3, 2), epochs=2), CLASSES
    else:
        learner, y = STORED[name][0](), STORED[name][1]
    return gb.measure(learner, X, y, max_fits=8, store=folder)


def table():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    return frame.assign(site=np.array(["north", "south"])[np.arange(80) % 2], label=CLASSES)


COMMANDS = {
    "measure": "measure {} --target label --model tree --max-fits 8",
    "certify": "certify {} --target label --model logistic",
    "dimension": "dimension {} --target label --drop site",
    "bound": "bound holdout-risk --errors 3 --n 100 --delta 0.05",
}


def signature(function):
    return [
        [name, entry.kind.name, None if entry.default is entry.empty else repr(entry.default)]
        for name, entry in inspect.signature(function).parameters.items()
        if not name.startswith("_")
    ]


def interface():
    """The signature of every public function, class and method."""
    from genbound.torch import TorchLearner

    public = {"torch.TorchLearner": TorchLearner}
    for prefix, module in [("", gb), ("bounds.", gb.bounds), ("geometry.", gb.geometry)]:
        public |= {prefix + name: getattr(module, name) for name in module.__all__}
    for name, kind in list(public.items()):
        for method, function in inspect.getmembers(kind, inspect.isfunction):
            is_ours = isinstance(kind, type) and function.__module__.startswith("genbound")
            if is_ours and not method.startswith("_"):
                public[f"{name}.{method}"] = function
    return {name: signature(value) for name, value in public.items() if callable(value)}


def flags():
    from genbound._cli.app import app

    commands = {name: app[name] for name in ("measure", "certify", "dimension")}
    for name in gb.bounds.__all__:
        commands[f"bound {name}"] = app["bound"][name.replace("_", "-")]
    return {
        name: sorted(
            flag
            for argument in command.assemble_argument_collection(
                default_parameter=app.default_parameter
            )
            for flag in argument.names
            if flag.startswith("--")
        )
        for name, command in commands.items()
    }
