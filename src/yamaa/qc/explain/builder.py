"""Builds explanation trees for many rows at once. The engine computes every value."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.describe.descriptions import format_phrase
from yamaa.describe.renderer import strip_implicit_casts
from yamaa.engine.context import EvaluationContext, ExecutionListener
from yamaa.engine.executor import Executor
from yamaa.engine.log import format_value
from yamaa.engine.vectors.batch import TEMPLATE_KEY, Batch
from yamaa.engine.vectors.group_ids import invert_index
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_row_index
from yamaa.qc.explain.error_notes import ErrorAnnotator
from yamaa.qc.explain.lineage import LineageFrame, LineageTracer
from yamaa.qc.explain.tree import Explanation, Record, RowExplanations
from yamaa.runner.results import Run

LineageRule = Callable[[Expr, LineageFrame, RowExplanations, "ExplanationBuilder"], None]

_MIN_BATCH_ROWS_PER_REQUESTED_ROW = 1000
"""Above this ratio, an elementwise expression is evaluated on the requested rows instead of on the whole batch."""


class _ValueCache(ExecutionListener):
    """Stores the value of every subexpression that is evaluated on `batch`."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.vectors: dict[Expr, Vector] = {}

    def on_value(self, node: Expr, context: EvaluationContext, values: Vector) -> None:
        if context.batch is self.batch:
            self.vectors[node] = values


