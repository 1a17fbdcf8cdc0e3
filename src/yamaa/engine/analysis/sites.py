"""Pairs each node of a finished run with the rows on which it was evaluated. Rows are computed on demand."""

__lazy_modules__ = ["yamaa.engine.expressions.guards", "yamaa.engine.expressions.windows", "yamaa.engine.udf.importer"]

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import replace
from functools import cache, partial
from typing import Never

import polars as pl
from msgspec import Struct, field

from yamaa.compiler.model.checks import Check
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr, Guard, Node, Operand, OperandRows
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import JoinComparison
from yamaa.engine.analysis.replay import (
    get_column_context,
    get_derived_rows,
    get_operators_before,
    get_template_context,
    needs_discarded_rows,
    replay_relation,
    replay_template,
)
from yamaa.engine.context import EvaluationContext, ExecutionContext
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.guards import GuardMasks
from yamaa.engine.expressions.windows import select_window_partitions
from yamaa.engine.log import RowError
from yamaa.engine.udf.importer import Udf
from yamaa.engine.vectors.batch import TEMPLATE_KEY, Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import find_true_indices

ContextFactory = Callable[[], EvaluationContext]

LEAF_CLASSES = (Constant, nodes.ColumnRef, nodes.FieldRef)
"""Most nodes are of these classes. They have no site, because a detector examines them with their parent."""


class FunctionCallRequired(Exception):
    """The analysis needs the result of a user-defined function, which only the run itself may call."""


class DisabledFunctions(dict[str, "Udf"]):
    def __missing__(self, name: str) -> Never:
        raise FunctionCallRequired


class EvaluationSite(Struct, eq=False):
    """One occurrence of `node` in the plan."""

    node: Node
    root: Node
    """The derivation, filter, check or sort term that contains `node`."""
    execution: ExecutionContext
    make_context: ContextFactory
    parent_site: EvaluationSite | None = None
    make_outer_context: ContextFactory | None = None
    """The left rows of the enclosing join."""
    join: nodes.JoinCondition | None = None
    """The enclosing join, if the site is on its records."""

    @property
    def parent(self) -> Node | None:
        return self.parent_site.node if self.parent_site else None

    @property
    def is_in_check(self) -> bool:
        """Whether it is part of a verification, which gives no value."""
        site = self
        while site.parent_site:
            site = site.parent_site
        return isinstance(site.node, Check)

    @property
    def context(self) -> EvaluationContext:
        return self.make_context()

    def with_node(self, node: Node) -> EvaluationSite:
        return replace(self, node=node)

    def on_records(self, records: nodes.RecordSet) -> EvaluationSite:
        """Return this site on all the records that `records` selects from."""
        return replace(self, make_context=partial(_make_records_context, records, self.make_context))

    def can_evaluate(self, node: Node) -> bool:
        return _can_evaluate([node], self.context.batch)

    def evaluate_operands(self, *operands: Expr) -> list[Vector] | None:
        """Return the values of `operands`, or None if one of them cannot be evaluated outside its join."""
        context = self.context
        return context.evaluate_all(operands) if _can_evaluate(operands, context.batch) else None

    def evaluate_join_sides(self, comparison: JoinComparison) -> list[Vector] | None:
        """Return the left operand of `comparison` on the site's rows, and the right operand on all right records."""
        right_site = self.on_records(comparison.residual)
        left, right = self.evaluate_operands(comparison.left), right_site.evaluate_operands(comparison.right)
        return left and right and left + right

    def report_warning(
        self,
        mask: pl.Series,
        condition: Condition,
        message: str,
        context_columns: dict[str, Vector],
        hint: str,
        *,
        lists_values: bool = False,
    ) -> Iterator[RowError]:
        """Yield a warning on the rows in `mask` that evaluated the node, if there are any."""
        if mask.any() and len(rows := find_true_indices((context := self.context).intersect_mask(mask))):
            location = self.node.location
            yield RowError(
                condition, message, location, context.batch, rows, context_columns, hint, lists_values=lists_values
            )


