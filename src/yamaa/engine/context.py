"""Expression evaluation under a selection mask.

An expression is computed for every row of a batch, but only the selected rows can record an error or count
towards a handler. This gives the language's row-by-row lazy evaluation at the speed of whole-column operations.
"""

from __future__ import annotations  # A dataclass would otherwise resolve the lazy imports in its annotations.

__lazy_modules__ = ["yamaa.engine.udf.importer"]

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar
from copy import replace
from functools import cached_property
from typing import Any

import polars as pl
from msgspec import Struct, field

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.checks import Check
from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.plan.nodes import LogicalPlan, NamedExpr, Relation
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.diagnostics import Condition
from yamaa.engine.log import ExecutedCheck, ExecutionLog, RowError
from yamaa.engine.udf.importer import Udf
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds, SortTerm
from yamaa.engine.vectors.union import CaseBranch, case_when, cast_to_union
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_constant_series

MaskFactory = Callable[[], pl.Series | None]
EvaluationRule = Callable[[Any, "EvaluationContext"], Vector]
EvaluationRules = Mapping[type[Expr], EvaluationRule]
"""The function that evaluates each expression class. A rule assumes that the plan has been checked."""
RelationRules = Mapping[type[Relation], Callable[[Any, "EvaluationContext"], Batch]]
"""The function that executes each relation class."""


class ExecutionAborted(Exception):
    """A stage has ended with errors, which are in the log."""


class Stage(Struct, frozen=True):
    """The work up to and including `relation`, after which recorded errors abort the run."""

    relation: Relation

    @property
    def name(self) -> str:
        """The relation's class and its path in the specification, such as `Project(columns.AVAL.derivation)`."""
        return f"{type(self.relation).__name__}({self.relation.location.path})"


class ExecutionListener:
    """Receives the events of a run. Each method does nothing unless it is overridden."""

    def on_value(self, node: Expr, context: EvaluationContext, values: Vector) -> None:
        """Called after `node` has been evaluated to `values`."""

    def on_handler(self, node: Node, handler: str, context: EvaluationContext, mask: pl.Series) -> None:
        """Called when `handler` of `node` is applied to the rows in `mask`, if there are any."""

    def on_relation(self, relation: Relation, context: EvaluationContext) -> None:
        """Called before the rule of `relation` is applied to `context`."""

    def on_check(self, executed: ExecutedCheck, execution: ExecutionContext) -> None:
        """Called after a verification has run, before its result is recorded."""

    def on_stage_end(self, stage: Stage, execution: ExecutionContext) -> None:
        """Called at the end of each stage, before its errors abort the run."""


class ExecutionContext(Struct, eq=False):
    """The state that all evaluations of one run share."""

    plan: LogicalPlan
    rules: EvaluationRules
    relation_rules: RelationRules
    log: ExecutionLog = field(default_factory=ExecutionLog)
    relations: dict[Relation, Batch] = field(default_factory=dict)
    """The materialized relations: inputs and inner joins."""
    self_rows: Batch | None = None
    """The rows that SELF currently refers to."""
    finished_rows: dict[int, Batch] = field(default_factory=dict)
    """For each template with `dataset: SELF`, the rows that existed before it."""
    functions: dict[str, Udf] = field(default_factory=dict)
    listeners: list[ExecutionListener] = field(default_factory=list)
    stop_on_error: bool = True
    deferred_checks: Set[Check] = frozenset()

    def end_stage(self, stage: Stage) -> None:
        for listener in self.listeners:
            listener.on_stage_end(stage, self)
        if self.log.errors and self.stop_on_error:
            raise ExecutionAborted

    def with_new_log(self) -> ExecutionContext:
        """Return a context on the same data whose evaluations do not affect this run's log or listeners."""
        return replace(self, log=ExecutionLog(), listeners=[], stop_on_error=False)


class SkipTracker(Struct):
    """Whether one computation has omitted work because the selection mask excluded its rows."""

    log: ExecutionLog
    """The log of the computation. Nested evaluations that write to another log are not tracked."""
    has_skipped_rows: bool = False


# A context variable, so that threads that evaluate different columns do not share a tracker.
_SKIP_TRACKER = ContextVar[SkipTracker | None]("yamaa_skip_tracker", default=None)


