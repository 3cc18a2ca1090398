"""Names for the types that recur."""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# An array, a DataFrame, a sparse matrix, a list or a Dataset: whatever the learner accepts.
Rows: TypeAlias = Any
# Called with the number of fits done and the number planned.
Progress: TypeAlias = Callable[[int, int], None]
