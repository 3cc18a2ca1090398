"""Running fits on a Dask cluster, with the data sent to each worker once."""

import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import WorkerPlugin, as_completed
from threadpoolctl import threadpool_limits

from genbound._retraining.fits import Fits, Trainer
from genbound._types import Array

_RESIDENT: dict[str, Trainer] = {}


class _Residence(WorkerPlugin):
    """The scheduler hands a plugin to every worker, even one that joins later.

    Scattered data would be lost with the worker that holds it.
    """

    def __init__(self, name: str, trainer: Trainer) -> None:
        self.name, self._pickled = name, cloudpickle.dumps(trainer)

    def setup(self, worker: Any) -> None:
        _RESIDENT[self.name] = pickle.loads(self._pickled)
        # Held throughout, since a worker's threads would undo each other's limits.
        self._limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        if _RESIDENT.pop(self.name, None) is not None:
            self._limits.restore_original_limits()


@dataclass(frozen=True)
class _Resident:
    name: str
    batch_size: int
    revision: int

    def fit(self, masks: Array, with_chances: bool = False) -> Fits:
        return _RESIDENT[self.name].fit(masks, with_chances)


def on_cluster(client: Any, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    client.wait_for_workers(1, timeout=60)
    waiting = as_completed([client.submit(call, key=f"fit-{uuid.uuid4().hex}") for call in calls])
    try:
        yield from (future.result() for future in waiting)
    finally:
        if client.status == "running":
            client.cancel(list(waiting.futures))


@contextmanager
def on_every_worker(client: Any, trainer: Trainer) -> Iterator[Trainer]:
    name = f"genbound-{uuid.uuid4().hex}"
    client.register_plugin(_Residence(name, trainer), name=name)
    try:
        yield _Resident(name, trainer.batch_size, trainer.revision)
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(name)
