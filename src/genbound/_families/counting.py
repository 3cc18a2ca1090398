"""Learners with few possible loss vectors: compression schemes and VC classes."""

from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, RobustScaler, StandardScaler

from genbound import bounds
from genbound._checks import check_count, require
from genbound._data.rows import take
from genbound._estimators.regions import BoundingBox
from genbound._estimators.scheme import CompressionScheme
from genbound._families.linear.classical import halfspace_complexity
from genbound._families.protocols import Bounder, Proposer
from genbound._families.requirements import dense_features, require_two_classes
from genbound._families.structure import structure_of
from genbound._results.interval import Interval
from genbound._types import Rows


class FewModels(Proposer):
    """It proposes nothing, but says that the search soon levels off, so fits go to more signs."""

    takes_pipelines, rounds = True, 16


class Compression(Bounder):
    name = "compression scheme"

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        require(loss.range is not None, "counting needs a loss with a range")
        if type(estimator) is CompressionScheme:
            self._k = check_count("k", estimator.k, 0)
            self.caveat = "The upper end takes it that rebuild knows only the rows it is given."
        else:
            features = dense_features(take(X, np.arange(1))).shape[1]
            self._k = 2 * features if type(estimator) is BoundingBox else features + 2
            require(loss.name == "outside", "it is a scheme for its own loss only")
        self.X = None  # it may be large

    def upper_bound(self, delta: float, rng: np.random.Generator) -> float:
        arc = bounds.compression_arc(k=min(self._k, self.n), n=self.n, sharp=True)
        return float(self.loss.width * arc)


class DeclaredClass(Bounder):
    name = "declared VC class"

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any, vc_dimension: int) -> None:
        super().__init__(estimator, X, y, loss)
        if loss.name != "zero_one" or loss.classes is None or len(loss.classes) > 2:
            raise ValueError("vc_dimension needs two classes and the zero_one loss. Leave it out.")
        self._size = check_count("vc_dimension", vc_dimension)
        self.caveat = f"The upper end rests on the declared VC dimension of {self._size}."

    def upper_bound(self, delta: float, rng: np.random.Generator) -> float:
        return bounds.vc_arc(vc_dimension=self._size, n=self.n)


class Halfspaces(Bounder):
    """Any linear classifier, also behind scalers: an affine map keeps a halfspace one."""

    name = "halfspaces"
    takes_pipelines = True

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        structure = structure_of(estimator)
        require(structure.is_halfspace, "its kernel is not linear")
        scalers = (MaxAbsScaler, RobustScaler, StandardScaler)
        only_scales = all(type(step) in scalers for step in structure.earlier)
        require(only_scales, "the steps before it are not scalers")
        require(loss.name == "zero_one", "counting needs the zero_one loss")
        require_two_classes(loss)
        self._design = np.c_[dense_features(X)[self.n :], np.ones(self.n)]
        is_narrow = self._design.shape[1] < self.n / 3
        require(is_narrow, "there are too many features for counting to help")

    def upper_bound(self, delta: float, rng: np.random.Generator) -> float:
        return bounds.vc_arc(vc_dimension=self._design.shape[1], n=self.n)

    def classical(self, delta: float, rng: np.random.Generator) -> Interval:
        return halfspace_complexity(self._design, self.loss.codes[self.n :], delta, rng)
