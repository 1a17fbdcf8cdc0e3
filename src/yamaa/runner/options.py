"""The options that `run()` and `update()` share."""

from collections.abc import Iterable
from typing import Any, TypedDict

from yamaa.kernels.config import validate_thread_count
from yamaa.runner.allowed import parse_allowed_names
from yamaa.runner.partition_options import PartitionOptions
from yamaa.runner.timing import PhaseTimer, ProgressCallback


class RunOptions(TypedDict, total=False):
    coverage: bool
    """Count the rows that reach each template, branch, entry, handler and lookup."""
    parts: int | None
    """The number of partitions by subject. By default, only large inputs are partitioned."""
    client: Any
    """A Dask client whose workers execute the run."""
    threads: int | None
    """The most threads that yamaa runs at a time."""
    allow: str | Iterable[str]
    """The guards that only warn, in addition to those of `allow` fields and YAMAA_ALLOW."""
    progress: ProgressCallback | None
    """Called at the start and end of each phase."""


class RunSettings:
    """The validated options of one call, shared by all of its datasets."""

    def __init__(
        self,
        *,
        coverage: bool = False,
        parts: int | None = None,
        client: Any = None,
        threads: int | None = None,
        allow: str | Iterable[str] = (),
        progress: ProgressCallback | None = None,
    ) -> None:
        validate_thread_count(threads)
        self.coverage = coverage
        self.allowed = parse_allowed_names(allow, "`allow`")
        self.partition_options = PartitionOptions(parts, client, threads)
        self.timer = PhaseTimer(progress)
