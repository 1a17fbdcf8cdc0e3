"""What a run records: errors in the data, handler counts, check results and the batches of its templates."""

__lazy_modules__ = ["yamaa.table"]

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import polars as pl
from msgspec import Struct, field

from yamaa.compiler.model.checks import Check
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic, Phase, SourceLocation, format_count
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.config import get_config
from yamaa.table import format_cell

MAX_EXAMPLES = 5
MAX_LISTED_VALUES = 50
"""The number of distinct failing values in a message. The diagnostic's `context` has all of them."""


class RowError(Struct, frozen=True, eq=False):
    """An error or warning on the rows of `batch` at `row_indices`."""

    condition: Condition
    message: str
    location: SourceLocation
    batch: Batch
    row_indices: pl.Series
    context_columns: Mapping[str, Vector] = field(default_factory=dict)
    """The values to show beside each example row, by label."""
    hint: str | None = None
    phase: Phase = "derivation"
    lists_values: bool = False
    """Whether the message lists the distinct values of the first context column."""
    node_class: type[Node] | None = None
    """The class of the node that recorded it, which distinguishes nodes that share a location."""

    def to_diagnostic(self, keys: list[str]) -> Diagnostic:
        example_rows = self.row_indices.head(MAX_EXAMPLES)
        key_columns = {key: self.batch.values[key] for key in keys if key in self.batch.values}
        key_values, record_numbers = (
            _gather_records(key_columns, example_rows),
            _gather_records(self.batch.get_record_numbers(), example_rows),
        )
        values = _gather_records(
            {name: column for name, column in self.context_columns.items() if name not in key_columns}, example_rows
        )
        examples = [_format_example(*row) for row in zip(key_values, record_numbers, values, strict=True)]
        if len(self.row_indices) > MAX_EXAMPLES:
            examples.append(f"and {len(self.row_indices) - MAX_EXAMPLES:,} more")
        message = f"{self.message} on {format_count(len(self.row_indices), self.batch.row_label)}"
        context: dict[str, object] = {
            "count": len(self.row_indices),
            "keys": key_values,
            "records": record_numbers,
            "values": values,
        }
        if self.lists_values:
            distinct = (
                next(iter(self.context_columns.values())).gather(self.row_indices).unique(maintain_order=True).to_list()
            )
            context["distinct"] = distinct
            suffix = f" and {len(distinct) - MAX_LISTED_VALUES:,} more" * (len(distinct) > MAX_LISTED_VALUES)
            message += f": {', '.join(map(format_value, distinct[:MAX_LISTED_VALUES]))}{suffix}"
        return Diagnostic(
            self.condition, message, self.location, self.hint, self.phase, examples=tuple(examples), context=context
        )


class CheckResult(Struct, eq=False):
    """The result of one check. Its units are rows, value combinations or groups."""

    total: int
    failing_rows: pl.Series
    """The indices of the failing rows, or of the failing groups in `groups`."""
    message: str = ""
    context_columns: Mapping[str, Vector] = field(default_factory=dict)
    failing_unit_count: int | None = None
    """The number of failing units, if that differs from the number of failing rows."""
    groups: Batch | None = None
    """The key values of each group, if the units are groups."""
    details: Mapping[str, object] = field(default_factory=dict)
    lists_values: bool = False

    @property
    def failure_count(self) -> int:
        return len(self.failing_rows) if self.failing_unit_count is None else self.failing_unit_count


class ExecutedCheck(Struct, eq=False):
    """A check with its result on the rows of `batch`."""

    check: Check
    result: CheckResult
    batch: Batch
    condition: Condition
    column: str = ""
    is_intermediate: bool = False
    """Whether `batch` holds the records of an intermediate instead of the output rows."""

    @property
    def error(self) -> RowError:
        check, result = self.check, self.result
        return RowError(
            self.condition,
            f"{check.id}: {result.message}" if check.id else result.message,
            check.location,
            result.groups or self.batch,
            result.failing_rows,
            result.context_columns,
            phase="verification",
            lists_values=result.lists_values,
        )


class TemplateState(Struct, frozen=True):
    """What a template started with, kept so that the analysis need not compute its lookups again."""

    self_rows: Batch | None
    memo: dict[Hashable, Any]
    """The memo of the driver's records, before any filter."""


class ExecutionLog(Struct, eq=False):
    errors: list[RowError] = field(default_factory=list)
    allowed_findings: list[RowError] = field(default_factory=list)
    """The rows on which a guard would have stopped the run, had it not been allowed."""
    handler_counts: Counter[tuple[Node, str]] = field(default_factory=Counter)
    """The number of rows that each handler was applied to, by node and handler name."""
    checks: list[ExecutedCheck] = field(default_factory=list)
    driver_batches: list[Batch] = field(default_factory=list)
    """The records of the driver of each template that has started."""
    template_batches: list[Batch] = field(default_factory=list)
    """The rows of each template that has completed."""
    template_states: dict[int, TemplateState] = field(default_factory=dict)
    """The states of the first templates, by number."""
    _retained_rows: int = 0

    def retain_template_state(self, number: int, records: Batch, self_rows: Batch | None) -> None:
        """Keep the state of a template that starts on `records`, within `max_retained_rows` for all templates."""
        self._retained_rows += records.height + (self_rows.height if self_rows else 0)
        if self._retained_rows <= get_config().max_retained_rows:
            self.template_states[number] = TemplateState(self_rows, records.memo)

    def record_check(self, executed: ExecutedCheck) -> None:
        """Keep only the latest result of a check, because one that reads SELF runs after each template."""
        self.checks = [*(earlier for earlier in self.checks if earlier.check is not executed.check), executed]
        if executed.result.failure_count and executed.check.severity == "error":
            self.errors.append(executed.error)


def format_value(value: object) -> str:
    """Format `value` for use in a message."""
    if isinstance(value, dict):
        value = next((member for member in value.values() if member is not None), None)
    return "missing" if value is None else repr(value) if isinstance(value, str) else format_cell(value)


def _gather_records(values: Mapping[str, Vector], rows: pl.Series) -> list[dict[str, Any]]:
    columns = {name: vector.gather(rows).to_list() for name, vector in values.items()}
    return [{name: column[row] for name, column in columns.items()} for row in range(len(rows))]


def _format_example(keys: dict[str, Any], records: dict[str, Any], values: dict[str, Any]) -> str:
    key_text = ", ".join(f"{name}={format_value(value)}" for name, value in keys.items())
    record_text = ", ".join(f"{name} record {number}" for name, number in records.items() if number)
    row_text = f"{key_text} ({record_text})" if key_text and record_text else key_text or record_text
    return ": ".join(
        filter(None, [row_text, ", ".join(f"{name} is {format_value(value)}" for name, value in values.items())])
    )
