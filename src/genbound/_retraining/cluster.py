"""Sending a job's data to each Dask worker once."""

import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
import joblib
from distributed import WorkerPlugin
from joblib._dask import DaskDistributedBackend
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

    def fit(self, masks: Array) -> Fits:
        return _RESIDENT[self.name].fit(masks)


class _AlwaysRemote(DaskDistributedBackend):
    """joblib would train on this machine whenever the cluster is down to one thread."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, int(super().effective_n_jobs(n_jobs)))


@contextmanager
def on_every_worker(client: Any, trainer: Trainer) -> Iterator[Trainer]:
    name = f"genbound-{uuid.uuid4().hex}"
    client.register_plugin(_Residence(name, trainer), name=name)
    try:
        with joblib.parallel_config(
            backend=_AlwaysRemote(client=client, wait_for_workers_timeout=60)
        ):
            yield _Resident(name, trainer.batch_size, trainer.revision)
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(name)
