"""Runs the tasks of independent jobs on a thread pool.

A job is an iterator of tasks. It is advanced only on the calling thread, so only the tasks themselves run concurrently.
"""

__lazy_modules__ = ["concurrent.futures"]

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from enum import Enum, auto
from functools import cached_property
from threading import Event
from typing import Any

from msgspec import Struct

from yamaa.kernels.config import make_thread_initializer

_POLL_INTERVAL_SECONDS = 0.1
"""On Windows, Ctrl+C does not interrupt a wait without a timeout."""


class ThreadSafeCallback(Struct):
    """Marks a `progress` callback that accepts the interleaved events of several datasets, on any thread."""

    callback: Callable[[dict[str, Any]], object]

    def __call__(self, event: dict[str, Any]) -> object:
        return self.callback(event)


class TaskKind(Enum):
    SHARED = auto()
    """It may run on any thread, beside other tasks."""
    EXCLUSIVE = auto()
    """It runs on the calling thread, while no other task does."""
    BACKGROUND = auto()
    """A job's last task, for which no other job waits. It runs when a thread would otherwise be idle."""


class Task(Struct, frozen=True):
    function: Callable[[], object]
    kind: TaskKind = TaskKind.SHARED


class Job(Struct, frozen=True):
    tasks: Iterator[Task]
    dependencies: Collection[int]
    """The indices of the earlier jobs that must finish before it starts."""
    cost: int
    """An estimate of its duration, in any unit."""


class Scheduler:
    """Starts the job with the costliest path of dependents first."""

    def __init__(self, jobs: Sequence[Job], thread_count: int, cancellation: Event) -> None:
        """`cancellation` is set after an exception or an interrupt, to ask the running tasks to stop."""
        self._jobs, self._thread_count, self._cancellation = jobs, thread_count, cancellation
        self._dependents: list[list[int]] = [[] for _ in jobs]
        self._path_costs = [0] * len(jobs)
        for index, job in reversed(list(enumerate(jobs))):
            self._path_costs[index] = job.cost + max((self._path_costs[i] for i in self._dependents[index]), default=0)
            for dependency in job.dependencies:
                self._dependents[dependency].append(index)
        self._blocker_counts = [len(job.dependencies) for job in jobs]
        self._ready: list[tuple[int, int]] = []
        self._background: list[Task] = []
        self._running: dict[Future[object], int | None] = {}
        """The index of each running task's job, or None for a background task."""
        self._cleanup = ExitStack()

    def run_jobs(self) -> None:
        """Return when every job has finished. No thread outlives the call, even if it raises."""
        for index, job in enumerate(self._jobs):
            if not job.dependencies:
                self._mark_ready(index)
        with self._cleanup:
            try:
                while self._ready or self._background or self._running:
                    self._run_next_step()
            except BaseException:
                self._cancellation.set()
                raise

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        initializer = make_thread_initializer(self._thread_count)
        return self._cleanup.enter_context(ThreadPoolExecutor(self._thread_count, initializer=initializer))

    def _run_next_step(self) -> None:
        if len(self._running) == self._thread_count or not (self._ready or self._background):
            self._collect_finished_tasks(_POLL_INTERVAL_SECONDS)
        elif self._ready:
            self._advance_job(heapq.heappop(self._ready)[1])
            self._collect_finished_tasks(0)
        else:
            self._start_task(self._background.pop(0), None)

    def _advance_job(self, index: int) -> None:
        task = next(self._jobs[index].tasks, None)
        if task and task.kind is not TaskKind.BACKGROUND:
            self._start_task(task, index)
            return
        self._background += [task] if task else []
        for dependent in self._dependents[index]:
            self._blocker_counts[dependent] -= 1
            if not self._blocker_counts[dependent]:
                self._mark_ready(dependent)

    def _start_task(self, task: Task, index: int | None) -> None:
        """A task that has nothing to overlap with runs on the calling thread, where it may use all threads itself."""
        can_overlap = self._ready or self._running or (index is None and self._background)
        if can_overlap and task.kind is not TaskKind.EXCLUSIVE:
            self._running[self._pool.submit(task.function)] = index
            return
        while self._running:
            self._collect_finished_tasks(_POLL_INTERVAL_SECONDS)
        task.function()
        if index is not None:
            self._mark_ready(index)

    def _collect_finished_tasks(self, timeout: float) -> None:
        for future in wait(self._running, timeout, FIRST_COMPLETED).done if self._running else ():
            future.result()
            if (index := self._running.pop(future)) is not None:
                self._mark_ready(index)

    def _mark_ready(self, index: int) -> None:
        heapq.heappush(self._ready, (-self._path_costs[index], index))
