"""Distributions on which a model's true risk is known exactly.

Each scenario takes a generator and gives the arguments of `certify` and the true risk of a model.
"""

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import genbound as gb

TREE = DecisionTreeClassifier()
LINE = np.linspace(-1, 1, 400)[:, None]


def error(model, X, y):
    return model.predict(X) != y


def outside(model, X, y):
    return ~model.contains(X, y)


def drawn_from(X, y, n, learner, true_loss=error, **options):
    """Rows drawn with replacement from a population, whose mean loss is the true risk."""

    def scenario(rng):
        rows = rng.integers(len(y), size=n)
        arguments = {"estimator": learner, "X": X[rows], "y": y[rows], **options}
        return arguments, lambda model: np.mean(true_loss(model, X, y))

    return scenario


def selected_noise(last, **options):
    """Labels are coin flips, so every model has risk 1/2, however good its features look."""

    def scenario(rng):
        learner = make_pipeline(SelectKBest(k=5), last)
        X, y = rng.normal(size=(60, 2000)), rng.integers(0, 2, 60)
        return {"estimator": learner, "X": X, "y": y, **options}, lambda model: 0.5

    return scenario


def frozen_step(rng):
    """A step that was fitted on other rows, as declared."""
    scaler = FrozenEstimator(StandardScaler().fit(rng.normal(size=(20, 1))))
    learner = make_pipeline(scaler, gb.DecisionStump())
    return drawn_from(LINE, NOISY, 300, learner, trained_elsewhere=True)(rng)


def largest_negative(X, y):
    return [np.argmax(np.where(y == 0, X[:, 0], -np.inf))]


class Threshold:
    def __init__(self, X, y):
        self.edge = X[0, 0]

    def predict(self, X):
        return (X[:, 0] > self.edge).astype(int)


def clipped_square(model, X, y):
    return (model.predict(X) - np.clip(y, -1, 1)) ** 2


CLEAN = (LINE[:, 0] > 0).astype(int)
NOISY = CLEAN ^ (np.arange(400) % 5 == 0)
RARE = (np.arange(400) % 50 == 7).astype(int)
WAVY = LINE[:, 0] + np.sin(np.arange(400.0) ** 2) / 2
FEW = np.arange(400)[:, None] % 3  # with NOISY labels, equal rows conflict
STEPS = np.arange(400) % 7 + 0.1 * FEW[:, 0] + (np.arange(400) % 41 == 0)
CAPPED = gb.Loss(lambda model, X, y: np.minimum(abs(model.predict(X) - y), 1), (0, 1))
QUICK_SGD = gb.ProjectedSGDClassifier(alpha=0.1)

SCENARIOS = {
    "hold-out": drawn_from(LINE, NOISY, 200, TREE),
    "hold-out, real loss": drawn_from(
        LINE, WAVY, 200, DummyRegressor(), CAPPED.function, loss=CAPPED
    ),
    "hold-out, 8 candidates": drawn_from(
        LINE,
        NOISY,
        100,
        [DecisionTreeClassifier(splitter="random", random_state=s) for s in range(8)],
    ),
    "hold-out, selected noise": selected_noise(GaussianNB()),
    "hold-out, rare class": drawn_from(LINE, RARE, 100, TREE),
    "hold-out, n = 3 and δ = 1e-6": drawn_from(LINE, NOISY, 3, TREE, delta=1e-6),
    "SGD": drawn_from(LINE, NOISY, 2000, QUICK_SGD),
    "SGD, minibatches": drawn_from(
        LINE, NOISY, 2000, gb.ProjectedSGDClassifier(alpha=0.1, loss="smoothed_hinge", batch_size=4)
    ),
    "SGD, regression": drawn_from(
        LINE, WAVY, 2000, gb.ProjectedSGDRegressor(alpha=0.3, target_range=(-1, 1)), clipped_square
    ),
    "SGD, selected noise": selected_noise(QUICK_SGD),
    "Pick-to-Learn": drawn_from(LINE, CLEAN, 100, TREE, method="compression"),
    "Pick-to-Learn, pre-trained and capped": drawn_from(
        LINE, NOISY, 150, gb.PickToLearn(TREE, pretrain=0.3, max_picks=4)
    ),
    "Pick-to-Learn, conflicting repeats": drawn_from(
        FEW, (FEW[:, 0] > 0) ^ (RARE > 0), 60, gb.PickToLearn(TREE, growth=0.5)
    ),
    "Pick-to-Learn, rare class": drawn_from(LINE, RARE, 50, gb.PickToLearn(TREE, growth=0.5)),
    "Pick-to-Learn, selected noise": lambda rng: _wrapped(selected_noise(GaussianNB())(rng)),
    "Pick-to-Learn, k = n": drawn_from(
        np.zeros((2, 1)), np.arange(2), 2, TREE, method="compression"
    ),
    "own scheme": drawn_from(
        LINE, CLEAN, 100, gb.CompressionScheme(largest_negative, Threshold, k=1)
    ),
    "tube": drawn_from(LINE, WAVY, 60, gb.MinimaxTube(), outside),
    "tube, discrete data": drawn_from(FEW, STEPS, 60, gb.MinimaxTube(), outside),
    "box": drawn_from(np.c_[LINE, WAVY], WAVY, 60, gb.BoundingBox(), outside),
    "stump": drawn_from(LINE, NOISY, 300, gb.DecisionStump()),
    "stump, frozen step": frozen_step,
    "halfspace": drawn_from(LINE, NOISY, 300, RidgeClassifier(), method="vc"),
    "halfspace, selected noise": selected_noise(RidgeClassifier(), method="vc"),
}


def _wrapped(case):
    arguments, truth = case
    return {**arguments, "estimator": gb.PickToLearn(arguments["estimator"], growth=1)}, truth


def simulate(name, trials, **options):
    """Each trial's bound, observed loss and true risk."""
    rows = []
    for seed in range(trials):
        arguments, truth = SCENARIOS[name](np.random.default_rng([seed, 1]))
        certificate = gb.certify(**{**options, **arguments}, random_state=seed)
        rows.append((certificate.risk_bound, certificate.observed_loss, truth(certificate.model)))
    return np.transpose(rows)
