"""Decides whether a run is partitioned, and into how many partitions."""

__lazy_modules__ = [
    "polars",
    "yamaa.compiler.passes.partitioning",
    "yamaa.compiler.plan.nodes",
    "yamaa.engine.partitioned.memory",
    "yamaa.engine.partitioned.run",
    "yamaa.engine.partitioned.workers",
    "yamaa.engine.udf.code",
]

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import Struct

from yamaa.compiler.passes.partitioning import choose_partitioning, plan_single_partition
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.engine.partitioned.memory import fits_in_memory
from yamaa.engine.partitioned.run import PartitionedRun
from yamaa.engine.partitioned.workers import DaskWorkerPool, WorkerPool
from yamaa.engine.udf.code import FunctionCode
from yamaa.kernels.config import get_config
from yamaa.system.hashing import hash_file

MAX_PARTITIONS = 1000


class PartitionOptions(Struct, frozen=True, dict=True):
    parts: int | None = 1
    """If None, the size of the inputs decides."""
    client: Any = None
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.parts is not None and not (isinstance(self.parts, int) and 1 <= self.parts <= MAX_PARTITIONS):
            message = f"`parts` must be an integer from 1 to {MAX_PARTITIONS}, but is {self.parts!r}"
            raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message))

    @cached_property
    def workers(self) -> WorkerPool:
        return WorkerPool() if self.client is None else DaskWorkerPool(self.client)

    def hash_file(self, path: Path) -> str | None:
        """On a cluster, a worker computes the hash, so that no data pass through the client."""
        return hash_file(path) if self.client is None else self.workers.run_task(hash_file, path)

    def create_partitioned_run(
        self, plan: LogicalPlan, record_counts: Mapping[str, int], code: FunctionCode | None, warnings: list[Diagnostic]
    ) -> PartitionedRun | None:
        """Return None for an unpartitioned run in this process. Add to `warnings` any step that needs all rows."""
        is_local, config = self.client is None, get_config()
        if is_local and (self.parts == 1 or (self.parts is None and _fits_unpartitioned(plan, record_counts))):
            return None
        if code and code.runs_in_r:
            message = f"{plan.name} is built whole in this process, because R cannot be called from another thread"
            warnings.append(Diagnostic(Condition.NEEDS_ALL_ROWS, message, plan.loaded.spec.location).as_warning())
            return None
        choose_partitioning(plan)
        scheme = plan.partitioning
        assert scheme, "a plan with errors is never run"
        if isinstance(scheme, Diagnostic):
            warnings.append(scheme.as_warning())
            return None if is_local else PartitionedRun(plan, plan_single_partition(plan), 1, self.workers, code)
        for name, join in scheme.broadcast_inputs.items():
            if record_counts.get(name, 0) >= config.min_partitioned_rows:
                message = f"{name} is copied to every partition, because this does not match it on {scheme.subject}"
                warnings.append(Diagnostic(Condition.NEEDS_ALL_ROWS, message, join.location).as_warning())
        # Every partition processes the broadcast inputs again, so it gets at least as many records of its own.
        broadcast_count = sum(count for name, count in record_counts.items() if name not in scheme.partition_keys)
        partitioned_count = sum(record_counts[name] for name in scheme.partition_keys)
        parts = self.parts or min(MAX_PARTITIONS, partitioned_count // max(config.partition_rows, broadcast_count) + 1)
        return None if is_local and parts == 1 else PartitionedRun(plan, scheme, parts, self.workers, code)


def _fits_unpartitioned(plan: LogicalPlan, record_counts: Mapping[str, int]) -> bool:
    return max(record_counts.values()) < get_config().min_partitioned_rows or fits_in_memory(plan, record_counts)


def estimate_record_count(path: Path) -> int:
    """Estimate from the file's size and a sample, without reading all of it."""
    try:
        size, suffix = path.stat().st_size, path.suffix.lower()
        if suffix in (".csv", ".ndjson") and size > 1 << 20:
            with path.open("rb") as file:
                file.seek(size // 2)
                return size * max(map(file.read(1 << 16).count, b"\n\r")) >> 16
    except OSError:
        return 0
    if suffix == ".parquet":
        try:
            return int(pl.scan_parquet(path, glob=False).select(pl.len()).collect(engine="in-memory").item())
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:  # The reader reports it.
            return 0
    return size // (10 if suffix == ".gz" else 100)
