"""Runs the tasks of a partitioned run in this process or on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.kernels.config import get_config, get_thread_count, make_thread_initializer, use_config
from yamaa.system.hashing import get_engine_hash


class WorkerPool:
    """Runs two tasks at a time on threads of this process."""

    is_remote = False

    def map_tasks[R](
        self, function: Callable[..., R], shared: object, arguments: Sequence[tuple[Any, ...]]
    ) -> Iterator[R]:
        """Yield `function(shared, *task_arguments)` for each item of `arguments`, in order."""
        thread_count = get_thread_count(2)
        pool = ThreadPoolExecutor(thread_count, initializer=make_thread_initializer(thread_count))
        try:
            yield from pool.map(lambda task_arguments: function(shared, *task_arguments), arguments)
        finally:
            pool.shutdown(cancel_futures=True)

    def run_task[R](self, function: Callable[..., R], first: object, *others: object) -> R:
        return function(first, *others)


class DaskWorkerPool(WorkerPool):
    """Tasks exchange the locations of spilled tables, never the tables. Dask retries a task whose worker dies."""

    is_remote = True

    def __init__(self, client: Any) -> None:
        self.client = client

    def map_tasks[R](
        self, function: Callable[..., R], shared: object, arguments: Sequence[tuple[Any, ...]]
    ) -> Iterator[R]:
        # The arguments are pickled because Dask unpacks tuples and calls any callable in them.
        with _report_cluster_errors():
            common = self.client.submit(
                bytes, pickle.dumps((function, shared, get_config(), get_engine_hash())), pure=False
            )
            futures = [
                self.client.submit(_run_pickled_task, common, pickle.dumps(task_arguments), pure=False)
                for task_arguments in arguments
            ]
        for future in futures:
            with _report_cluster_errors():
                result = pickle.loads(future.result())
            if isinstance(result, Error | OSError):
                raise result
            yield result

    def run_task[R](self, function: Callable[..., R], first: object, *others: object) -> R:
        return next(self.map_tasks(function, first, [others]))


@contextmanager
def connect_to_scheduler(address: str) -> Iterator[Any]:
    """Yield a Dask client that is connected to the scheduler at `address`."""
    try:
        distributed = import_module("distributed")  # An optional dependency.
    except ImportError:
        hint = "Install it with: pip install distributed"
        raise Error(Diagnostic(Condition.CLUSTER_FAILED, "a run on a cluster requires Dask", None, hint)) from None
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "Pass the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        raise Error(
            Diagnostic(Condition.CLUSTER_FAILED, f"cannot connect to a scheduler at {address}: {error}", None, hint)
        ) from None
    with client:
        yield client


def _run_pickled_task(common: bytes, arguments: bytes) -> bytes:
    function, shared, config, engine_hash = pickle.loads(common)
    if engine_hash != get_engine_hash():
        message = "a worker runs another revision of yamaa or Polars than this process"
        hint = "Install the same revisions on every worker, and restart the workers."
        return pickle.dumps(Error(Diagnostic(Condition.CLUSTER_FAILED, message, None, hint)))
    try:
        with use_config(config):
            return pickle.dumps(function(shared, *pickle.loads(arguments)))
    except (Error, OSError) as error:
        return pickle.dumps(error)


@contextmanager
def _report_cluster_errors() -> Iterator[None]:
    distributed = import_module("distributed")
    dask_errors = distributed.KilledWorker, distributed.client.ClosedClientError
    try:
        yield
    except (*dask_errors, CancelledError, ImportError, OSError) as error:
        hint = (
            "Keep the client open until the run is saved, and make sure that each worker has yamaa and 2 GB of memory."
        )
        raise Error(
            Diagnostic(Condition.CLUSTER_FAILED, f"a task failed on the cluster: {error}", None, hint)
        ) from error
