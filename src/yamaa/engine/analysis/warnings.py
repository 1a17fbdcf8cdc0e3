"""Warnings about a finished run: results that are valid but probably unintended.

They are computed after the run. Each detector first tests the distinct values or the extremes of a vector, and
examines the rows only if that test allows a warning.
"""

import math
from collections.abc import Iterator
from copy import replace
from functools import cache, partial

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.engine.analysis.date_order import detect_text_date_order
from yamaa.engine.analysis.failing_rows import get_violated_warning_checks
from yamaa.engine.analysis.findings import (
    FindingKey,
    deduplicate_findings,
    index_findings,
    run_detectors,
    sort_findings,
)
from yamaa.engine.analysis.float_origins import FloatOrigins
from yamaa.engine.analysis.floats import detect_float_noise, detect_float_overflow
from yamaa.engine.analysis.letter_case import detect_non_ascii_case
from yamaa.engine.analysis.near_match import NearMatchDetector
from yamaa.engine.analysis.ties import detect_ties
from yamaa.engine.analysis.unmatched import detect_missing_key_parts, detect_open_intervals
from yamaa.engine.executor import Executor
from yamaa.engine.log import RowError
from yamaa.engine.vectors.vector import Vector


def list_warning_rows(executor: Executor) -> list[RowError]:
    """Return the warnings that are about rows, with those rows."""
    row_warnings = [] if executor.columns is None else sort_findings(find_row_warnings(executor))
    return deduplicate_findings(get_violated_warning_checks(executor)) + executor.log.allowed_findings + row_warnings


def collect_warnings(executor: Executor) -> list[Diagnostic]:
    """Return the run's warnings. After a failure, only violated checks: other warnings may result from the error."""
    has_succeeded = executor.columns is not None
    diagnostics = [warning.to_diagnostic(executor.plan.keys).as_warning() for warning in list_warning_rows(executor)]
    return diagnostics + (
        detect_empty_columns(executor.plan, find_non_empty_columns(executor)) if has_succeeded else []
    )


def find_row_warnings(executor: Executor) -> dict[FindingKey, RowError]:
    """Return the warnings on the rows of a successful run, apart from those of its checks and allowed guards."""
    detectors = (
        NearMatchDetector().detect_near_matches,
        partial(detect_float_noise, origins=FloatOrigins(executor.plan), is_guard=False),
        partial(detect_ties, executor=executor, policy=None),
        detect_missing_key_parts,
        detect_open_intervals,
        detect_non_ascii_case,
        detect_text_date_order,
        partial(detect_float_overflow, executor=executor),
    )
    return run_detectors(executor, detectors) | index_findings(math.inf, _detect_merged_records(executor))


def _detect_merged_records(executor: Executor) -> Iterator[RowError]:
    """Warn of records with equal keys, unless the specification selects or aggregates them and so expects them."""
    plan, template = executor.plan, executor.plan.templates[0]
    if template.mode != "keys" or not (group_rows := executor.template_batches[0].group_rows):
        return
    for node in nodes.walk_plan(plan):
        if isinstance(node, nodes.GroupRows) or (
            isinstance(node, nodes.JoinCondition) and nodes.split_pipeline(node.relation)[0] is template.driver
        ):
            return
    records, group_ids = group_rows
    rows = group_ids.numbers.is_duplicated().arg_true()
    order = group_ids.take(rows).arg_sort()
    sorted_rows = rows if order is None else rows.gather(order)
    message = f"{template.driver.name} records with the same keys are merged into one row"
    hint = "Add a key that distinguishes them. If one row is intended, use a row template with `group_by`."
    yield RowError(
        Condition.RECORDS_MERGED,
        message,
        plan.loaded.spec.get_field_location("keys"),
        replace(records, row_label="record"),
        sorted_rows,
        hint=hint,
    )


def detect_unchosen_selections(executor: Executor) -> list[Diagnostic]:
    """Warn of each `keep` over a row's base records that never had two values to choose from."""
    counts = executor.log.handler_counts.items()
    chosen = {node.location for (node, handler), count in counts if handler == Condition.MULTIPLE_MATCHES and count}
    selections = {
        node.location: node
        for node in nodes.walk_plan(executor.plan)
        if isinstance(node, nodes.GroupValue) and node.keep and node.location not in chosen
    }
    return [
        Diagnostic(
            Condition.UNCHOSEN_SELECTION,
            f"`keep` chose nothing, because no row has two values of {node.field.key} among its records",
            location.with_path(f"{location.path}.keep"),
            "To select among a subject's records, use an intermediate or a window.",
            "derivation",
            "warning",
            context={"identifier": node.field.key},
        )
        for location, node in selections.items()
    ]


def find_non_empty_columns(executor: Executor) -> set[str]:
    """Return the keys of the columns and input fields that have at least one non-null value."""
    assert executor.rows
    vectors = {name: executor.rows.values[name] for name in executor.plan.columns}
    for relation in executor.plan.inputs.values():
        vectors |= executor.execution.relations[relation].values
    # A sample is tested first, so that most vectors need not be materialized.
    make_sample_index = cache(lambda height: pl.Series(range(0, height, height // 50 + 1), dtype=pl.UInt32))

    def has_value(values: Vector) -> bool:
        if values.is_materialized:
            return values.series.count() > 0
        return values.gather(make_sample_index(values.height)).count() > 0 or not values.null_mask.all()

    return {key for key, values in vectors.items() if has_value(values)}


def detect_empty_columns(plan: nodes.LogicalPlan, non_empty_keys: set[str]) -> list[Diagnostic]:
    """Warn of all-null columns, except null literals and columns that copy an empty field or read an empty column."""
    empty = (
        plan.columns.keys() - non_empty_keys if non_empty_keys.issuperset(plan.keys) else set()
    )  # else there are no rows

    def is_explained(step: nodes.NamedExpr) -> bool:
        return _is_expected_empty(step.value, non_empty_keys) or bool(
            empty.intersection(nodes.find_column_references(step)) - {step.name}
        )

    hint = "Check the codes that its filters, keys and conditions name against the data."
    return [
        Diagnostic(
            Condition.COLUMN_ALL_MISSING, f"{name} has no value on any row", location, hint, "derivation", "warning"
        )
        for name, location in (
            (name, column.declared.get_field_location("name")) for name, column in plan.columns.items()
        )
        if name in empty and not all(map(is_explained, plan.get_derivations(name).values()))
    ]


def _is_expected_empty(value: Expr, non_empty_keys: set[str]) -> bool:
    match value:
        case nodes.Cast(unconvertible=None):
            return _is_expected_empty(value.value, non_empty_keys)
        case nodes.LookupField() | nodes.GroupValue():
            return _is_expected_empty(value.field, non_empty_keys)
        case nodes.FieldRef(relation=nodes.Scan()):
            return value.key not in non_empty_keys
    return isinstance(value, Constant)
