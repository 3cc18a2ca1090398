"""The inequalities alone: numbers in, numbers out.

The suffix says what is bounded: `_arc`, `_gap` (true risk less training risk) or `_risk`.
Every result is rounded upward, and none is cut off where it becomes vacuous.

Throughout, `n` is the number of training rows, `delta` the chance that the bound fails, and
`loss_range` the length of the interval that holds the loss. `sharp=False` gives a bound as the
paper prints it.
"""

from genbound.bounds._covering import (
    asymptotic_arc,
    asymptotic_gap,
    covering_arc,
    dimension_arc,
    trivial_arc,
)
from genbound.bounds._lemma2 import expected_gap, gap_from_arc, massart_arc, supersample_gap

__all__ = [
    "asymptotic_arc",
    "asymptotic_gap",
    "covering_arc",
    "dimension_arc",
    "expected_gap",
    "gap_from_arc",
    "massart_arc",
    "supersample_gap",
    "trivial_arc",
]
