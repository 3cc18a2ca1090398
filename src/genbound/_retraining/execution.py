"""Running fits on one core or many, with the same result."""

import dataclasses
import functools
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import joblib
import sklearn
from threadpoolctl import ThreadpoolController

from genbound._retraining.fits import Fits, Trainer, concatenate
from genbound._retraining.store import Store
from genbound._types import Array, Progress

_MOST_PARAMETERS = 2**25
_FEWEST_MODELS = 4
# Keyed by where it was raised, since a repeated warning often differs in its numbers.
_Warnings = dict[tuple[str, int], tuple[str, type[Warning]]]


class Retrainer:
    """Runs the fits of one job, counts them, and passes on each of their warnings once."""

    def __init__(
        self,
        trainer: Trainer,
        planned: int,
        n_jobs: int | None,
        progress: Progress | None,
        store: Store | None,
    ) -> None:
        self.n_fits = 0
        self.n_one_class = 0
        self._trainer = trainer
        self._planned = planned
        self._n_jobs = n_jobs
        self._progress = progress
        self._store = store
        self._warned: set[tuple[str, int]] = set()

    def run(self, masks: Array, *, keep_parameters: bool = False) -> Fits:
        size, config = self._trainer.batch_size, sklearn.get_config()
        tasks = [
            _Task(self._trainer, masks[start : start + size], start, keep_parameters, config)
            for start in range(0, len(masks), size)
        ]
        done: dict[int, Fits] = {}
        for task in tasks:
            if self._store and (stored := self._store.load(*task.key)) is not None:
                done[task.start] = stored
                self._count(stored)
        waiting = [joblib.delayed(task)() for task in tasks if task.start not in done]
        # Unordered, so that a slow fit does not keep the finished ones from the disk.
        parallel = joblib.Parallel(self._n_jobs, return_as="generator_unordered", mmap_mode="c")
        for start, fits, caught in parallel(waiting) if waiting else ():
            done[start] = fits
            if self._store:
                self._store.save(fits, *tasks[start // size].key)
            self._warn_once(caught)
            self._count(fits)
        return concatenate([done[task.start] for task in tasks])

    def _count(self, fits: Fits) -> None:
        self.n_fits += len(fits.losses)
        self.n_one_class += int(fits.one_class.sum())
        if self._progress:
            self._progress(self.n_fits, max(self._planned, self.n_fits))

    def _warn_once(self, caught: _Warnings) -> None:
        for place, (message, category) in caught.items():
            if place not in self._warned:
                self._warned.add(place)
                warnings.warn_explicit(message, category, *place)


@contextmanager
def retraining(
    trainer: Trainer,
    planned: int,
    n_jobs: int | None,
    progress: Progress | None = None,
    store: Store | None = None,
) -> Iterator[Retrainer]:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    client = getattr(joblib.parallel.get_active_backend()[0], "client", None)
    with ExitStack() as stack:
        if client is not None:
            from genbound._retraining.cluster import on_every_worker

            trainer, n_jobs = stack.enter_context(on_every_worker(client, trainer)), -1
        yield Retrainer(trainer, planned, n_jobs, progress, store)


@dataclass(frozen=True, eq=False, repr=False)
class _Task:
    """One batch. It takes no arguments, since joblib would scatter them and a death lose them."""

    trainer: Trainer
    masks: Array
    start: int
    keep_parameters: bool
    config: dict[str, Any]

    @property
    def key(self) -> tuple[Array, int | None]:
        return self.masks, self.start if self.keep_parameters else None

    def __call__(self) -> tuple[int, Fits, _Warnings]:
        with sklearn.config_context(**self.config), one_thread(), _recorded_warnings() as caught:
            try:
                return self.start, self._within_memory(self.trainer.fit(self.masks)), caught
            except Exception as error:
                error.add_note(
                    f"This happened while genbound trained and scored the learner on "
                    f"{self.masks.shape[1]:,} of the rows. The run stops, because dropping a fit "
                    "would bias every number."
                )
                raise

    def _within_memory(self, fits: Fits) -> Fits:
        """Keep the parameters of the first models only; geometry needs no more."""
        if fits.parameters is None or not self.keep_parameters:
            return dataclasses.replace(fits, parameters=None)
        room = max(_MOST_PARAMETERS // fits.parameters.shape[1], _FEWEST_MODELS) - self.start
        return dataclasses.replace(fits, parameters=fits.parameters[: max(room, 0)].copy())


@contextmanager
def _recorded_warnings() -> Iterator[_Warnings]:
    caught: _Warnings = {}
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        yield caught
    for record in records:
        caught.setdefault((record.filename, record.lineno), (str(record.message), record.category))


@contextmanager
def warnings_once() -> Iterator[None]:
    with _recorded_warnings() as caught:
        yield
    for place, (message, category) in caught.items():
        warnings.warn_explicit(message, category, *place)


def one_thread() -> AbstractContextManager[Any]:
    """Threads change the order of sums and of ties, so every fit gets one, whatever n_jobs is."""
    limits: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limits


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> Any:
    # Finding the pools takes milliseconds, and only an import can add one.
    return ThreadpoolController()
