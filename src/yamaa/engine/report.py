"""The run report: record counts, handler counts and check results."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition, Diagnostic, dump_compact_json
from yamaa.engine.analysis.date_order import PAIR_SEPARATOR
from yamaa.engine.executor import Executor
from yamaa.engine.log import ExecutedCheck
from yamaa.engine.vectors.dictionary import dictionary_encode
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import remove_name
from yamaa.table import Table
from yamaa.types import Type

ReportRow = dict[str, Any]

_TEXT_COLUMNS = ("ARTIFACT", "KIND", "SPEC_PATH", "NAME", "ID", "TARGET", "RULE", "SEVERITY", "OUTCOME", "CONDITION")
REPORT_SCHEMA = dict.fromkeys(_TEXT_COLUMNS, Type.STR) | {
    "COUNT": Type.INT,
    "TOTAL": Type.INT,
    "KEYS": Type.STR,
    "DETAILS": Type.STR,
}
REPORTED_WARNINGS = (Condition.TEXT_DATE_ORDER, Condition.UNCHOSEN_SELECTION)
"""The warnings that the report lists as checks, although no specification declares them."""


def make_report_table(rows: list[ReportRow]) -> Table:
    return Table.from_rows(rows, REPORT_SCHEMA)


def make_report_rows(
    executor: Executor, inputs: Mapping[str, tuple[int, ReportRow]], condition: str | None
) -> list[ReportRow]:
    """`inputs` has the record count and details of each input that was read. `condition` is set if the run failed."""
    height = executor.kept_rows.height if executor.kept_rows and executor.columns else None
    status = "failed" if condition else "succeeded"
    rows: list[ReportRow] = [
        {"KIND": "run", "SPEC_PATH": "output", "OUTCOME": status, "CONDITION": condition, "COUNT": height}
    ]
    for name, (count, details) in inputs.items():
        rows.append({"KIND": "input", "SPEC_PATH": f"input.{name}", "NAME": name, "COUNT": count, "DETAILS": details})
    rows += [
        *_report_templates(executor),
        *_report_handlers(executor),
        *_report_columns(executor.columns or {}),
        *_report_checks(executor),
    ]
    return [_complete_row(row, executor.plan) for row in rows]


def _report_templates(executor: Executor) -> Iterator[ReportRow]:
    for template, records, rows in zip(
        executor.plan.templates, executor.driver_batches, executor.template_batches, strict=False
    ):
        path = f"rows.{template.declared.id}" if template.declared else "base"
        yield {
            "KIND": "rows",
            "SPEC_PATH": path,
            "NAME": template.driver.name,
            "COUNT": rows.height,
            "TOTAL": records.height,
        }


def _report_handlers(executor: Executor) -> Iterator[ReportRow]:
    plan, counts = executor.plan, dict[tuple[str, str, str | None], int]()
    targets = {
        node: name for name in plan.columns for step in plan.get_derivations(name).values() for node in step.walk()
    }
    for (node, handler), count in executor.log.handler_counts.items():
        if isinstance(node, nodes.LookupField) and isinstance(node.field.relation, nodes.FinishedRows):
            continue  # The read of a source row has no handler that the author wrote.
        site = node.location.path, handler, targets.get(node)
        counts[site] = counts.get(site, 0) + count
    for (path, handler, target), count in counts.items():
        yield {"KIND": "handler", "SPEC_PATH": f"{path}.{handler}", "NAME": handler, "TARGET": target, "COUNT": count}


def _report_columns(output: Mapping[str, Vector]) -> Iterator[ReportRow]:
    for name, column in output.items():
        row: ReportRow = {"KIND": "column", "SPEC_PATH": f"columns.{name}", "NAME": name}
        counts = {"COUNT": column.null_mask.sum(), "TOTAL": column.height}
        yield row | counts | {"DETAILS": summarize_values(_find_distinct_values(column))}


def _find_distinct_values(column: Vector) -> pl.Series:
    dictionary, codes = column.get_dictionary()
    if codes is None or dictionary.height > len(codes):
        return column.series.unique()
    return dictionary.series.filter(GroupIds(codes, dictionary.height).any_by_group(None)).unique()


def summarize_values(distinct: pl.Series) -> ReportRow:
    """Return the `DETAILS` of a column whose distinct values are `distinct`."""
    details: ReportRow = {"distinct": distinct.count()}
    if distinct.dtype == pl.String:
        return details | {"max_length": distinct.str.len_chars().max() or 0}
    return details | {"min": _simplify_number(distinct.min()), "max": _simplify_number(distinct.max())}


def _simplify_number(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def make_warning_rows(warnings: Iterable[Diagnostic], plan: nodes.LogicalPlan) -> list[ReportRow]:
    """Return a violated check for each location with one of `REPORTED_WARNINGS`."""
    groups: dict[tuple[str, Condition], list[Any]] = {}
    for warning in warnings:
        if warning.condition in REPORTED_WARNINGS and warning.location:
            groups.setdefault((warning.location.path, warning.condition), []).append(warning.context)
    rows = []
    for (path, condition), contexts in sorted(groups.items()):
        details = contexts[0]
        if condition is Condition.TEXT_DATE_ORDER:
            least_pair = min(pair for context in contexts for pair in context["distinct"])
            details = dict(zip(("shorter", "longer"), least_pair.split(PAIR_SEPARATOR), strict=True))
        row = {"KIND": "check", "SPEC_PATH": path, "NAME": str(condition), "CONDITION": str(condition)}
        outcome = {"SEVERITY": "warning", "OUTCOME": "violated", "COUNT": 1, "TOTAL": 1, "KEYS": "[{}]"}
        rows.append(_complete_row(row | outcome | {"DETAILS": details}, plan))
    return rows


def _complete_row(row: ReportRow, plan: nodes.LogicalPlan) -> ReportRow:
    defaults = dict.fromkeys(REPORT_SCHEMA) | {"ARTIFACT": str(plan.loaded.spec.output.path)}
    return defaults | row | {"DETAILS": dump_compact_json(row.get("DETAILS", {}))}


def _report_checks(executor: Executor) -> Iterator[ReportRow]:
    declared = [str(column.name) for column in executor.plan.loaded.spec.columns]
    reported = [
        executed
        for executed in executor.executed_checks
        if not executed.is_intermediate or executed.check.severity == "warning"
    ]
    reported.sort(
        key=lambda executed: (
            -1
            if executed.is_intermediate
            else declared.index(executed.column)
            if executed.column in declared
            else len(declared)
        )
    )
    for executed in reported:
        check, result = executed.check, executed.result
        row = {
            "KIND": "check",
            "SPEC_PATH": check.location.path,
            "NAME": check.keyword,
            "ID": check.id and str(check.id),
        }
        row |= {"TARGET": executed.column or None, "SEVERITY": check.severity, "OUTCOME": "held"}
        details = _make_intermediate_details(executed, executor.plan) if executed.is_intermediate else result.details
        violated = {"OUTCOME": "violated", "CONDITION": executed.condition, "DETAILS": details}
        yield (
            row
            | {"COUNT": result.failure_count, "TOTAL": result.total}
            | (violated | _report_failing_keys(executed, executor.plan) if result.failure_count else {})
        )


def _make_intermediate_details(executed: ExecutedCheck, plan: nodes.LogicalPlan) -> Mapping[str, object]:
    intermediate = next(node.intermediate for node in plan.intermediate_checks if node.check is executed.check)
    assert intermediate
    columns = [label.rpartition(".")[2] for label in executed.result.context_columns]
    return {"columns": columns, "dataset": intermediate.dataset, "intermediate": intermediate.id}


def _report_failing_keys(executed: ExecutedCheck, plan: nodes.LogicalPlan) -> ReportRow:
    result, failing_rows = executed.result, executed.result.failing_rows
    key_columns: Mapping[str, Vector] = {
        key: executed.batch.values[key] for key in plan.keys if key in executed.batch.values
    }
    if result.groups or executed.is_intermediate:
        key_columns = (
            result.groups.values
            if result.groups
            else {label.rpartition(".")[2]: value for label, value in result.context_columns.items()}
        )
    if not key_columns or failing_rows.is_empty():  # The dataset as a whole is one group, without keys.
        return {"KEYS": dump_compact_json([{}] * result.failure_count)}
    table = pl.DataFrame({name: values.gather(failing_rows) for name, values in key_columns.items()})
    return {"KEYS": _dump_json_rows(table.unique(maintain_order=True) if executed.is_intermediate else table)}


def _dump_json_rows(table: pl.DataFrame) -> str:
    """Return `dump_compact_json` of the rows of `table`, which formats each distinct value only once."""
    members = [_dump_json_members(table[name]).alias(str(index)) for index, name in enumerate(sorted(table.columns))]
    objects = pl.DataFrame(members).select(pl.concat_str(pl.all(), separator=",").str.join("},{"))
    return f"[{{{objects.item()}}}]"


def _dump_json_members(column: pl.Series) -> pl.Series:
    prefix, values = f"{dump_compact_json(column.name)}:", remove_name(column)
    if values.dtype.is_integer():
        return prefix + values.cast(pl.String).fill_null("null")
    codes, dictionary = dictionary_encode(values)
    return pl.Series([prefix + dump_compact_json(_simplify_number(value)) for value in dictionary.to_list()])[codes]
