"""Row-level lineage: links the batches of a finished run, so that a value can be traced to its derivation or input."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from copy import replace
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import Any

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.engine.analysis.replay import (
    get_column_context,
    get_derived_rows,
    get_operators_before,
    get_template_context,
    needs_discarded_rows,
    replay_operators,
    replay_relation,
)
from yamaa.engine.context import EvaluationContext, ExecutionContext
from yamaa.engine.executor import Executor
from yamaa.engine.joins.matching import RIGHT_INDEX_KEY
from yamaa.engine.relations.repeat import SOURCE_INDEX_KEY
from yamaa.engine.vectors.batch import TEMPLATE_KEY, Batch


@dataclass(eq=False)
class LineageFrame:
    """A batch, the steps that were evaluated on it, and the frame from which its other values come."""

    batch: Batch
    execution: ExecutionContext
    base: LineageFrame | None = None
    base_index: pl.Series | None = None
    """For each row, its index in `base`; None if the rows are the same."""
    steps: Mapping[str, nodes.NamedExpr | None] = field(default_factory=dict)
    """By key. None for a value that the operator generates."""
    step_templates: Mapping[str, list[int]] = field(default_factory=dict)
    """For each step that ran on the rows of some templates only, their numbers."""
    step_frames: Mapping[str, LineageFrame] = field(default_factory=dict)
    """For each step that ran when only the first rows existed, the frame of those rows."""
    base_keys: Mapping[str, str] = field(default_factory=dict)
    """For each value that has another key in `base`, that key."""
    group_frame: LineageFrame | None = None
    """The frame of `batch.group_rows`."""
    outer_frame: LineageFrame | None = None
    """The frame of `batch.outer`."""
    scan: nodes.Scan | None = None
    find_union_input: Callable[[int], tuple[LineageFrame, int]] | None = None
    """For a union, maps a row to the frame of its input and its index there."""

    def make_context(self) -> EvaluationContext:
        return EvaluationContext(self.batch, self.execution.with_new_log())

    def find_origin(self, key: str, row: int) -> tuple[LineageFrame, int, nodes.NamedExpr | None]:
        """Return the frame, row and step that derived `key` on `row`. The step is None for an input field."""
        templates = self.step_templates.get(key)
        if key in self.steps and (templates is None or self.batch.values[TEMPLATE_KEY].series[row] in templates):
            return self.step_frames.get(key, self), row, self.steps[key]
        if self.find_union_input:
            frame, row = self.find_union_input(row)
            return frame.find_origin(key, row)
        if self.base:
            base_row = row if self.base_index is None else self.base_index[row]
            return self.base.find_origin(self.base_keys.get(key, key), base_row)
        return self, row, None


class LineageTracer:
    """Builds the frames of a finished run on demand, by applying `RELATION_RULES` to its relations."""

    def __init__(self, executor: Executor) -> None:
        assert executor.rows
        self.executor = executor
        self.trace_template = cache(self._trace_template)
        self._relation_frames: dict[tuple[nodes.Relation, Batch | None], LineageFrame] = {}
        frame, output_filter = None, executor.plan.output_filter
        for relation in executor.plan.pipeline:
            if relation is not output_filter:  # A kept row's values can come from rows that were not kept.
                frame = self._apply_rule(relation, executor.rows, executor.execution, frame)
        assert frame
        executions = {name: get_column_context(frame.execution, name) for name in frame.steps}
        frame.step_frames = {
            name: LineageFrame(execution.self_rows, execution, frame)
            for name, execution in executions.items()
            if execution is not frame.execution and execution.self_rows
        }
        self.output = frame
        """The rows of all templates in construction order, with every column."""

    def trace_relation(self, relation: nodes.Relation, execution: ExecutionContext) -> LineageFrame:
        """Return the frame of an input or intermediate."""
        key = relation, execution.self_rows
        if key not in self._relation_frames:
            base = self.trace_relation(relation.input, execution) if isinstance(relation, nodes.UnaryRelation) else None
            batch = replay_relation(relation, execution)
            self._relation_frames[key] = self._apply_rule(relation, batch, execution, base)
        return self._relation_frames[key]

    def _trace_template(self, number: int) -> LineageFrame:
        """Projections are traced on the rows that the template kept, so only what its filter reads is recomputed."""
        executor = self.executor
        template = executor.plan.templates[number]
        execution, operators = get_template_context(executor, template), template.pipeline
        kept_batches: dict[nodes.Relation, Batch] = {template.root: executor.template_batches[number]}
        for operator in operators:
            if isinstance(operator, nodes.Project) and not needs_discarded_rows(template, operator):
                kept_batches[operator] = get_derived_rows(executor, template)
        if (row_filter := template.filter_node) and (projection := row_filter.input) in kept_batches:
            assert isinstance(projection, nodes.Project)
            later_operators = operators[operators.index(row_filter) + 1 :]
            operators = [*get_operators_before(template, row_filter), row_filter, projection, *later_operators]
        frame = self.trace_relation(template.driver, execution)
        # The driver's batch is used as it was kept, because the frame of SELF holds the rows of all templates.
        batch = executor.driver_batches[number]
        for operator in operators:
            batch = kept_batches.get(operator) or replay_operators([operator], batch, execution)
            frame = self._apply_rule(operator, batch, execution, frame)
        return frame

    def _apply_rule(
        self, relation: nodes.Relation, batch: Batch, execution: ExecutionContext, base: LineageFrame | None
    ) -> LineageFrame:
        return RELATION_RULES[type(relation)](relation, LineageFrame(batch, execution, base), self)


def index_steps(*steps: nodes.NamedExpr) -> dict[str, nodes.NamedExpr]:
    return {step.key: step for step in steps}


def _trace_scan(relation: nodes.Scan, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    return replace(frame, scan=relation)


def _trace_self_reference(relation: nodes.SelfReference, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    return tracer.output


def _trace_finished_rows(relation: nodes.FinishedRows, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    """They are the first rows of the output."""
    keys = {relation.make_reference(name, relation.location).key: name for name in relation.columns}
    return replace(frame, base=tracer.output, base_keys=keys)


def _trace_inner_join(relation: nodes.InnerJoin, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    return replace(
        frame,
        base=tracer.trace_relation(relation.match.relation, frame.execution),
        base_index=frame.batch.values[RIGHT_INDEX_KEY].series,
        steps=index_steps(*relation.steps.values()),
        outer_frame=tracer.trace_relation(relation.left, frame.execution),
    )


def _trace_union(relation: nodes.Union, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    offsets = list(accumulate((batch.height for batch in tracer.executor.template_batches[:-1]), initial=0))

    def find_input(row: int) -> tuple[LineageFrame, int]:
        number = bisect_right(offsets, row) - 1
        return tracer.trace_template(number), row - offsets[number]

    group_frame = tracer.trace_template(0).group_frame if frame.batch.group_rows else None
    return replace(frame, find_union_input=find_input, group_frame=group_frame)


def _trace_projection(relation: nodes.Project, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    """Consecutive projections of one batch share a frame, so that finding a column takes one lookup."""
    assert frame.base
    frame = frame.base if frame.base.batch is frame.batch else replace(frame, group_frame=frame.base.group_frame)
    steps = index_steps(*relation.steps.values())
    templates = {} if relation.templates is None else dict.fromkeys(steps, relation.templates)
    return replace(frame, steps={**frame.steps, **steps}, step_templates={**frame.step_templates, **templates})


def _trace_filter(relation: nodes.Filter, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    base = frame.base
    assert base
    kept_rows, group_frame = base.make_context().evaluate_predicate(relation.predicate).arg_true(), None
    if base.batch.group_rows and frame.batch.group_rows:
        kept_records = base.batch.group_rows[1].numbers.is_in(kept_rows.implode()).arg_true()
        group_frame = LineageFrame(frame.batch.group_rows[0], frame.execution, base.group_frame, kept_records)
    return replace(frame, base_index=kept_rows, group_frame=group_frame)


def _trace_repeat(relation: nodes.Repeat, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    index_key = relation.make_index_reference(relation.location).key
    return replace(frame, base_index=frame.batch.values[SOURCE_INDEX_KEY].series, steps={index_key: None})


def _trace_grouping(
    relation: nodes.Aggregate | nodes.MergeKeys, frame: LineageFrame, tracer: LineageTracer
) -> LineageFrame:
    """A group's keys come from its first record. `MergeKeys` forms no groups if all keys are distinct."""
    group_rows = frame.batch.group_rows
    return replace(frame, base_index=group_rows[1].arg_first(), group_frame=frame.base) if group_rows else frame