class EvaluationContext:
    """A batch and the mask of its rows that are selected. The mask is computed on first use."""

    def __init__(self, batch: Batch, execution: ExecutionContext, make_mask: MaskFactory = lambda: None) -> None:
        self.batch, self.execution, self.height, self._make_mask = batch, execution, batch.height, make_mask

    @cached_property
    def selection_mask(self) -> pl.Series | None:
        """None if every row is selected."""
        return self._make_mask()

    def intersect_mask(self, mask: pl.Series) -> pl.Series:
        return mask if self.selection_mask is None else mask & self.selection_mask

    def with_mask(self, mask: pl.Series | None) -> EvaluationContext:
        if mask is None:
            return self
        return EvaluationContext(self.batch, self.execution, lambda: self.intersect_mask(mask))

    def for_gathered_rows(self, batch: Batch, index: pl.Series) -> EvaluationContext:
        """Return a context on `batch` in which row `i` is selected if row `index[i]` is selected here."""
        return EvaluationContext(
            batch, self.execution, lambda: None if self.selection_mask is None else self.selection_mask.gather(index)
        )

    def for_matching_groups(self, groups: GroupIds, batch: Batch, batch_groups: pl.Series) -> EvaluationContext:
        """Return a context on `batch` that selects the rows whose group contains a row that is selected here."""
        return EvaluationContext(
            batch,
            self.execution,
            lambda: groups.any_by_group(self.selection_mask).gather(batch_groups).fill_null(False),
        )

    def for_all_rows(self, batch: Batch) -> EvaluationContext:
        """Return a context on `batch` that selects every row, or none if no row is selected here."""
        if self.height and (self.selection_mask is None or self.selection_mask.any()):
            return EvaluationContext(batch, self.execution)
        self.mark_rows_skipped()
        return EvaluationContext(batch, self.execution, lambda: make_constant_series(False, pl.Boolean, batch.height))

    def evaluate(self, node: Expr) -> Vector:
        values = cast_to_union(self.execution.rules[type(node)](node, self), node.dtype)
        for listener in self.execution.listeners:
            listener.on_value(node, self, values)
        return values

    def evaluate_all(self, nodes: Iterable[Expr]) -> list[Vector]:
        return [self.evaluate(node) for node in nodes]

    def evaluate_predicate(self, predicate: Expr | None) -> pl.Series:
        """Return the mask of the rows on which `predicate` is true. An omitted predicate is true on every row."""
        return self.evaluate(predicate).true_mask if predicate else make_constant_series(True, pl.Boolean, self.height)

    def add_columns(self, steps: Iterable[NamedExpr]) -> None:
        for step in steps:
            self.batch.values[step.key] = self.evaluate(step.value)

    def evaluate_sort_keys(self, terms: Sequence[OrderTerm]) -> GroupIds:
        """Return ids whose ascending order is the order of `terms`."""
        keys = self.evaluate_sort_terms(terms)
        return self.memoize(("order", *keys), lambda: GroupIds.combine(map(GroupIds.from_sort_term, keys), self.height))

    def evaluate_sort_terms(self, terms: Sequence[OrderTerm]) -> list[SortTerm]:
        return [SortTerm(self.evaluate(term.variable), term.direction == "desc", term.nulls_last) for term in terms]

    def memoize[T](self, key: Hashable, compute: Callable[[], T], batch: Batch | None = None) -> T:
        """Memoize `compute()` under `key` on `batch`, which defaults to this context's batch.

        The result is not cached if the selection mask skipped rows, because another caller may select them.
        """
        memo = (batch or self.batch).memo
        if key in memo:
            cached: T = memo[key]
            return cached
        with self.track_skipped_rows() as tracker:
            result = compute()
        if not tracker.has_skipped_rows or (self.height and self.selection_mask is None):
            memo[key] = result
        else:
            self.mark_rows_skipped()
        return result

    @contextmanager
    def track_skipped_rows(self) -> Iterator[SkipTracker]:
        """Direct the `mark_rows_skipped` calls in the block to a new tracker instead of the enclosing one."""
        token = _SKIP_TRACKER.set(tracker := SkipTracker(self.execution.log))
        try:
            yield tracker
        finally:
            _SKIP_TRACKER.reset(token)

    def mark_rows_skipped(self) -> None:
        """Tell the enclosing `memoize` call that work was omitted for unselected rows."""
        if (tracker := _SKIP_TRACKER.get()) and tracker.log is self.execution.log:
            tracker.has_skipped_rows = True

    def record_error(
        self,
        mask: Vector | pl.Series,
        condition: Condition,
        node: Node,
        message: str,
        context_columns: Mapping[Expr | str, Vector] | None = None,
        hint: str | None = None,
        *,
        lists_values: bool = False,
    ) -> None:
        """Record an error on the selected rows in `mask`. The run aborts at the end of the current stage.

        Values of the data belong in `context_columns`, because a partitioned run merges errors by `message`.
        """
        if not mask.any():
            return
        errors = self.execution.log.errors
        failing = (mask.series if isinstance(mask, Vector) else mask).fill_null(False)
        rows = self.intersect_mask(failing).arg_true()
        if len(rows) < failing.sum():
            self.mark_rows_skipped()
        for earlier in errors:  # Only a row's first error is reported, because later ones are its consequences.
            if earlier.batch is self.batch and earlier.phase == "derivation":
                rows = rows.filter(~rows.is_in(earlier.row_indices.implode()))
        if len(rows):
            columns = {
                label if isinstance(label, str) else format_expression(label): values
                for label, values in (context_columns or {}).items()
                if not isinstance(label, Constant)
            }
            lists_values = lists_values and bool(columns)
            errors.append(
                RowError(
                    condition,
                    message,
                    node.location,
                    self.batch,
                    rows,
                    columns,
                    hint,
                    lists_values=lists_values,
                    node_class=type(node),
                )
            )

    def count_handler(self, node: Node, handler: str, mask: Vector | pl.Series) -> None:
        row_count = 0
        if mask.any():
            selected = self.intersect_mask(mask.series if isinstance(mask, Vector) else mask)
            row_count = int(selected.sum())
            for listener in self.execution.listeners:
                listener.on_handler(node, handler, self, selected)
        self.execution.log.handler_counts[node, handler] += row_count

    def apply_handlers(self, node: Expr, result: Vector, **masks: Vector | pl.Series) -> Vector:
        """Replace `result`, on the rows of each mask, with the value of the node's handler of the same name."""
        branches = []
        for handler, mask in masks.items():
            value: Constant | None = getattr(node, handler, None)
            if value or handler in ("missing", "absent"):
                self.count_handler(node, handler, mask)
            if value and mask.any():
                branches.append(CaseBranch(mask.true_mask if isinstance(mask, Vector) else mask, self.evaluate(value)))
        return case_when([*branches, CaseBranch(None, result)], node.dtype)
