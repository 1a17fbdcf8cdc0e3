"""The lineage rule of each expression class: which parts explain its value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, islice
from typing import Any

import polars as pl

from yamaa.compiler.model.ops import choice, windows
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.traversal import has_window
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr, Guard, Node
from yamaa.describe import descriptions
from yamaa.describe.lines import format_lines
from yamaa.diagnostics import format_count
from yamaa.engine.analysis.comparisons import reads_window_rows
from yamaa.engine.expressions.guards import apply_guard_test
from yamaa.engine.expressions.lookups import evaluate_lookup
from yamaa.engine.expressions.windows import sort_window_partitions
from yamaa.engine.joins.aggregation import capture_matches
from yamaa.engine.joins.matching import RIGHT_INDEX_KEY
from yamaa.engine.log import format_value
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_row_index, set_null_where
from yamaa.qc.explain.builder import ExplanationBuilder, gather_values, get_operand_key
from yamaa.qc.explain.lineage import LineageFrame, index_steps
from yamaa.qc.explain.row_sets import WindowRowFinder, add_row_sets, find_group_value_rows
from yamaa.qc.explain.tree import Explanation, RowExplanations
from yamaa.types import Type

SourceRows = list[tuple[Explanation, list[int]]]
"""Explanations, each with the indices of the records from which its value was computed."""


def explain_node(node: Expr, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder) -> None:
    """Add to each of `items`, which are explanations of `node`, the parts that explain its value."""
    LINEAGE_RULES[type(node)](node, frame, items, builder)


def _select_operands(
    node: Expr, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> Iterator[tuple[Expr, RowExplanations]]:
    """Yield each operand of the elementwise `node` with the `items` whose rows evaluate it."""
    items_by_guard: dict[Guard | None, RowExplanations] = {None: items}

    def select_items(guard: Guard | None) -> RowExplanations:
        if guard and guard not in items_by_guard:
            if selected := select_items(guard.parent):
                values = builder.evaluate_vector(guard.value, frame, [row for row, _ in selected])
                selected = list(compress(selected, apply_guard_test(node, guard, values)))
            items_by_guard[guard] = selected
        return items_by_guard[guard]

    for operand in node.get_operands():
        assert isinstance(operand.node, Expr)
        yield operand.node, select_items(operand.guard)


def _explain_elementwise(node: Expr, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder) -> None:
    explained: set[tuple[object, Explanation]] = set()
    for operand, selected in _select_operands(node, frame, items, builder):
        key = get_operand_key(operand)
        builder.add_operands([operand], frame, [(row, item) for row, item in selected if (key, item) not in explained])
        explained.update((key, item) for _, item in selected)


def _explain_column_ref(
    node: nodes.ColumnRef, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    builder.follow_reference(node.name, node.name, frame, items)


def _explain_field_ref(
    node: nodes.FieldRef, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    if node.key in frame.batch.values:
        builder.follow_reference(node.key, node.name, frame, items)
    else:
        _explain_group_value(
            nodes.GroupValue(field=node, records=nodes.GroupRows(location=node.location), location=node.location),
            frame,
            items,
            builder,
        )


def _explain_outer_reference(
    node: nodes.OuterReference, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    assert frame.outer_frame and frame.batch.outer
    left_indices = frame.batch.outer[1]
    builder.add_part(node.value, frame.outer_frame, [(left_indices[row], item) for row, item in items])


def _explain_case(node: choice.Case, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder) -> None:
    operands, resolved = _select_operands(node, frame, items, builder), set[Explanation]()
    for number, branch in enumerate(node.branches, 1):
        if branch.when:
            builder.add_part(branch.when, frame, next(operands)[1], f"branch {number}")
        selected = next(operands)[1]
        builder.add_part(branch.value, frame, selected, "then" if branch.when else "otherwise")
        resolved.update(item for _, item in selected)
    for item in (item for _, item in items if item not in resolved):
        item.notes.append("No branch applies.")


def _explain_first_available(
    node: choice.FirstAvailable, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    for source, selected in islice(_select_operands(node, frame, items, builder), len(node.sources)):
        builder.add_part(source, frame, selected)


def _explain_lowered_operation(
    node: nodes.LoweredOperation, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    explain_node(node.value, frame, items, builder)


def _explain_lookup_field(
    node: nodes.LookupField, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    lookup, match, result = node.lookup, node.lookup.match, evaluate_lookup(node.lookup, frame.make_context())
    rows, rule = [row for row, _ in items], format_lines(descriptions.describe_lookup(lookup)).splitlines()
    selected_items: RowExplanations = []
    ambiguous_items: RowExplanations = []
    record_indices = dict(zip((item for _, item in items), gather_values(result.record_index, rows), strict=True))
    for (row, item), matches in zip(items, gather_values(result.match_count, rows), strict=True):
        count = 0 if record_indices[item] is None else matches
        item.notes += [*rule, f"Found {format_count(count, 'record')}."]
        selected_items += [(row, item)] * (count == 1 or bool(count and (lookup.keep or lookup.nearest)))
        ambiguous_items += [(row, item)] * (count > 1)
    right_frame = builder.tracer.trace_relation(match.relation, frame.execution)
    if any(map(has_window, match.steps)):
        # The window ran on all of a row's matches, so the selected record is explained among them.
        for source_frame, sources in _find_source_rows(match, frame, selected_items, builder):
            right_indices = source_frame.batch.values[RIGHT_INDEX_KEY].series
            selected_pairs = [
                (row, item)
                for item, source_rows in sources
                for row in source_rows
                if right_indices[row] == record_indices[item]
            ]
            builder.add_part(node.field, source_frame, selected_pairs, "chosen")
    else:
        pairs = result.selected_records.copy()
        pairs.outer = frame.batch, make_row_index(frame.batch.height)
        source_frame = LineageFrame(
            pairs,
            frame.execution,
            right_frame,
            result.record_index.series,
            index_steps(*match.steps),
            outer_frame=frame,
        )
        builder.add_part(node.field, source_frame, selected_items, "chosen")
    order = [lookup.nearest.source] if lookup.nearest else [term.variable for term in lookup.order_by]
    for source_frame, sources in _find_source_rows(match, frame, ambiguous_items, builder):
        _list_source_rows(node.field, order, source_frame, sources, builder, "candidate")
    builder.add_operands(
        [*_find_matching_operands(match, *lookup.order_by), lookup.nearest and lookup.nearest.to],
        frame,
        items,
        "matched on",
    )


def _explain_group_value(
    node: nodes.GroupValue, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    if not (frame.group_frame and frame.batch.group_rows):
        return builder.add_operands([node.field, node.records.filter], frame, items)
    records, group_ids = frame.batch.group_rows
    if not node.records.filter:  # a group of one record is explained as a plain field reference
        rows = pl.Series([row for row, _ in items], dtype=pl.UInt32)
        single_record_indices = set_null_where(group_ids.arg_first().gather(rows), group_ids.sizes.gather(rows) != 1)
        single_record_items = [
            (record, item) for record, (_, item) in zip(single_record_indices, items, strict=True) if record is not None
        ]
        builder.follow_reference(node.field.key, node.field.name, frame.group_frame, single_record_items)
        items = list(compress(items, single_record_indices.is_null()))
    return _explain_group_candidates(node, frame, records, items, builder) if items else None


def _explain_group_candidates(
    node: nodes.GroupValue, frame: LineageFrame, records: Batch, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    group_frame = frame.group_frame or frame
    records.values[RIGHT_INDEX_KEY] = Vector(make_row_index(records.height).cast(pl.Int64))
    tests = [_make_not_null_predicate(node.field), *filter(None, [node.records.filter])]
    usable_records = node.records.replace(
        filter=operators.LogicalExpr(operator="AND", operands=tests, dtype=Type.BOOL, location=node.location)
    )
    row_index = node.field.replace(key=RIGHT_INDEX_KEY, dtype=Type.INT)
    index_expression = node.replace(
        field=row_index, records=usable_records, keep=node.keep or "first", absent=None, dtype=Type.INT
    )
    supplying_rows = _find_supplying_rows(index_expression, frame, items, builder)
    chosen_items = [(row, item) for item, row in supplying_rows.items() if row is not None]
    builder.add_part(node.field, group_frame, chosen_items, "chosen")
    for source_frame, sources in _find_source_rows(node.records, frame, items, builder):
        read_rows = [
            (item, find_group_value_rows(node, source_frame, rows, supplying_rows[item])) for item, rows in sources
        ]
        add_row_sets([node.field], source_frame, read_rows, builder)
        for item, source_rows in sources:
            item.notes.append(f"The row has {format_count(len(source_rows), 'such record')}.")
        order = [term.variable for term in node.order_by]
        _list_source_rows(
            node.field, order, source_frame, [each for each in sources if len(each[1]) > 1], builder, "candidate"
        )


def _explain_aggregate_call(
    node: nodes.AggregateCall, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    for source_frame, sources in _find_source_rows(node.records, frame, items, builder):
        for item, source_rows in sources:
            item.notes.append(f"Over {format_count(len(source_rows), source_frame.batch.row_label)}.")
        add_row_sets([node.argument], source_frame, sources, builder)
        if node.function in ("ONLY", "FIRST", "MIN", "MAX"):
            values = _evaluate_source_rows(node.argument, source_frame, sources, builder)
            supplying_rows = [
                (next((r for r in source_rows if values[r] == item.value), None), item) for item, source_rows in sources
            ]
            _explain_other_row(
                node.argument,
                source_frame,
                [(row, item) for row, item in supplying_rows if row is not None],
                builder,
                "chosen",
            )
            sources = [each for each in sources if len(each[1]) > 1]
        else:
            _explain_other_row(
                node.argument,
                source_frame,
                [(source_rows[0], item) for item, source_rows in sources if source_rows],
                builder,
                "first",
            )
        _list_source_rows(
            node.argument, [term.variable for term in node.order_by], source_frame, sources, builder, "among"
        )
    builder.add_operands(_find_matching_operands(node.records), frame, items, "matched on")


def _explain_window(
    node: windows.WindowFunction, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> None:
    ordering, rows, sources = sort_window_partitions(node, frame.make_context())[1], [row for row, _ in items], []
    groups = ordering.groups.numbers.gather(rows)
    starts, ends = (ordering.partition_ids.search_sorted(groups, "right" if end else "left") for end in (False, True))
    operands: list[Node] = list(node.get_children())
    supplying_rows: dict[Explanation, int | None] = {}
    if isinstance(node, windows.RowValue | windows.CarryForward):
        row_index: Expr = nodes.RowIdentity(dtype=Type.INT, location=node.location)
        if isinstance(node, windows.CarryForward):
            branch = choice.Branch(when=_make_not_null_predicate(node.source), then=row_index, location=node.location)
            row_index = choice.Case(branches=[branch], dtype=Type.INT, location=node.location)
        supplying_rows = _find_supplying_rows(node.replace(source=row_index, dtype=Type.INT), frame, items, builder)
        chosen_items = [(row, item) for item, row in supplying_rows.items() if row is not None]
        _explain_other_row(node.source, frame, chosen_items, builder, "chosen")
        operands = [node.resolved_window]
    row_finder, read_rows = WindowRowFinder(node, ordering, frame), []
    for (_, item), sorted_index, start, end in zip(
        items, ordering.sorted_index.gather(rows), starts, ends, strict=True
    ):
        if sorted_index is None:
            item.notes.append("The window's filter leaves this one out.")
            continue
        size = format_count(end - start, frame.batch.row_label)
        item.notes.append(f"This is number {sorted_index - start + 1:,} of {size} in its window.")
        first = max(start, min(sorted_index - builder.list_limit // 2, end - builder.list_limit))
        sources.append((item, ordering.row_index[first : min(end, first + builder.list_limit)].to_list()))
        read_rows.append((item, row_finder.find_rows(start, sorted_index, end, supplying_rows.get(item))))
    order, source = [term.variable for term in node.resolved_window.order_by], getattr(node, "source", None)
    add_row_sets([source] if source else order, frame, read_rows, builder)
    _list_source_rows(source or node, order, frame, sources, builder, "in order")
    builder.add_operands(operands, frame, items)


def _find_supplying_rows(
    index_expression: Expr, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> dict[Explanation, int | None]:
    indices = builder.evaluate_rows(index_expression, frame, [row for row, _ in items])
    return {item: index for (_, item), index in zip(items, indices, strict=True)}


def _find_source_rows(
    records: nodes.RecordSet, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder
) -> Iterator[tuple[LineageFrame, SourceRows]]:
    """Yield a frame for each batch of `records`, with the records that the engine aggregates for each item."""
    rows = [row for row, _ in items]
    if not items:
        return
    needs_all_rows = reads_window_rows(*_find_matching_operands(records))
    if isinstance(records, nodes.JoinCondition) and not (frame.batch.group_rows or needs_all_rows):
        index = pl.Series(rows, dtype=pl.UInt32)
        frame, rows = LineageFrame(frame.batch.take(index), frame.execution, frame, index), list(range(len(rows)))

    unfiltered = records if isinstance(records, nodes.JoinCondition) else records.replace(filter=None)
    batches, batch_numbers, group_numbers = capture_matches(unfiltered, frame.make_context())
    found = list(zip(items, gather_values(batch_numbers, rows), gather_values(group_numbers, rows), strict=True))
    for number, (batch, groups) in enumerate(batches):
        batch_items = [(item, group) for (_, item), batch_number, group in found if (batch_number or 0) == number]
        member_rows = groups.numbers.is_in([group for _, group in batch_items if group is not None]).arg_true()
        source_frame = frame.group_frame or frame if isinstance(records, nodes.GroupRows) else frame
        if isinstance(records, nodes.JoinCondition):
            right_frame, steps = (
                builder.tracer.trace_relation(records.relation, frame.execution),
                index_steps(*records.steps, *records.derivations),
            )
            source_frame = LineageFrame(
                batch, frame.execution, right_frame, batch.values[RIGHT_INDEX_KEY].series, steps, outer_frame=frame
            )
        elif records.filter:
            member_rows = member_rows.filter(
                pl.Series(builder.evaluate_rows(records.filter, source_frame, member_rows.to_list()), dtype=pl.Boolean)
            )
        source_rows: dict[int, list[int]] = {}
        for row, group in zip(member_rows, groups.numbers.gather(member_rows), strict=True):
            source_rows.setdefault(group, []).append(row)
        yield source_frame, [(item, source_rows.get(group, [])) for item, group in batch_items]


def _find_matching_operands(records: nodes.RecordSet, *others: Node) -> list[Expr]:
    """Return the expressions on the current row that determine which of `records` match it."""
    if not isinstance(records, nodes.JoinCondition):
        return records.group_by if isinstance(records, nodes.WindowPartition) else []
    operands = [*(part.left for part in records.key), *([records.between.value] if records.between else [])]
    for root in filter(None, [records.filter, *records.steps, *records.derivations, *others]):
        operands += [part.value for part in root.walk() if isinstance(part, nodes.OuterReference)]
    return [value for value in operands if not isinstance(value, nodes.RowIdentity)]


def _explain_other_row(
    node: Expr, frame: LineageFrame, items: RowExplanations, builder: ExplanationBuilder, role: str
) -> None:
    """Explain `node` on a row or record other than the current one, and identify that row in a note."""
    names = builder.identify_rows(frame, [row for row, _ in items])
    for (_, part), (keys, _) in zip(builder.add_part(node, frame, items, role), names, strict=True):
        part.notes += [f"On the row {keys}."] * bool(keys)
        part.row = part.row if frame is builder.output else None


def _list_source_rows(
    node: Expr, order: Sequence[Expr], frame: LineageFrame, sources: SourceRows, builder: ExplanationBuilder, role: str
) -> None:
    """List the first source records of each item, with their values of `node` and of the `order` terms."""
    listed_sources = [(item, source_rows[: builder.list_limit]) for item, source_rows in sources]
    rows = list(dict.fromkeys(row for _, source_rows in listed_sources for row in source_rows))
    if not rows:
        return
    terms = {
        builder.format_phrase(term): builder.evaluate_rows(term, frame, rows)
        for term in order
        if builder.format_phrase(term) != builder.format_phrase(node)
    }
    output_indices = builder.get_output_indices(rows) if frame is builder.output else [None] * len(rows)
    values, lines = builder.evaluate_rows(node, frame, rows), {}
    for i, (row, (keys, records)) in enumerate(zip(rows, builder.identify_rows(frame, rows), strict=True)):
        labels = [f"{name}={format_value(each[i])}" for name, each in terms.items()] if terms else [keys]
        phrase = ", ".join(filter(None, labels)) or builder.format_phrase(node)
        lines[row] = Explanation(
            phrase,
            values[i],
            None,
            role,
            records=records,
            dataset=builder.plan.name,
            row=output_indices[i],
            is_context=True,
        )
    for (item, source_rows), (_, all_rows) in zip(listed_sources, sources, strict=True):
        item.parts += [lines[row] for row in source_rows]
        item.notes += [f"The first {builder.list_limit} are listed."] * (len(all_rows) > builder.list_limit)


def _evaluate_source_rows(
    node: Expr, frame: LineageFrame, sources: SourceRows, builder: ExplanationBuilder
) -> dict[int, object]:
    rows = list({row for _, source_rows in sources for row in source_rows})
    return dict(zip(rows, builder.evaluate_rows(node, frame, rows), strict=True))


def _make_not_null_predicate(value: Expr) -> Expr:
    missing = operators.IsMissing(operand=value, dtype=Type.BOOL, location=value.location)
    return operators.Not(operand=missing, dtype=Type.BOOL, location=value.location)


LINEAGE_RULES: Mapping[type[Expr], Callable[[Any, LineageFrame, RowExplanations, ExplanationBuilder], None]] = {
    # An elementwise value is explained by its operands. The entries below refine this for some classes.
    **{node_class: _explain_elementwise for node_class in nodes.EXPRESSION_CLASSES if node_class.is_elementwise},
    choice.Case: _explain_case,
    choice.FirstAvailable: _explain_first_available,
    nodes.ColumnRef: _explain_column_ref,
    nodes.FieldRef: _explain_field_ref,
    nodes.LoweredOperation: _explain_lowered_operation,
    nodes.OuterReference: _explain_outer_reference,
    nodes.RowIdentity: _explain_elementwise,  # It has no operands.
    nodes.LookupField: _explain_lookup_field,
    nodes.GroupValue: _explain_group_value,
    nodes.AggregateCall: _explain_aggregate_call,
    windows.RowNumber: _explain_window,
    windows.Rank: _explain_window,
    windows.RowValue: _explain_window,
    windows.CarryForward: _explain_window,
    windows.BaselineFlag: _explain_window,
}
"""By exact class. A class that is not elementwise needs its own entry."""
