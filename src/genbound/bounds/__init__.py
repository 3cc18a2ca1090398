"""The inequalities alone: numbers in, numbers out.

The suffix says what is bounded: `_arc`, `_gap` (true risk less training risk) or `_risk`.
Every result is rounded upward, and none is cut off where it becomes vacuous.
"""

from genbound.bounds._lemma2 import expected_gap, gap_from_arc, massart_arc, supersample_gap

__all__ = ["expected_gap", "gap_from_arc", "massart_arc", "supersample_gap"]
