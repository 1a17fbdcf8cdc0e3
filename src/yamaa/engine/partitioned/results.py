"""Merges the errors, checks and counts of the partitions into those of an unpartitioned run."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import replace

import polars as pl

from yamaa.compiler.model.checks import Check, EntryMatchedCheck
from yamaa.compiler.passes.partitioning import is_collective
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation
from yamaa.engine.analysis.findings import FindingKey, sort_findings
from yamaa.engine.analysis.warnings import detect_empty_columns
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import Executor, create_execution_context
from yamaa.engine.log import ExecutedCheck, RowError
from yamaa.engine.partitioned.partition import (
    NO_ROWS,
    PartitionResult,
    SpilledCheck,
    SpilledError,
    extract_check_operands,
)
from yamaa.engine.partitioned.samples import SpilledRows, restore_rows
from yamaa.engine.partitioned.shuffle import PartitionedJob
from yamaa.engine.partitioned.spill import SpillFile
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.verification import find_duplicate_rows, run_check
from yamaa.kernels.series import make_row_index

_FIRST_ROW_CONDITIONS = (Condition.FUNCTION_CALL_FAILED, Condition.INVALID_FUNCTION_RESULT)
"""The conditions that are reported for one row only, because a function is not called again after it fails."""


def merge_check_results(job: PartitionedJob, partitions: Sequence[SpilledCheck]) -> list[SpilledCheck]:
    """Merge one check's results from all partitions. A collective check is run again on their spilled operands."""
    first = partitions[0]
    check = [*job.scheme.node_order][first.check_index]
    assert isinstance(check, Check)
    partitions = partitions[:1] if check in job.scheme.broadcast_nodes else partitions
    is_global = check in job.scheme.global_checks
    total = sum(partition.result.total for partition in partitions)
    if isinstance(check, EntryMatchedCheck):
        return [min(partitions, key=lambda partition: partition.result.failure_count)]
    if not is_collective(check) or not (is_global or any(partition.has_failed for partition in partitions)):
        return [partition._replace(result=replace(partition.result, total=total)) for partition in partitions]
    batch, operands = restore_rows([partition.sample for partition in partitions])
    result = run_check(
        extract_check_operands(check)[0],
        EvaluationContext(replace(batch, values=batch.values | operands), create_execution_context(job.plan)),
        first.column,
    )
    rows = result.failing_rows
    sample = SpilledRows.from_batch(
        result.groups or batch,
        rows,
        result.context_columns,
        make_row_index(len(rows)),
        SpillFile(job.spill_directory),
    )
    result.total = result.total if is_global else total
    summary = replace(result, failing_rows=NO_ROWS, context_columns={}, groups=result.groups and Batch(0))
    return [first._replace(result=summary, sample=sample)]


def merge_partition_results(
    job: PartitionedJob, partitions: Sequence[PartitionResult], merged_checks: Iterable[list[SpilledCheck]]
) -> Executor:
    """Return an executor without rows, in the state in which an unpartitioned run would have ended."""
    executor, nodes = Executor(job.plan), [*job.scheme.node_order]
    last_stage = min(len(partition.stages) for partition in partitions) - 1
    for spilled_checks in merged_checks:
        if (stage := spilled_checks[0].stage) <= last_stage:
            executed = _restore_check(job, spilled_checks)
            executor.log.record_check(executed)
            if executor.log.errors:
                last_stage = stage
    stages = [partition.stages[last_stage] for partition in partitions]
    for index, handler in _merge_orders([[*stage.handler_counts] for stage in stages], lambda site: site[0]):
        counts = [stage.handler_counts.get((index, handler), 0) for stage in stages]
        is_broadcast = nodes[index] in job.scheme.broadcast_nodes
        executor.log.handler_counts[nodes[index], handler] = max(counts) if is_broadcast else sum(counts)
    template_sizes = [*zip(*(partition.template_sizes for partition in partitions), strict=False)]
    for sizes in template_sizes[: stages[0].template_count]:
        executor.driver_batches.append(Batch(sum(records for records, _ in sizes)))
        executor.template_batches.append(Batch(sum(rows for _, rows in sizes)))
    executor.log.errors = _merge_errors(
        job,
        [partition.errors for partition in partitions if len(partition.stages) == last_stage + 1],
        executor.log.errors,
    )
    return executor


