"""Which estimators pick from the class of halfspaces."""

from typing import Any

from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC, LinearSVC

# Exact types: a subclass may predict in any way.
HALFSPACES = (
    LinearDiscriminantAnalysis,
    LinearSVC,
    SVC,
    linear_model.LogisticRegression,
    linear_model.LogisticRegressionCV,
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
)


def is_halfspace(estimator: Any) -> bool:
    return type(estimator) in HALFSPACES and getattr(estimator, "kernel", "linear") == "linear"
