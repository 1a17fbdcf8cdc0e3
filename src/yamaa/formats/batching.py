"""Iterator utilities that process data in bounded memory."""

__lazy_modules__ = ["concurrent.futures"]

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import polars as pl

from yamaa.kernels.config import get_config, get_thread_count, make_thread_initializer

_SLICE_ROWS = 50_000


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """Like `map`, on a thread pool, for a `function` that releases the GIL. Reads one item ahead per thread."""
    iterator = iter(items)
    first_items = deque(islice(iterator, 2))
    thread_count = get_thread_count(pl.thread_pool_size()) if len(first_items) > 1 else 1
    items = chain((first_items.popleft() for _ in range(len(first_items))), iterator)
    if thread_count == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count, initializer=make_thread_initializer(thread_count)) as pool:
        futures: deque[Future[R]] = deque()
        for item in items:
            futures.append(pool.submit(function, item))
            if len(futures) > thread_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()


def prefetch[T](items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, computing the next item on a background thread while the caller uses the current one."""
    if get_config().max_threads:  # The caller may already use all of them.
        yield from items
        return
    iterator = iter(items)
    with ThreadPoolExecutor(1, initializer=make_thread_initializer()) as pool:
        future = pool.submit(list, islice(iterator, 1))
        while fetched := future.result():
            future = pool.submit(list, islice(iterator, 1))
            yield fetched.pop()


def rebatch_frames(frames: Iterable[pl.DataFrame], batch_size: int) -> Iterator[pl.DataFrame]:
    """Yield the rows of `frames` in frames of `batch_size` rows, or one empty frame if there are no rows."""
    buffered: list[pl.DataFrame] = []
    has_yielded = False
    for frame in frames:
        buffered.append(frame)
        if sum(map(len, buffered)) >= batch_size:
            combined = pl.concat(buffered)
            row_count = len(combined) - len(combined) % batch_size
            yield from combined.head(row_count).iter_slices(batch_size)
            buffered, has_yielded = [combined.slice(row_count)], True
    if buffered and (any(map(len, buffered)) or not has_yielded):
        yield pl.concat(buffered)


def slice_frames(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield slices of `frames` that are small enough to stay in the CPU cache during serialization."""
    for frame in frames:
        yield from frame.iter_slices(_SLICE_ROWS)
