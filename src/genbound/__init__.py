"""How far training error can be from true error, and what kind of number that is."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from genbound._version import __version__ as __version__

if _TYPE_CHECKING:
    from genbound import bounds as bounds
    from genbound import geometry as geometry
    from genbound._complexity.rademacher import rademacher as rademacher
    from genbound._estimators.pick_to_learn import PickToLearn as PickToLearn
    from genbound._estimators.regions import BoundingBox as BoundingBox
    from genbound._estimators.regions import MinimaxTube as MinimaxTube
    from genbound._estimators.scheme import CompressionScheme as CompressionScheme
    from genbound._estimators.sgd import ProjectedSGDClassifier as ProjectedSGDClassifier
    from genbound._estimators.sgd import ProjectedSGDRegressor as ProjectedSGDRegressor
    from genbound._estimators.stump import DecisionStump as DecisionStump
    from genbound._families.family import Family as Family
    from genbound._families.paths import register_family as register_family
    from genbound._geometry.dimension import finite_dimension as finite_dimension
    from genbound._results.certificate import Assumption as Assumption
    from genbound._results.certificate import Certificate as Certificate
    from genbound._results.comparison import Comparison as Comparison
    from genbound._results.dimension import Dimension as Dimension
    from genbound._results.interval import Interval as Interval
    from genbound._results.measurement import Information as Information
    from genbound._results.measurement import Measurement as Measurement
    from genbound._results.study import Study as Study
    from genbound._retraining.losses import Loss as Loss
    from genbound._workflows.certify import certify as certify
    from genbound._workflows.loss_table import loss_table as loss_table
    from genbound._workflows.measure import measure as measure
    from genbound._workflows.measure_losses import measure_losses as measure_losses
    from genbound._workflows.study import study as study

# Names load on first use, so that `genbound --help` does not wait for scikit-learn.
_HOMES = {
    "Assumption": "_results.certificate",
    "BoundingBox": "_estimators.regions",
    "Certificate": "_results.certificate",
    "Comparison": "_results.comparison",
    "CompressionScheme": "_estimators.scheme",
    "DecisionStump": "_estimators.stump",
    "Dimension": "_results.dimension",
    "Family": "_families.family",
    "Information": "_results.measurement",
    "Interval": "_results.interval",
    "Loss": "_retraining.losses",
    "Measurement": "_results.measurement",
    "MinimaxTube": "_estimators.regions",
    "PickToLearn": "_estimators.pick_to_learn",
    "ProjectedSGDClassifier": "_estimators.sgd",
    "ProjectedSGDRegressor": "_estimators.sgd",
    "Study": "_results.study",
    "certify": "_workflows.certify",
    "finite_dimension": "_geometry.dimension",
    "loss_table": "_workflows.loss_table",
    "measure": "_workflows.measure",
    "measure_losses": "_workflows.measure_losses",
    "rademacher": "_complexity.rademacher",
    "register_family": "_families.paths",
    "study": "_workflows.study",
}
__all__ = ["bounds", "geometry", *_HOMES]


def __getattr__(name: str) -> object:
    if name in ("bounds", "geometry", "torch"):
        return _import_module(f"genbound.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'genbound' has no attribute {name!r}")
    return getattr(_import_module(f"genbound.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