class SiteWalker(Struct, eq=False):
    """Iterates over the sites of a run. Their order depends only on the plan, so it is equal in all partitions."""

    executor: Executor
    _visited: set[Node] = field(default_factory=set)
    """The intermediates, and the operands on their records. Neither depends on the rows that look them up."""

    def __iter__(self) -> Iterator[EvaluationSite]:
        pending = list(self._find_root_sites())[::-1]
        while pending:
            yield (site := pending.pop())
            pending += reversed(list(self._find_operand_sites(site)))

    def _find_root_sites(self) -> Iterator[EvaluationSite]:
        executor = self.executor
        for template in executor.plan.templates:
            execution = replace(get_template_context(executor, template), functions=DisabledFunctions())
            yield from self._find_relation_sites(template.driver, execution)
            for operator in template.pipeline:
                make_context = _defer(self._make_template_context, template, operator, execution)
                yield from _make_root_sites(operator.get_children(), execution, make_context)
        execution = replace(executor.execution.with_new_log(), functions=DisabledFunctions())
        for operator in executor.plan.operators:
            if operator.phase != executor.plan.union.phase and executor.plan.output_filter:
                execution = replace(execution, self_rows=executor.kept_rows)
            columns = [*operator.steps] if isinstance(operator, nodes.Project) else []
            own_execution = get_column_context(execution, columns[0]) if columns else execution
            make_context = _defer(_make_output_context, operator, own_execution)
            yield from _make_root_sites(operator.get_children(), own_execution, make_context)

    def _make_template_context(
        self, template: nodes.RowTemplatePlan, operator: nodes.UnaryRelation, execution: ExecutionContext
    ) -> EvaluationContext:
        """A projection is examined on the rows that the template kept, and any other operator on its input."""
        batch = get_derived_rows(self.executor, template)
        if not isinstance(operator, nodes.Project):
            operators = get_operators_before(template, operator)
        elif needs_discarded_rows(template, operator):
            operators = nodes.split_pipeline(operator, template.driver)[1]
        else:
            return EvaluationContext(batch, execution)
        with suppress(FunctionCallRequired):  # If the replay needs a function call, only the kept rows are known.
            batch = replay_template(self.executor, template, operators, execution)
        return EvaluationContext(batch, execution)

    def _find_relation_sites(self, relation: nodes.Relation, execution: ExecutionContext) -> Iterator[EvaluationSite]:
        """A relation's steps are examined on its output, which holds them, and its other nodes on its first input."""
        if relation in self._visited:
            return
        self._visited.add(relation)
        inputs = [node for node in relation.get_inputs() if isinstance(node, nodes.Relation)]
        for input_relation in inputs:
            yield from self._find_relation_sites(input_relation, execution)
        for child in relation.get_children():
            source = relation if isinstance(child, nodes.NamedExpr) else inputs[0]
            yield from _make_root_sites([child], execution, partial(_make_relation_context, source, execution))

    def _find_operand_sites(self, site: EvaluationSite) -> Iterator[EvaluationSite]:
        node = site.node
        if isinstance(node, nodes.JoinCondition):
            yield from self._find_relation_sites(node.relation, site.execution)
        get_masks = _defer(_make_guard_masks, site)
        for operand in node.get_operands():
            if not isinstance(operand.node, LEAF_CLASSES) and (operand_site := self._make_operand_site(site, operand)):
                if operand.guard:
                    operand_site.make_context = _defer(
                        _apply_guard, operand_site.make_context, get_masks, operand.guard
                    )
                yield operand_site

    def _make_operand_site(self, site: EvaluationSite, operand: Operand) -> EvaluationSite | None:
        """Return the site of `operand` without its guard, or None if it is not examined or has already been."""
        child = EvaluationSite(
            operand.node, site.root, site.execution, site.make_context, site, site.make_outer_context, site.join
        )
        match operand.rows:
            case OperandRows.SAME:
                return child
            case OperandRows.WINDOW:
                return replace(child, make_context=_defer(_make_window_context, site))
            case OperandRows.OUTER:
                outer = site.make_outer_context
                return replace(child, make_context=outer, make_outer_context=None, join=None) if outer else None
            case OperandRows.RECORDS:
                records = operand.records
                assert isinstance(records, nodes.RecordSet)
                child.make_context = partial(_make_records_context, records, site.make_context)
                child.root = operand.node if site.node is records else site.root
                if not isinstance(records, nodes.JoinCondition):
                    return replace(child, join=None)
                # A window among a join's steps runs on its pairs, which the analysis does not rebuild.
                if operand.node in self._visited or (operand.node in records.steps and nodes.has_window(operand.node)):
                    return None
                self._visited.add(operand.node)
                return replace(child, make_outer_context=site.make_context, join=records)