def _trace_template_rows(relation: nodes.TemplateRows, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    return replace(frame, group_frame=frame.base and frame.base.group_frame)


def _trace_unchanged_rows(relation: nodes.UnaryRelation, frame: LineageFrame, tracer: LineageTracer) -> LineageFrame:
    """The operator derives nothing. `Sort` is one of these, because lineage indexes rows in construction order."""
    assert frame.base
    return frame.base


RELATION_RULES: Mapping[type[nodes.Relation], Callable[[Any, LineageFrame, LineageTracer], LineageFrame]] = {
    nodes.Scan: _trace_scan,
    nodes.SelfReference: _trace_self_reference,
    nodes.FinishedRows: _trace_finished_rows,
    nodes.InnerJoin: _trace_inner_join,
    nodes.Union: _trace_union,
    nodes.Project: _trace_projection,
    nodes.Window: _trace_projection,
    nodes.History: _trace_projection,
    nodes.Filter: _trace_filter,
    nodes.Repeat: _trace_repeat,
    nodes.Aggregate: _trace_grouping,
    nodes.MergeKeys: _trace_grouping,
    nodes.TemplateRows: _trace_template_rows,
    nodes.Check: _trace_unchanged_rows,
    nodes.KeyCheck: _trace_unchanged_rows,
    nodes.Sort: _trace_unchanged_rows,
    nodes.Select: _trace_unchanged_rows,
}
"""By exact class. A rule receives a frame with the relation's batch and its input as `base`, and adds the links."""