def merge_findings(job: PartitionedJob, partitions: Sequence[dict[FindingKey, SpilledError]]) -> list[RowError]:
    keys = {key for partition in partitions for key in partition}
    return sort_findings({key: _restore_error(job, [each[key] for each in partitions if key in each]) for key in keys})


def merge_warnings(job: PartitionedJob, partitions: Sequence[PartitionResult]) -> list[Diagnostic]:
    """Return the warnings of a successful run, excluding those of its checks."""
    warnings = merge_findings(job, [partition.warnings for partition in partitions])
    diagnostics = [error.to_diagnostic(job.plan.keys).as_warning() for error in warnings]
    return diagnostics + detect_empty_columns(
        job.plan, {key for partition in partitions for key in partition.non_null_columns}
    )


def _restore_check(job: PartitionedJob, spilled_checks: list[SpilledCheck]) -> ExecutedCheck:
    first = next((partition for partition in spilled_checks if partition.sample.height), spilled_checks[0])
    check = [*job.scheme.node_order][first.check_index]
    assert isinstance(check, Check)
    batch, context_columns = restore_rows([partition.sample for partition in spilled_checks])
    result = replace(first.result, failing_rows=make_row_index(batch.height), context_columns=context_columns)
    result.groups = result.groups and batch
    is_intermediate = any(node.check is check for node in job.plan.intermediate_checks)
    return ExecutedCheck(check, result, batch, first.condition, first.column, is_intermediate)


def _merge_errors(
    job: PartitionedJob, partitions: Sequence[list[SpilledError]], check_errors: list[RowError]
) -> list[RowError]:
    """Return the errors of the last stage, including `check_errors`, in evaluation order."""
    ranks = {node.location: index for node, index in job.scheme.node_order.items()}
    ranks |= {key.location: index for index, key in enumerate(job.plan.loaded.spec.keys)}
    sites: dict[tuple[SourceLocation, str, int], list[SpilledError]] = {}
    orders = []
    for spilled_errors in partitions:
        occurrences, order = Counter[tuple[SourceLocation, str]](), []
        for item in spilled_errors:
            error = item.error
            site = (
                error.location,
                "" if error.condition in _FIRST_ROW_CONDITIONS else f"{error.condition} {error.message}",
            )
            occurrences[site] += 1
            order.append((*site, occurrences[site]))
            sites.setdefault(order[-1], []).append(item)
        orders.append(order)
    restored = {site: _restore_error(job, spilled_errors) for site, spilled_errors in sites.items()}
    checks = {(error.location, "check", index): error for index, error in enumerate(check_errors)}
    return [
        (restored | checks)[site]
        for site in _merge_orders([*orders, [*checks]], lambda site: ranks.get(site[0], len(ranks)))
    ]


def _restore_error(job: PartitionedJob, spilled_errors: list[SpilledError]) -> RowError:
    if spilled_errors[0].error.condition in _FIRST_ROW_CONDITIONS:
        spilled_errors = [min(spilled_errors, key=lambda item: item.sample.read_first_sequence_number())]
    error, (batch, context_columns) = spilled_errors[0].error, restore_rows([item.sample for item in spilled_errors])
    rows: pl.Series = make_row_index(batch.height)
    if error.condition in (Condition.DUPLICATE_KEY, Condition.RECORDS_MERGED):
        rows = find_duplicate_rows(batch, {key: batch.values[key] for key in job.plan.keys}, "").failing_rows
    return replace(error, batch=batch, row_indices=rows, context_columns=context_columns)


def _merge_orders[T: Hashable](orders: Iterable[list[T]], rank: Callable[[T], int]) -> list[T]:
    """Merge `orders` into one order that is consistent with each of them, breaking ties by `rank`."""
    pending, merged = [[*order] for order in dict.fromkeys(map(tuple, orders))], list[T]()
    while pending := [order for order in pending if order]:
        later = {member for order in pending for member in order[1:]}
        merged.append(min((order[0] for order in pending), key=lambda member: (member in later, rank(member))))
        pending = [[member for member in order if member != merged[-1]] for order in pending]
    return merged