def _defer[T, **P](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Callable[[], T]:
    """Return a function that makes this call once, on first use. It is much cheaper to create than a `cache`."""
    results: list[T] = []

    def get_result() -> T:
        if not results:
            results.append(function(*args, **kwargs))
        return results[0]

    return get_result


def _make_root_sites(
    roots: Iterable[Node], execution: ExecutionContext, make_context: ContextFactory
) -> Iterator[EvaluationSite]:
    return (EvaluationSite(root, root, execution, make_context) for root in roots if not _is_copy(root))


def _is_copy(root: Node) -> bool:
    return isinstance(root.value if isinstance(root, nodes.NamedExpr) else root, LEAF_CLASSES)


def _make_output_context(operator: nodes.UnaryRelation, execution: ExecutionContext) -> EvaluationContext:
    batch = execution.self_rows
    assert batch
    if isinstance(operator, nodes.Project) and (templates := operator.templates) is not None:
        return EvaluationContext(batch, execution, lambda: batch.values[TEMPLATE_KEY].series.is_in(templates))
    return EvaluationContext(batch, execution)


def _make_relation_context(relation: nodes.Relation, execution: ExecutionContext) -> EvaluationContext:
    return EvaluationContext(replay_relation(relation, execution), execution)


def _make_records_context(records: nodes.RecordSet, make_context: ContextFactory) -> EvaluationContext:
    """Return a context on all the records from which `records` selects."""
    context = make_context()
    batch, execution = context.batch, context.execution
    if isinstance(records, nodes.JoinCondition):
        # If the relation is an inner join, its `outer` is its own left side, not the rows of this join.
        batch = replace(replay_relation(records.relation, execution), outer=None)
    elif isinstance(records, nodes.GroupRows) and batch.group_rows:
        batch = batch.group_rows[0]
    return EvaluationContext(batch, execution)


def _make_window_context(site: EvaluationSite) -> EvaluationContext:
    context, node = site.context, site.node
    if isinstance(node, WindowFunction) and _can_evaluate(node.resolved_window.group_by, context.batch):
        return EvaluationContext(
            context.batch,
            context.execution,
            lambda: select_window_partitions(node.resolved_window, context)[0].selection_mask,
        )
    return EvaluationContext(context.batch, context.execution)


def _make_guard_masks(site: EvaluationSite) -> GuardMasks:
    def get_values(node: Expr) -> Vector | None:
        return values[0] if (values := site.evaluate_operands(node)) else None

    return GuardMasks(site.node, site.context.height, cache(get_values))


def _apply_guard(make_context: ContextFactory, get_masks: Callable[[], GuardMasks], guard: Guard) -> EvaluationContext:
    context = make_context()

    def make_mask() -> pl.Series | None:
        mask = get_masks().get_mask(guard)
        return context.selection_mask if mask is None else context.intersect_mask(mask)

    return EvaluationContext(context.batch, context.execution, make_mask)


def _can_evaluate(roots: Iterable[Node], batch: Batch) -> bool:
    """Return whether `batch` holds everything that `roots` read from their own rows."""
    fields, pending = (batch.group_rows[0] if batch.group_rows else batch).values, list(roots)
    while pending:
        match node := pending.pop():
            case nodes.OuterReference() if not batch.outer:
                return False
            case nodes.FieldRef() if node.key not in fields:
                return False
            case nodes.GroupRows() if not batch.group_rows:
                return False
        pending += [each.node for each in node.get_operands() if each.rows in (OperandRows.SAME, OperandRows.WINDOW)]
    return True
