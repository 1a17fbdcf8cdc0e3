import random
import threading
import time

import pytest

from yamaa.kernels.config import get_config, limit_threads
from yamaa.runner.scheduling import Job, Scheduler, Task, TaskKind

TIMEOUT_SECONDS = 20


def run_jobs(jobs, thread_count=2, cancellation=None):
    Scheduler(jobs, thread_count, cancellation or threading.Event()).run_jobs()


def make_job(function, dependencies=(), cost=1, kind=TaskKind.SHARED):
    return Job(iter([Task(function, kind)]), dependencies, cost)


def test_independent_tasks_overlap_and_share_the_thread_bound():
    barrier, bounds = threading.Barrier(2), []

    def meet_other_task():
        barrier.wait(TIMEOUT_SECONDS)
        bounds.append(get_config().max_threads)

    with limit_threads(2):
        run_jobs([make_job(meet_other_task), make_job(meet_other_task)])
    assert bounds == [1, 1]


def test_a_chain_runs_on_the_calling_thread():
    threads = []
    run_jobs([make_job(lambda: threads.append(threading.current_thread()), range(index)) for index in range(3)])
    assert threads == [threading.current_thread()] * 3


def test_the_job_with_the_costliest_path_starts_first():
    started = []
    shapes = [((), 5), ((), 1), ((1,), 9), ((), 7)]
    jobs = [make_job(lambda i=i: started.append(i), *shape, TaskKind.EXCLUSIVE) for i, shape in enumerate(shapes)]
    run_jobs(jobs)
    assert started == [1, 2, 3, 0]


def test_a_dependent_job_does_not_wait_for_a_background_task():
    events = []
    background = make_job(lambda: events.append("background"), kind=TaskKind.BACKGROUND)
    run_jobs([background, make_job(lambda: events.append("dependent"), [0])])
    assert events == ["dependent", "background"]


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_keep_dependencies_exclusion_and_the_thread_count(seed):
    generator, caller, active, finished = random.Random(seed), threading.current_thread(), set(), set()

    def run_task(index, kind):
        active.add(index)
        time.sleep(0.0005)
        assert len(active) <= 3
        assert kind is TaskKind.SHARED or (active, threading.current_thread()) == ({index}, caller)
        active.remove(index)

    def iter_tasks(index, dependencies, kind):
        assert finished >= set(dependencies)
        yield Task(lambda: run_task(index, kind), kind)
        assert threading.current_thread() is caller
        finished.add(index)

    jobs = []
    for index in range(20):
        dependencies = generator.sample(range(index), min(index, generator.randrange(3)))
        kind = TaskKind.EXCLUSIVE if generator.random() < 0.2 else TaskKind.SHARED
        jobs.append(Job(iter_tasks(index, dependencies, kind), dependencies, generator.randrange(9)))
    run_jobs(jobs, 3)
    assert finished == set(range(20))


@pytest.mark.parametrize("exception", [ValueError, KeyboardInterrupt])
def test_an_exception_cancels_the_running_tasks_and_starts_no_other(exception):
    cancellation, events, threads = threading.Event(), [], threading.enumerate()

    def fail():
        raise exception

    jobs = [
        make_job(lambda: events.append(cancellation.wait(TIMEOUT_SECONDS)), cost=9),
        make_job(fail),
        make_job(lambda: events.append("dependent"), [1]),
    ]
    with pytest.raises(exception):
        run_jobs(jobs, cancellation=cancellation)
    assert events == [True]
    assert set(threading.enumerate()) <= set(threads)
