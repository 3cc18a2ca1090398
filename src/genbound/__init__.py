"""How far training error can be from true error, and what kind of number that is."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from genbound._version import __version__ as __version__

if _TYPE_CHECKING:
    from genbound import bounds as bounds
    from genbound._complexity.rademacher import rademacher as rademacher
    from genbound._measure import loss_table as loss_table
    from genbound._measure import measure as measure
    from genbound._results.interval import Interval as Interval
    from genbound._results.measurement import Measurement as Measurement
    from genbound._retraining.losses import Loss as Loss

# Names load on first use, so that `genbound --help` does not wait for scikit-learn.
_HOMES = {
    "Interval": "_results.interval",
    "Loss": "_retraining.losses",
    "Measurement": "_results.measurement",
    "loss_table": "_measure",
    "measure": "_measure",
    "rademacher": "_complexity.rademacher",
}
__all__ = ["bounds", *_HOMES]


def __getattr__(name: str) -> object:
    if name == "bounds":
        return _import_module("genbound.bounds")
    if name not in _HOMES:
        raise AttributeError(f"module 'genbound' has no attribute {name!r}")
    return getattr(_import_module(f"genbound.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
