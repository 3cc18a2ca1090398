"""Keeping one call of foreign code from touching the next, or the user's own state."""

import copy
import functools
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from genbound._random import stream

_Value = TypeVar("_Value")
# The global generators and the warning filters belong to the process, so its threads take turns.
PROCESS_LOCK = threading.RLock()


@contextmanager
def process_lock_released() -> Iterator[None]:
    """Let other threads have the lock, however many times this one holds it."""
    with ExitStack() as take_back:
        with suppress(RuntimeError):  # it holds it no more
            while True:
                PROCESS_LOCK.release()
                take_back.callback(PROCESS_LOCK.acquire)
        yield


def with_seed(seed: int, call: Callable[[], _Value]) -> _Value:
    """Run with the global generators of Python, NumPy and PyTorch seeded, and then restored."""
    had_torch = "torch" in sys.modules
    with _seeded_generators(_global_seed(seed)):
        value = call()
    # A call that imports torch itself has drawn from it unseeded.
    return with_seed(seed, call) if not had_torch and "torch" in sys.modules else value


@functools.lru_cache(maxsize=16)
def _global_seed(seed: int) -> int:
    # Not the seed itself: data made after np.random.seed(0) would be replayed to the learner.
    return int(stream(seed, "global generators").integers(2**32))


@contextmanager
def _seeded_generators(seed: int) -> Iterator[None]:
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, _numpy_state())
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if (torch := sys.modules.get("torch")) is not None:
            on_gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
            for generator in (torch.default_generator, *on_gpus):
                restore.callback(generator.set_state, generator.get_state())
                generator.manual_seed(seed)
        yield


def _numpy_state() -> Any:
    state: Any = np.random.get_state(legacy=False)  # noqa: NPY002
    if state["bit_generator"] == "MT19937":  # it is restored from a list in a quarter of the time
        state["state"]["key"] = state["state"]["key"].tolist()
    return state


def snapshot(model: Any) -> Any:
    """A copy that later fits of a shared estimator cannot change, if the model allows one."""
    try:
        return copy.deepcopy(model)
    except Exception:  # a model may hold a lock, a connection or anything else
        return model
