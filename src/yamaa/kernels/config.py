"""The size thresholds at which execution changes its algorithm. No threshold affects a result."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from copy import replace

from msgspec import Struct

from yamaa.diagnostics import Condition, Diagnostic, Error


class ExecutionConfig(Struct, frozen=True):
    """Tests lower these values so that small inputs take the code paths of large ones."""

    min_dictionary_rows: int = 4096
    """The row count from which an operation runs on the dictionaries of its operands instead of their rows."""
    encoding_sample_rows: int = 4096
    """The number of leading rows that dictionary encoding samples for runs of equal values."""
    min_factorize_rows: int = 2000
    """The row count from which low-cardinality text is factorized."""
    min_parallel_rows: int = 50_000
    """The row count from which vectors are processed on several threads."""
    slice_rows: int = 65_536
    """The number of rows of one series that a thread processes at a time."""
    join_batch_pairs: int = 2_000_000
    """The number of candidate pairs that a range join materializes at a time."""
    min_sorted_search_rows: int = 1_000_000
    """The build-side row count above which binary searches run in sorted order, to avoid cache misses."""
    min_vectorized_sum_groups: int = 50_000
    """The group count from which a few passes over all groups are faster than one running sum per group."""
    max_retained_rows: int = 1_000_000
    """The number of driver records and SELF rows whose lookups a run keeps for its guards and warnings."""
    merge_batch_rows: int = 400_000
    """The number of rows that the merge of sorted partitions reads at a time."""
    partition_rows: int = 300_000
    """The target number of input records per partition."""
    min_partitioned_rows: int = 3_000_000
    """The record count of one input from which a run that does not fit in memory is partitioned."""
    max_threads: int | None = None
    """The number of threads that may work at a time. If None, each thread pool has at most 4."""


_DEFAULT_CONFIG = ExecutionConfig()
_ACTIVE_CONFIG = ContextVar("yamaa_execution_config", default=_DEFAULT_CONFIG)


def get_config() -> ExecutionConfig:
    return _ACTIVE_CONFIG.get()


@contextmanager
def use_config(config: ExecutionConfig) -> Iterator[None]:
    """Make `config` the active configuration of the current thread."""
    token = _ACTIVE_CONFIG.set(config)
    try:
        yield
    finally:
        _ACTIVE_CONFIG.reset(token)


_DEFAULT_MAX_THREADS = 4


def validate_thread_count(threads: object) -> None:
    if threads is not None and (type(threads) is not int or threads < 1):
        message = f"`threads` must be a positive integer, but is {threads!r}"
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message))


def limit_threads(threads: int | None) -> AbstractContextManager[None]:
    """Bound the threads of the work inside the context by `threads`. None keeps the current bound."""
    validate_thread_count(threads)
    return use_config(replace(get_config(), max_threads=threads or get_config().max_threads))


def get_thread_count(preferred_count: int) -> int:
    return min(preferred_count, get_config().max_threads or _DEFAULT_MAX_THREADS)


def make_thread_initializer(thread_count: int = 1) -> Callable[[], object]:
    """Return a thread pool `initializer` that activates the calling thread's configuration in each worker thread.

    The `thread_count` workers share the bound on threads, so that nested pools do not exceed it.
    """
    config = get_config()
    config = replace(config, max_threads=config.max_threads and config.max_threads // thread_count)
    return lambda: _ACTIVE_CONFIG.set(config)
