"""Outward rounding, so that floating-point error never makes a bound too small."""

# Far above the few units in the last place that a closed formula can lose.
_SLACK = 1e-13


def round_up(value: float) -> float:
    return float(value + abs(value) * _SLACK)
