"""Running fits on one core or many, with the same result."""

import dataclasses
import functools
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from genbound._retraining.fits import Fits, Trainer, concatenate
from genbound._retraining.store import Store
from genbound._types import Array, Progress

_MOST_PARAMETERS = 2**25
_FEWEST_MODELS = 4
_Item = TypeVar("_Item")
# The global generators and the warning filters belong to the process, so its threads take turns.
TURN = threading.RLock()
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
        complete: bool,
    ) -> None:
        self.n_fits = 0
        self.n_one_class = 0
        self.is_repeatable = True  # until some mask gives two different fits
        self.finished: list[tuple[Array, Fits]] = []  # the batches of the latest run, as they end
        self.lacks_chances = False  # because an earlier release stored its fits without them
        self._trainer = trainer
        self._planned = planned
        self._n_jobs = n_jobs
        self._progress = progress
        self._store = store
        self._has_repeated = False
        self._warned: set[tuple[str, int]] = set()
        # A complete table is small, so two of its fits can agree by luck.
        self._repeats = min(max(planned // (4 if complete else 50), 2), 8)
        to_check = 64 if store and store.in_doubt else self._repeats
        self._stored_to_check = -(-to_check // trainer.batch_size)

    def run(
        self, masks: Array, *, keep_parameters: bool = False, with_chances: bool = False
    ) -> Fits:
        tasks = [
            dataclasses.replace(task, with_chances=with_chances)
            for task in self._tasks(masks, keep_parameters)
        ]
        done = self._stored(tasks)
        self.finished = [(task.masks, fits) for task, fits in done.items()]
        for fits in done.values():
            self._count(fits)
        for task, fits in self._execute([task for task in tasks if task not in done]):
            done[task] = fits
            self.finished.append((task.masks, fits))
            if self._store:
                self._store.save(fits, *task.key)
            self._count(fits)
        self.finished = []
        return concatenate([done[task] for task in tasks])

    def check_repeatable(self, masks: Array, fits: Fits) -> None:
        """Train some of these masks a second time. A batched path has met real fits already."""
        if self._trainer.batch_size > 1 or self._has_repeated:
            return
        again = _spread(np.flatnonzero(~fits.one_class).tolist(), self._repeats)
        earlier = dataclasses.replace(fits, parameters=None)
        for task, found in self._execute(self._tasks(masks[again], False)):
            self.is_repeatable &= found.matches(earlier.take([again[task.start]]))

    def _tasks(self, masks: Array, keep_parameters: bool) -> list["_Task"]:
        size, config = self._trainer.batch_size, sklearn.get_config()
        return [
            _Task(self._trainer, masks[start : start + size], start, keep_parameters, config)
            for start in range(0, len(masks), size)
        ]

    def _stored(self, tasks: list["_Task"]) -> dict["_Task", Fits]:
        """No fingerprint sees all that a learner reads, so some stored fits are trained again."""
        if self._store is None:
            return {}
        stored = {task: fits for task in tasks if (fits := self._store.load(*task.key))}
        trained = [task for task, fits in stored.items() if not fits.one_class.all()]
        checked = _spread(trained, self._stored_to_check)
        self._stored_to_check -= len(checked)
        self._has_repeated |= len(checked) > 1
        now = dict(self._execute(checked))
        self.lacks_chances |= any(
            now[task].chances is not None and stored[task].chances is None for task in checked
        )
        if not all(now[task].matches(stored[task]) for task in checked):
            if all([fits.matches(now[task]) for task, fits in self._execute(checked[:4] * 2)]):  # noqa: C419 - the pool must finish
                raise ValueError(
                    f"The store {self._store} was made with another learner or loss: a stored mask "
                    "gives other losses now. Something that they read has changed, such as a "
                    "setting, a file or a library. The store is left as it was. Undo the change, "
                    "or choose a new folder."
                )
            self.is_repeatable = False
        return stored

    def _execute(self, tasks: list["_Task"]) -> Iterator[tuple["_Task", Fits]]:
        by_start = {task.start: task for task in tasks}
        for start, fits, caught in in_parallel(tasks, self._n_jobs):
            self._warn_once(caught)
            yield by_start[start], fits

    def _count(self, fits: Fits) -> None:
        self.n_fits += len(fits.losses)
        self.n_one_class += int(fits.one_class.sum())
        if self._progress:
            self._progress(self.n_fits, max(self._planned, self.n_fits))

    def _warn_once(self, caught: _Warnings) -> None:
        _warn({place: caught[place] for place in caught if place not in self._warned})
        self._warned |= caught.keys()


def _spread(items: list[_Item], count: int) -> list[_Item]:
    """At most that many, from all over the list."""
    count = min(count, len(items))
    return [items[(2 * number + 1) * len(items) // (2 * count)] for number in range(count)]


def in_parallel(calls: Sequence[Callable[[], _Item]], n_jobs: int | None) -> Iterator[_Item]:
    """Their values as they come, so that a slow fit does not keep finished ones from the disk."""
    if not calls:
        return
    backend = joblib.parallel.get_active_backend()[0]
    waiting = [joblib.delayed(call)() for call in calls]
    if (client := getattr(backend, "client", None)) is not None:
        from genbound._retraining.cluster import on_cluster

        yield from on_cluster(client, calls)
    elif getattr(backend, "uses_threads", False):  # they would only take turns
        yield from (call() for call in calls)
    elif backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator_unordered", mmap_mode="c")(waiting)
    else:
        with joblib.Parallel(n_jobs, mmap_mode="c") as parallel:
            size = 8 * joblib.effective_n_jobs(n_jobs)
            for start in range(0, len(waiting), size):
                yield from parallel(waiting[start : start + size])


def each_apart(
    calls: Sequence[Callable[[], _Item]], n_jobs: int | None, progress: Progress | None
) -> list[_Item]:
    """Their values in order. Each runs as a fit does, on one thread."""
    values, config = {}, sklearn.get_config()
    numbered = [functools.partial(_apart, place, call, config) for place, call in enumerate(calls)]
    for place, value, caught in in_parallel(numbered, n_jobs):
        values[place] = value
        _warn(caught)
        if progress:
            progress(len(values), len(calls))
    return [values[place] for place in range(len(calls))]


def _apart(
    place: int, call: Callable[[], _Item], config: dict[str, Any]
) -> tuple[int, _Item, _Warnings]:
    with TURN, sklearn.config_context(**config), one_thread(), _recorded_warnings() as caught:
        return place, call(), caught


def _warn(caught: _Warnings) -> None:
    for place, (message, category) in caught.items():
        warnings.warn_explicit(message, category, *place)


def check_jobs(n_jobs: object) -> None:
    if n_jobs is not None and (
        isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0
    ):
        raise ValueError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")


@contextmanager
def retraining(
    trainer: Trainer,
    planned: int,
    n_jobs: int | None,
    progress: Progress | None = None,
    store: Store | None = None,
    complete: bool = False,
) -> Iterator[Retrainer]:
    check_jobs(n_jobs)
    client = getattr(joblib.parallel.get_active_backend()[0], "client", None)
    with ExitStack() as stack:
        if client is not None:
            from genbound._retraining.cluster import on_every_worker

            trainer = stack.enter_context(on_every_worker(client, trainer))
        yield Retrainer(trainer, planned, n_jobs, progress, store, complete)


@dataclass(frozen=True, eq=False, repr=False)
class _Task:
    """One batch, with all that a worker needs."""

    trainer: Trainer
    masks: Array
    start: int
    keep_parameters: bool
    config: dict[str, Any]
    with_chances: bool = False

    @property
    def key(self) -> tuple[Array, int | None, int]:
        return self.masks, self.start if self.keep_parameters else None, self.trainer.revision

    def __call__(self) -> tuple[int, Fits, _Warnings]:
        try:
            return _apart(
                self.start,
                lambda: self._within_memory(self.trainer.fit(self.masks, self.with_chances)),
                self.config,
            )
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
    _warn(caught)


def one_thread() -> AbstractContextManager[Any]:
    """Threads change the order of sums and of ties, so every fit gets one, whatever n_jobs is."""
    limits: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limits


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> Any:
    # Finding the pools takes milliseconds, and only an import can add one.
    return ThreadpoolController()
