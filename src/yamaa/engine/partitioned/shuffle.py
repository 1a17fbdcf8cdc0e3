"""Hash-partitions the records of the inputs by subject."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from yamaa.compiler.plan.nodes import RECORD_NUMBER, LogicalPlan, NamedExpr
from yamaa.compiler.plan.partitioning import PartitioningScheme
from yamaa.diagnostics import Diagnostic, Error
from yamaa.engine.analysis.near_match import normalize_text
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import create_execution_context
from yamaa.engine.partitioned.spill import SpillBlock, SpillFile
from yamaa.engine.udf.code import FunctionCode
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.formats.batching import prefetch

BatchSource = Callable[[], Iterable[pl.DataFrame]]
"""Returns an input's records in order, as one or more tables."""


@dataclass(frozen=True)
class PartitionedJob:
    """The parameters that all tasks of a partitioned run share."""

    plan: LogicalPlan
    scheme: PartitioningScheme
    partition_count: int
    spill_directory: Path
    code: FunctionCode | None
    """The source of the plan's functions, so that every worker executes the code that the client hashed."""


class ShuffleResult(NamedTuple):
    partitions: list[dict[str, list[SpillBlock]]]
    """For each partition, the spilled records of each input."""
    record_counts: dict[str, int]
    """The record count of each input that was read successfully."""
    errors: list[Diagnostic]


def partition_inputs(job: PartitionedJob, sources: Mapping[str, BatchSource]) -> ShuffleResult:
    """Partition all inputs in one process, because Polars guarantees equal hashes only within a process."""
    result, spill = ShuffleResult([{} for _ in range(job.partition_count)], {}, []), SpillFile(job.spill_directory)
    for name, source in sources.items():
        key_steps, record_count = job.scheme.partition_keys.get(name), 0
        try:
            for table in prefetch(source()):
                numbers = pl.int_range(record_count + 1, (record_count := record_count + table.height) + 1, eager=True)
                numbered = table.with_columns(numbers.alias(RECORD_NUMBER))
                if key_steps:
                    subjects = _evaluate_partition_key(job.plan, name, numbered, key_steps)
                    blocks = [*map(spill.append, _split_by_hash(numbered, subjects, job.partition_count))]
                else:
                    blocks = [spill.append(numbered)] * job.partition_count
                for partition, block in zip(result.partitions, blocks, strict=True):
                    partition.setdefault(name, []).append(block)
            result.record_counts[name] = record_count
        except Error as error:
            result.errors.extend(error.errors)
    return result


def _evaluate_partition_key(plan: LogicalPlan, name: str, table: pl.DataFrame, key_steps: list[NamedExpr]) -> pl.Series:
    """Return each record's subject. Errors are ignored here: the partition that receives the record reports them."""
    context = EvaluationContext(
        Batch(table.height, {f"{name}.{column.name}": Vector(column) for column in table}),
        create_execution_context(plan),
    )
    context.add_columns(key_steps)
    subjects = context.batch.values[key_steps[-1].key].series
    # Near matches go to the same partition, so that it can warn about them.
    return normalize_text(subjects) if subjects.dtype == pl.String else subjects


def _split_by_hash(table: pl.DataFrame, subjects: pl.Series, partition_count: int) -> list[pl.DataFrame]:
    numbers = (subjects.hash() % partition_count).cast(pl.UInt16).to_numpy()
    ordered = table.rechunk()[pl.Series(np.argsort(numbers, kind="stable"), dtype=pl.UInt32)]
    return [
        ordered[start:end]
        for start, end in pairwise([0, *np.bincount(numbers, minlength=partition_count).cumsum().tolist()])
    ]
