"""Executes one partition with the ordinary executor, and spills what the merge needs."""

from collections.abc import Mapping
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.checks import Check
from yamaa.compiler.passes.partitioning import is_collective
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.findings import FindingKey
from yamaa.engine.analysis.guard_findings import find_guard_findings
from yamaa.engine.analysis.warnings import find_non_empty_columns, find_row_warnings
from yamaa.engine.context import EvaluationContext, ExecutionAborted, ExecutionContext, ExecutionListener, Stage
from yamaa.engine.executor import Executor
from yamaa.engine.log import CheckResult, ExecutedCheck, RowError
from yamaa.engine.partitioned.merge import SortedRun, make_keyed_output, spill_sorted_run
from yamaa.engine.partitioned.samples import SpilledRows
from yamaa.engine.partitioned.shuffle import PartitionedJob
from yamaa.engine.partitioned.spill import SpillBlock, SpillFile, read_blocks
from yamaa.engine.pipeline import materialize_relation
from yamaa.engine.row_order import get_sequence_numbers
from yamaa.engine.udf_loader import load_udfs
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_row_index

NO_ROWS = pl.Series(dtype=pl.UInt32)


class StageSnapshot(NamedTuple):
    """A partition's counts at the end of a stage. All partitions have the same stages."""

    handler_counts: dict[tuple[int, str], int]
    """By node index and handler name."""
    template_count: int


class SpilledError(NamedTuple):
    """An error whose rows are in `sample`."""

    error: RowError
    sample: SpilledRows


class SpilledCheck(NamedTuple):
    """An executed check. `sample` has its failing rows or, for a collective check, its operands."""

    stage: int
    check_index: int
    condition: Condition
    column: str
    result: CheckResult
    sample: SpilledRows
    has_failed: bool
    """An empty `sample` does not imply success, because `row_count` can fail on no rows."""


@dataclass
class PartitionResult:
    """Refers to nodes by index, because each process has its own copy of the plan."""

    stages: list[StageSnapshot] = field(default_factory=list)
    errors: list[SpilledError] = field(default_factory=list)
    checks: list[SpilledCheck] = field(default_factory=list)
    template_sizes: list[tuple[int, int]] = field(default_factory=list)
    """For each template, the record count of its driver and its row count."""
    evaluated_stages: dict[int, int] = field(default_factory=dict)
    """For each lazy relation that a selected row read, the first stage at which one did."""
    output: SortedRun | None = None
    warnings: dict[FindingKey, SpilledError] = field(default_factory=dict)
    guard_findings: dict[FindingKey, SpilledError] = field(default_factory=dict)
    non_null_columns: set[str] = field(default_factory=set)


def execute_partition(
    job: PartitionedJob, blocks: Mapping[str, list[SpillBlock]], required_stages: Mapping[int, int]
) -> PartitionResult:
    """`required_stages` gives, for each lazy relation that another partition evaluated, the stage at which it did."""
    inputs = {name: pl.concat(read_blocks(input_blocks), rechunk=True) for name, input_blocks in blocks.items()}
    recorder = _PartitionRecorder(job, required_stages)
    executor = Executor(job.plan, [recorder], deferred_checks=job.scheme.global_checks)
    executor.execution.functions = load_udfs(job.plan, job.code)
    with suppress(ExecutionAborted):
        executor.run(inputs)
    result, spill = recorder.spill_results(executor), recorder.spill
    output = None if executor.columns is None else make_keyed_output(executor)
    del executor, recorder, inputs  # Free the batches before the output is compressed.
    if output is not None:
        result.output = spill_sorted_run(output, job, spill)
    return result


def extract_check_operands(check: Check) -> tuple[Check, dict[str, Expr]]:
    """Return a copy of a collective `check` that reads stored columns, and the expression of each such column."""
    operands: dict[str, Expr] = {}

    def store_operand(value: Expr, name: str) -> Expr:
        operands[name] = value
        return nodes.ColumnRef(name=name, dtype=value.dtype, location=value.location)

    key_lists = {
        name: [store_operand(value, format_expression(value)) for value in values]
        for name in ("columns", "group_by")
        if (values := getattr(check, name, None))
    }
    predicates = {
        name: store_operand(value, f"#{name}") for name in ("when", "filter") if (value := getattr(check, name, None))
    }
    return check.replace(**key_lists, **predicates), operands