class ExplanationBuilder:
    """The operations with which lineage rules extend explanations. `pending` queues the parts still to expand."""

    def __init__(
        self,
        run: Run,
        executor: Executor,
        list_limit: int,
        explain_node: LineageRule,
        get_producer: Callable[[Run], ExplanationBuilder],
    ) -> None:
        self.run, self.plan, self.list_limit = run, executor.plan, list_limit
        self.tracer = LineageTracer(executor)
        self.output = self.tracer.output
        self.annotator = ErrorAnnotator(run, executor)
        self.pending: deque[tuple[Expr, LineageFrame, RowExplanations]] = deque()
        self.format_phrase = cache(lambda node: format_phrase(node, self.plan))
        self._explain_node, self._get_producer = explain_node, get_producer
        self._pending_producers: list[ExplanationBuilder] = []
        self._get_value_cache, self._make_record = cache(_ValueCache), cache(self._create_record)
        self._shared_parts: dict[tuple[LineageFrame, int, str], list[Explanation]] = {}

    def add_part(self, node: Expr, frame: LineageFrame, parents: RowExplanations, role: str = "") -> RowExplanations:
        """Append an explanation of `node` to each of `parents`, and queue the new parts for expansion."""
        if not parents:
            return []
        rows, visible_node, items = [row for row, _ in parents], strip_implicit_casts(node), []
        values, phrase = self.evaluate_rows(node, frame, rows), self.format_phrase(visible_node)
        column = _get_output_column(visible_node)
        indices = self.get_output_indices(rows) if frame is self.output else [parent.row for _, parent in parents]
        location, dataset = node.location, self.plan.name
        for (row, parent), value, index in zip(parents, values, indices, strict=True):
            part = Explanation(phrase, value, location, role, dataset=dataset, column=column, row=index)
            parent.parts.append(part)
            items.append((row, part))
        self.annotator.add_error_notes(visible_node, frame.batch, items)
        self.pending.append((visible_node, frame, items))
        return items

    def add_cells(self, column: str, rows: Sequence[int]) -> RowExplanations:
        """Return an explanation of `column` for each of `rows`, which index the output, and queue it for expansion."""
        column_plan, order = self.plan.columns[column], self.tracer.executor.order
        reference = nodes.ColumnRef(name=column, dtype=column_plan.type, location=column_plan.declared.location)
        batch_rows = rows if order is None else gather_values(Vector(order), rows)
        root, rule = Explanation("", None), f"{self.plan.name}.{column}"
        cells = self.add_part(reference, self.output, [(row, root) for row in batch_rows])
        for _, cell in cells:
            cell.rule = rule
        return cells

    def expand_pending(self) -> None:
        """Apply the lineage rules to the queued parts and to the parts that they add, here and in upstream runs."""
        builders = [self]
        for builder in builders:
            while builder.pending:
                self._explain_node(*builder.pending.popleft(), builder)
            builders += builder._pending_producers
            builder._pending_producers.clear()

    def add_operands(
        self, operands: Iterable[Node | None], frame: LineageFrame, parents: RowExplanations, role: str = ""
    ) -> None:
        """Add a part for each of `operands` that is not a constant. A repeated reference is added once."""
        distinct = {get_operand_key(node): node for node in _find_expressions(operands)}
        for node in distinct.values():
            if not isinstance(strip_implicit_casts(node), Constant):
                self.add_part(node, frame, parents, role)

    def follow_reference(self, key: str, name: str, frame: LineageFrame, items: RowExplanations) -> None:
        """Link each of `items` to the expression that derived `key`, or to the input record that stores it."""
        groups: dict[tuple[LineageFrame, nodes.NamedExpr | None], RowExplanations] = defaultdict(list)
        for row, item in items:
            origin, row, step = frame.find_origin(key, row)
            if step and (parts := self._shared_parts.setdefault((origin, row, key), item.parts)) is not item.parts:
                item.parts = parts
            else:
                groups[origin, step].append((row, item))
        for (origin, step), group in groups.items():
            if step:
                self.add_part(step.value, origin, group)
            elif origin.scan:
                self._add_input_records(origin.scan, name, group)

    def evaluate_rows(self, node: Expr, frame: LineageFrame, rows: Sequence[int]) -> list[Any]:
        """Return the values of `node` on `rows` as Python objects."""
        values = self.evaluate_vector(node, frame, rows).series
        if isinstance(values.dtype, pl.Struct):
            return [next((each for each in (union or {}).values() if each is not None), None) for union in values]
        return values.to_list()

    def evaluate_vector(self, node: Expr, frame: LineageFrame, rows: Sequence[int]) -> Vector:
        """Return the values of `node` on `rows`. A user-defined function is called for those rows only."""
        batch, index = frame.batch, pl.Series(rows, dtype=pl.UInt32)
        value_cache = self._get_value_cache(batch)
        if values := value_cache.vectors.get(node):
            return values.take(index)
        context = frame.make_context()
        is_sparse = batch.height > _MIN_BATCH_ROWS_PER_REQUESTED_ROW * len(rows)
        if is_sparse and not self.run.errors and _is_row_local(node, batch):
            return EvaluationContext(batch.take(index), context.execution).evaluate(node)
        if any(isinstance(part, nodes.FunctionCall) for part in node.walk()):
            context = context.with_mask(make_row_index(batch.height).is_in(rows))
        else:
            context.execution.listeners.append(value_cache)
        values = context.evaluate(node)
        self.annotator.add_errors(context.execution.log.errors)
        return values.take(index)

    def identify_rows(self, frame: LineageFrame, rows: Sequence[int]) -> list[tuple[str, list[Record]]]:
        """Return, for each of `rows`, its formatted keys (if it has any) and its input records."""
        vectors = frame.batch.values
        keys = {key: gather_values(vectors[key], rows) for key in self.plan.keys if key in vectors}
        numbers = {name: gather_values(values, rows) for name, values in frame.batch.get_record_numbers().items()}
        template_numbers = gather_values(vectors[TEMPLATE_KEY], rows) if TEMPLATE_KEY in vectors else None
        identities = []
        for i in range(len(rows)):
            is_grouped = template_numbers and self.plan.templates[template_numbers[i]].mode == "groups"
            records = [self._make_record(name, each[i]) for name, each in numbers.items() if each[i] and not is_grouped]
            identities.append((", ".join(f"{key}={format_value(each[i])}" for key, each in keys.items()), records))
        return identities

    def get_output_indices(self, rows: Sequence[int]) -> Sequence[int | None]:
        """Convert `rows` from construction order to output order. A row that `output.filter` removed gives None."""
        return gather_values(self._output_indices, rows) if self._output_indices else rows

    @cached_property
    def _output_indices(self) -> Vector | None:
        order = self.tracer.executor.order
        return None if order is None else Vector(invert_index(order, self.output.batch.height))

    def _create_record(self, input_name: str, number: int) -> Record:
        is_in_memory = self.run.input_details[input_name][1]["profile"] == "memory"
        has_file = not is_in_memory or input_name in self.run.producers
        return Record(input_name, number, self.plan.inputs[input_name].path if has_file else None)

    def _add_input_records(self, scan: nodes.Scan, name: str, items: RowExplanations) -> None:
        for row, item in items:
            item.records.append(self._make_record(scan.name, row + 1))
        producer = self.run.producers.get(scan.name)
        if producer and producer.executor and not producer.partitioned_run and name != scan.declared.ordinal:
            self._pending_producers.append(builder := self._get_producer(producer))
            cells = builder.add_cells(name, [row for row, _ in items])
            for (_, item), (_, cell) in zip(items, cells, strict=True):
                item.parts.append(cell)


def gather_values(values: Vector, rows: Sequence[int]) -> list[Any]:
    return values.gather(pl.Series(rows, dtype=pl.UInt32)).to_list()


def get_operand_key(node: Expr) -> object:
    """Return a key that is equal for references to one column or field, and otherwise unique to `node`."""
    return str(node) if isinstance(node, nodes.ColumnRef | nodes.FieldRef) else node


def _get_output_column(node: Expr) -> str | None:
    """Return the name of the output column that `node` refers to, directly or through SELF."""
    match node:
        case nodes.ColumnRef(name=name) | nodes.FieldRef(name=name, relation=nodes.SelfReference()):
            return str(name)
    return None


def _is_row_local(node: Expr, batch: Batch) -> bool:
    """Return whether `node` can be evaluated on a subset of `batch`: it is elementwise and its fields are stored."""
    return all(
        part.is_elementwise and (not isinstance(part, nodes.FieldRef) or part.key in batch.values)
        for part in node.walk()
        if isinstance(part, Expr)
    )


def _find_expressions(operands: Iterable[Node | None]) -> Iterator[Expr]:
    for operand in filter(None, operands):
        yield from [operand] if isinstance(operand, Expr) else _find_expressions(operand.get_children())
