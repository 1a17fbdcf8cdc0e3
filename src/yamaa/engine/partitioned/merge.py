"""Merges the sorted outputs of the partitions in bounded memory."""

from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from yamaa import formats
from yamaa.compiler.plan.nodes import ColumnRef, LogicalPlan
from yamaa.diagnostics import dump_compact_json
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import Executor
from yamaa.engine.partitioned.samples import SEQUENCE_KEY
from yamaa.engine.partitioned.shuffle import PartitionedJob
from yamaa.engine.partitioned.spill import SpillBlock, SpillFile, read_blocks
from yamaa.engine.partitioned.workers import WorkerPool
from yamaa.engine.report import ReportRow, make_report_rows, summarize_values
from yamaa.engine.row_order import get_sequence_numbers
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.vector import Vector
from yamaa.formats.batching import prefetch
from yamaa.kernels.config import get_config
from yamaa.kernels.series import make_row_index


class SortedRun(NamedTuple):
    """One partition's sorted output on disk, with its sort keys."""

    blocks: list[SpillBlock]
    first_keys: SpillBlock
    """The sort keys of the first row of each block."""
    empty: pl.DataFrame
    height: int
    null_counts: dict[str, int]


def make_keyed_output(executor: Executor) -> pl.DataFrame:
    assert executor.rows and executor.output is not None
    plan, context = executor.plan, EvaluationContext(executor.rows, executor.execution.with_new_log())
    terms = zip(_get_sort_keys(plan), plan.order_by, strict=False)
    keys = [
        context.evaluate(term.variable).take(executor.order).series.alias(name)
        for name, term in terms
        if name not in plan.output
    ]
    sequence = get_sequence_numbers(executor.rows, plan)[0] if executor.rows.height else pl.Series(dtype=pl.Int64)
    return executor.output.with_columns(
        *keys, (sequence if executor.order is None else sequence.gather(executor.order)).alias(SEQUENCE_KEY)
    )


def spill_sorted_run(table: pl.DataFrame, job: PartitionedJob, spill: SpillFile) -> SortedRun:
    size, output = _get_block_rows(job.partition_count), table[job.plan.output]
    first_keys = spill.append(table[[*dict.fromkeys(_get_sort_keys(job.plan))]].gather_every(size))
    null_counts = {column.name: column.null_count() for column in output}
    return SortedRun(
        [*map(spill.append, table.iter_slices(size))],
        first_keys,
        output.clear(),
        table.height,
        null_counts,
    )


@dataclass(frozen=True)
class MergedOutput:
    """The output of a partitioned run, which stays on disk until it is read."""

    runs: list[SortedRun]
    keys: list[str]
    descending: list[bool]
    nulls_last: list[bool]

    @classmethod
    def from_runs(cls, runs: list[SortedRun], plan: LogicalPlan) -> MergedOutput:
        descending = [term.direction == "desc" for term in plan.order_by]
        return cls(runs, _get_sort_keys(plan), descending, [term.nulls_last for term in plan.order_by])

    @property
    def height(self) -> int:
        return sum(run.height for run in self.runs)

    @property
    def empty(self) -> pl.DataFrame:
        return self.runs[0].empty

    def iter_batches(self) -> Iterator[pl.DataFrame]:
        """Read the blocks in the order of their first rows, and yield the rows that sort before the next block."""
        first_keys = pl.concat(read_blocks(run.first_keys for run in self.runs), rechunk=True)
        order = self._sort_rows(first_keys)
        blocks, first_keys = [block for run in self.runs for block in run.blocks], first_keys[order]
        step = max(1, get_config().merge_batch_rows // _get_block_rows(len(self.runs)))

        yield self.empty
        pending: list[pl.DataFrame] = []
        starts = range(0, len(blocks), step)
        block_groups = prefetch(
            [*read_blocks(blocks[number] for number in order[start : start + step])] for start in starts
        )
        for start, tables in zip(starts, block_groups, strict=True):
            table, limit = pl.concat([*pending, *tables], rechunk=True), first_keys[start + step : start + step + 1]
            ranked = self._sort_rows(pl.concat([table[first_keys.columns], limit], rechunk=True))
            ready_count = ranked.index_of(table.height) if limit.height else table.height
            assert ready_count is not None
            yield table[self.empty.columns][ranked[:ready_count]]
            pending = [table[ranked[ready_count + 1 :]]]

    def to_data_frame(self) -> pl.DataFrame:
        return pl.concat(self.iter_batches(), rechunk=True)

    def make_report_rows(
        self,
        workers: WorkerPool,
        executor: Executor,
        inputs: Mapping[str, tuple[int, ReportRow]],
        condition: str | None,
    ) -> list[ReportRow]:
        """Return the report of `executor`, which holds no rows, with the statistics of this output."""
        columns = {column.name: Vector(column) for column in self.empty}
        summaries = workers.run_task(MergedOutput.summarize_columns, self)
        for row in (report := make_report_rows(replace(executor, columns=columns), inputs, condition)):
            if row["KIND"] == "run":
                row["COUNT"] = self.height
            elif row["KIND"] == "column":
                row["COUNT"], row["TOTAL"] = sum(run.null_counts[row["NAME"]] for run in self.runs), self.height
                row["DETAILS"] = dump_compact_json(summaries[row["NAME"]])
        return report

    def summarize_columns(self) -> dict[str, ReportRow]:
        """Return the report's details of each column. Only one column's distinct values are in memory at a time."""
        summaries = {}
        for column in self.empty:
            distinct = [column]
            for run in self.runs:
                distinct.append(pl.concat([column, *(b.read([column.name]).to_series() for b in run.blocks)]).unique())
            summaries[column.name] = summarize_values(pl.concat(distinct).unique())
        return summaries

    def write(self, dataset: formats.OutputDataset, path: Path) -> None:
        formats.write_batches(dataset, prefetch(self.iter_batches()), path)

    def _sort_rows(self, table: pl.DataFrame) -> pl.Series:
        terms = zip(self.keys, self.descending, self.nulls_last, strict=False)
        ids = [
            GroupIds.from_vector(Vector(table[name]), descending=descending, nulls_last=nulls_last)
            for name, descending, nulls_last in terms
        ]
        sequence = table[SEQUENCE_KEY] - (table[SEQUENCE_KEY].min() or 0)
        order = GroupIds.combine([*ids, GroupIds(sequence, int(str(sequence.max() or 0)) + 1)], table.height).arg_sort()
        return make_row_index(table.height) if order is None else order


def _get_sort_keys(plan: LogicalPlan) -> list[str]:
    """Return the column names of the sort keys. A key that is an output column keeps its name."""
    values = [term.variable for term in plan.order_by]
    names = [value.name if isinstance(value, ColumnRef) and value.name in plan.output else "" for value in values]
    return [*(name or f"#order {number}" for number, name in enumerate(names)), SEQUENCE_KEY]


def _get_block_rows(run_count: int) -> int:
    """Size the blocks so that one of each run fits in a merge batch."""
    return max(get_config().merge_batch_rows // min(run_count, 400), 1)