class _PartitionRecorder(ExecutionListener):
    """Records the stages and checks of one partition, and keeps its lazy relations in step with the others."""

    def __init__(self, job: PartitionedJob, required_stages: Mapping[int, int]) -> None:
        self.plan, self.scheme, self.required_stages = job.plan, job.scheme, required_stages
        self.result, self.spill = PartitionResult(), SpillFile(job.spill_directory)
        self.lazy_indices = {relation: index for index, relation in enumerate(self.scheme.lazy_relations)}
        self.checks: list[tuple[int, ExecutedCheck, dict[str, Vector]]] = []
        """Each executed check, with its stage and, if it must run again on all partitions, its operands."""

    def on_relation(self, relation: nodes.Relation, context: EvaluationContext) -> None:
        if relation in self.lazy_indices and (context.selection_mask is None or context.selection_mask.any()):
            self.result.evaluated_stages.setdefault(self.lazy_indices[relation], len(self.result.stages))

    def on_stage_end(self, stage: Stage, execution: ExecutionContext) -> None:
        for index, required_stage in self.required_stages.items():
            if required_stage == len(self.result.stages) and index not in self.result.evaluated_stages:
                materialize_relation(self.scheme.lazy_relations[index], execution)
        log, node_order = execution.log, self.scheme.node_order
        counts = {(node_order[node], handler): count for (node, handler), count in log.handler_counts.items()}
        self.result.stages.append(StageSnapshot(counts, len(log.template_batches)))

    def on_check(self, executed: ExecutedCheck, execution: ExecutionContext) -> None:
        check, operands = executed.check, {}
        if is_collective(check) and (check in self.scheme.global_checks or executed.result.failure_count):
            context = EvaluationContext(executed.batch, execution.with_new_log())
            operands = {name: context.evaluate(value) for name, value in extract_check_operands(check)[1].items()}
            if executed.column:
                operands[executed.column] = executed.batch.values[executed.column]
        self.checks.append((len(self.result.stages), executed, operands))

    def spill_results(self, executor: Executor) -> PartitionResult:
        result, log = self.result, executor.log
        batches = zip(log.driver_batches, log.template_batches, strict=False)
        result.template_sizes = [(records.height, rows.height) for records, rows in batches]
        result.errors = [self._spill_error(error) for error in log.errors if error.phase != "verification"]
        if executor.columns is not None:
            warnings = find_row_warnings(executor).items()
            result.warnings = {key: self._spill_error(warning, keys_only=True) for key, warning in warnings}
            result.guard_findings = {k: self._spill_error(each) for k, each in find_guard_findings(executor).items()}
            result.non_null_columns = find_non_empty_columns(executor)
        result.checks = [self._spill_check(*check) for check in self.checks]
        return result

    def _spill_check(self, stage: int, executed: ExecutedCheck, operands: dict[str, Vector]) -> SpilledCheck:
        check, batch, result = executed.check, executed.batch, executed.result
        if not is_collective(check):
            sample = self._spill_rows(batch, result.failing_rows, result.context_columns)
        elif check in self.scheme.global_checks or (result.failure_count and not batch.height):
            sample = self._spill_rows(batch, make_row_index(batch.height), operands, keys_only=True)
        else:
            sample = self._spill_rows(batch, make_row_index(batch.height if result.failure_count else 0), operands)
        summary = replace(result, failing_rows=NO_ROWS, context_columns={}, groups=None)
        index, has_failed = self.scheme.node_order[check], bool(result.failure_count)
        return SpilledCheck(stage, index, executed.condition, executed.column, summary, sample, has_failed)

    def _spill_error(self, error: RowError, *, keys_only: bool = False) -> SpilledError:
        sample = self._spill_rows(error.batch, error.row_indices, error.context_columns, keys_only=keys_only)
        return SpilledError(replace(error, batch=Batch(0), row_indices=NO_ROWS, context_columns={}), sample)

    def _spill_rows(
        self, batch: Batch, rows: pl.Series, context_columns: Mapping[str, Vector], *, keys_only: bool = False
    ) -> SpilledRows:
        """With `keys_only`, spill only the keys and record numbers of `batch`, and the context columns."""
        identifiers = [*self.plan.keys, *(f"{name}.{nodes.RECORD_NUMBER}" for name in batch.get_record_numbers())]
        sequence, input_name = get_sequence_numbers(batch, self.plan) if len(rows) else (rows, "")
        kept_columns = identifiers if keys_only else None
        sample = SpilledRows.from_batch(batch, rows, context_columns, sequence.gather(rows), self.spill, kept_columns)
        sample.is_broadcast = bool(input_name) and input_name not in self.scheme.partition_keys
        return sample
