"""How long a search may go on: by the clock, or by counts where one seed must give one result."""

import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

_COUNTED_ROUNDS = 2


@dataclass(frozen=True)
class Effort:
    deadline: float | None = None  # None limits the search by counts

    @classmethod
    def seconds(cls, time_limit: float) -> "Effort":
        if not isinstance(time_limit, Real) or not time_limit >= 0:
            raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}.")
        return cls(time.monotonic() + time_limit)

    @property
    def left(self) -> float:
        return math.inf if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    def share(self, fraction: float) -> "Effort":
        # Without a limit, one stage must still end so that the next can prove the answer.
        left = self.left if math.isfinite(self.left) else 60.0
        return self if self.deadline is None else Effort(time.monotonic() + fraction * left)

    def rounds(self) -> Iterator[int]:
        """0, 1, 2, … while effort is left; always 0."""
        for number in range(_COUNTED_ROUNDS) if self.deadline is None else itertools.count():
            yield number
            if not self.left:
                return
