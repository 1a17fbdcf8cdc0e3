"""Description rules for expressions that read other records: lookups and aggregates."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from itertools import groupby

from yamaa.compiler.model.ops.base import Keep, OrderTerm, Ties
from yamaa.compiler.model.ops.records import Odm
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.describe.lines import (
    RUN_STOPS,
    Line,
    add_heading,
    format_literal,
    group_paragraphs,
    indent_lines,
    join_words,
)
from yamaa.describe.renderer import (
    NULL_COMPARISON_NOTE,
    SOURCE_ROW,
    ExpressionRenderer,
    RelationDescription,
    Sentences,
    describe_expression,
    describe_relation,
    get_comparison_verbs,
    get_source_column,
    is_row_count,
    strip_implicit_casts,
)
from yamaa.types import Type

SELF_RECORD = "row of this dataset"

_TIE_STOPS = f"{RUN_STOPS} if their values differ"
_NULL_KEY_NOTE = "Here a missing {} matches another missing one."
_SAMPLE_VARIANCE_NOTE = "It divides by n - 1, and needs two values."
_QUANTILE_NOTE = "A quantile is interpolated at position (n - 1) * p + 1 of the sorted values, as in R's type 7."
_AGGREGATE_NOTES = {
    "VARIANCE": _SAMPLE_VARIANCE_NOTE,
    "STDDEV": _SAMPLE_VARIANCE_NOTE,
    "GEOMEAN": f"A value of zero or less: {RUN_STOPS}.",
    **dict.fromkeys(["Q1", "Q3", "QUANTILE"], _QUANTILE_NOTE),
}


def describe_record(relation: nodes.Relation, renderer: ExpressionRenderer) -> str:
    """Return the noun phrase for one record of `relation`. A derived relation is defined in a note."""
    source, operators = nodes.split_pipeline(relation)
    description = describe_relation(source, RelationDescription(), renderer)
    for name, named_operators in groupby(operators, lambda operator: operator.name):
        input_record = description.record
        for operator in named_operators:
            description = describe_relation(operator, description, renderer)
        if description.record != input_record:
            renderer.add_note(f"{name} holds each {description.record}.")
            description = RelationDescription(f"{name} record")
    return description.record


def pluralize_record(record: str) -> str:
    """Pluralize the head noun, "record" or "row", of a noun phrase."""
    return re.sub(r"(?<!\S)(record|row)\b(?! record)", r"\1s", record, count=1)


def _format_right_field(node: Expr, renderer: ExpressionRenderer) -> str:
    """Format a field of the joined record, without its qualifier where the sentence already names the relation."""
    node = strip_implicit_casts(node)
    if isinstance(node, nodes.FieldRef) and not isinstance(node.relation, nodes.Project):
        return node.name
    return renderer(node)


def describe_join(match: nodes.JoinCondition, renderer: ExpressionRenderer) -> str:
    shared_keys: dict[str, list[str]] = {}
    clauses = []
    for key in match.key:
        name, left = _format_right_field(key.right, renderer), strip_implicit_casts(key.left)
        if isinstance(left, nodes.ColumnRef | nodes.FieldRef) and left.name == name:
            owner = ""
            if isinstance(left, nodes.FieldRef):
                is_record = renderer.row_label == "record"
                owner = " as this record" if is_record else f" as this row's {left.relation.name} record"
            shared_keys.setdefault(owner, []).append(name)
        else:
            clauses.append(f"whose {name} equals {_format_left_value(left, renderer)}")
    if match.missing_matches and match.key:
        keys = [_format_right_field(key.right, renderer) for key in match.key]
        renderer.add_note(_NULL_KEY_NOTE.format(join_words(keys, "or")))
    if between := match.between:
        clauses += [
            f"whose {_format_right_field(bound, renderer)} {get_comparison_verbs(bound.dtype)[operator]} "
            f"{_format_left_value(between.value, renderer)}{' (or is missing)' * (between.missing_bound == 'open')}"
            for bound, operator in between.bounds
        ]
        renderer.add_note(NULL_COMPARISON_NOTE)
    clauses = [*(f"with the same {join_words(names)}{owner}" for owner, names in shared_keys.items()), *clauses]
    where = f",{renderer.format_where(match.filter)}" if match.filter else ""
    return f"{describe_record(match.relation, renderer)} {' and '.join(clauses)}".rstrip() + where


def _format_left_value(value: Expr, renderer: ExpressionRenderer) -> str:
    is_reference = isinstance(strip_implicit_casts(value), nodes.ColumnRef | nodes.FieldRef)
    return f"this {renderer.row_label}'s " * is_reference + renderer(value)


def _describe_selection(
    order_by: Sequence[OrderTerm], keep: Keep, ties: Ties | None, renderer: ExpressionRenderer
) -> str:
    return f"sort by {renderer.format_order(order_by)} and take the {keep}; {describe_tie(keep, ties, 'record')}"


def describe_tie(keep: Keep, ties: Ties | None, noun: str) -> str:
    """Describe the outcome of a tie between records or rows, which `noun` names."""
    outcome = _TIE_STOPS if ties == "error" else f"the {'earlier' if keep == 'first' else 'later'} {noun}"
    return f"on a tie, {outcome}"


def describe_match_outcomes(lookup: nodes.Lookup, absent: str, renderer: ExpressionRenderer) -> str:
    """Describe the result of `lookup` with no match and with multiple matches."""
    multiple_outcome = RUN_STOPS
    if lookup.keep:
        multiple_outcome = _describe_selection(lookup.order_by, lookup.keep, lookup.ties, renderer)
    elif nearest := lookup.nearest:
        source, to = _format_right_field(nearest.source, renderer), _format_left_value(nearest.to, renderer)
        measure = f", counted in whole {nearest.unit}s" if Type.DATE in nearest.source.dtype else ""
        multiple_outcome = f"take the one whose {source} is nearest to {to}{measure}; on a tie, the earlier {source}, "
        multiple_outcome += f"then {_TIE_STOPS if lookup.ties == 'error' else 'the earlier record'}. "
        multiple_outcome += f"A record without {source} does not count, and none does without {to}"
    if absent == multiple_outcome:
        return f"No such record, or more than one: {RUN_STOPS}."
    outcomes = f"No such record: {absent}. More than one: {multiple_outcome}."
    if pivot := lookup.pivot:
        name, listed = _format_right_field(pivot.name, renderer), ", ".join(map(format_literal, pivot.fields))
        outcomes += f" An otherwise matching record whose {name} is none of {listed}: {RUN_STOPS}."
    return outcomes


def describe_lookup_record(lookup_field: nodes.LookupField, renderer: ExpressionRenderer) -> str:
    record = describe_join(lookup_field.lookup.match, renderer)
    absent = RUN_STOPS if lookup_field.require_match else format_literal(lookup_field.absent)
    return f"the {record}. {describe_match_outcomes(lookup_field.lookup, absent, renderer)}"


def describe_lookup_sources(lookup_fields: Sequence[nodes.LookupField], renderer: ExpressionRenderer) -> Iterator[Line]:
    """Yield one line for each distinct lookup, naming the fields that a rule reads from it."""
    names: dict[str, dict[str, None]] = {}
    for lookup_field in lookup_fields:
        source = describe_lookup_record(lookup_field, renderer)
        if lookup_field.lookup.pivot:
            source = f"{_format_right_field(lookup_field.field, renderer)} of {source}"
        names.setdefault(source, {})[str(lookup_field)] = None
    return (Line(f"{join_words(each)} come{'s' * (len(each) == 1)} from {text}") for text, each in names.items())


def describe_lookup_steps(lookup: nodes.Lookup, renderer: ExpressionRenderer) -> Sentences:
    declared, relation = lookup.declared, lookup.match.relation
    rules = declared or (relation.declared if isinstance(relation, nodes.Scan) else None)
    absent = RUN_STOPS if rules and rules.require_match else format_literal(declared and declared.absent)
    yield f"Find the {describe_join(lookup.match, renderer)}."
    yield describe_match_outcomes(lookup, absent, renderer)


@describe_expression.register
def _describe_lookup_field(node: nodes.LookupField, renderer: ExpressionRenderer) -> Sentences:
    if get_source_column(node):
        yield from describe_expression(node.field, renderer)
        return
    yield f"Take {_format_right_field(node.field, renderer)} from {describe_lookup_record(node, renderer)}"


@describe_expression.register
def _describe_group_value(node: nodes.GroupValue, renderer: ExpressionRenderer) -> Sentences:
    field, where = renderer(node.field), renderer.format_where(node.records.filter)
    yield f"Take {field} from the records that this row is built from{where}."
    yield f"Records in which it has no value are skipped. No such record: {format_literal(node.absent)}."
    yield "If none of them has a value: no value." * bool(node.absent)
    multiple_outcome = _describe_selection(node.order_by, node.keep, node.ties, renderer) if node.keep else RUN_STOPS
    yield f"Records with different values: {multiple_outcome}."


def _describe_aggregate_input(records: nodes.RecordSet, renderer: ExpressionRenderer) -> tuple[str, str]:
    """Return the noun phrase for one record that an aggregate reads, and its head noun."""
    if isinstance(records, nodes.JoinCondition):
        return describe_join(records, renderer), "row" if type(records.relation) is nodes.SelfReference else "record"
    if isinstance(records, nodes.WindowPartition):
        where = f",{renderer.format_where(records.filter)}" if records.filter else ""
        renderer.add_note(_NULL_KEY_NOTE.format(join_words(map(renderer, records.group_by), "or")))
        return f"{SELF_RECORD} with the same {join_words(map(renderer, records.group_by))}{where}", "row"
    if renderer.row_label == SOURCE_ROW:
        return f"{SOURCE_ROW} of the group{renderer.format_where(records.filter)}", "row"
    return f"record that this row is built from{renderer.format_where(records.filter)}", "record"


@describe_expression.register
def _describe_lowered_operation(node: nodes.LoweredOperation, renderer: ExpressionRenderer) -> Sentences:
    value = strip_implicit_casts(node.value)
    calls = [call for call in _find_aggregate_calls(value) if call.function != "FIRST"]
    if not calls:
        yield from describe_expression(value, renderer)
        return
    if isinstance(calls[0].records, nodes.GroupRows) and any(map(get_source_column, calls[0].walk())):
        renderer = replace(renderer, row_label=SOURCE_ROW)
    record, row_label = _describe_aggregate_input(calls[0].records, renderer)
    is_only = isinstance(value, nodes.AggregateCall) and value.function == "ONLY"
    if isinstance(written := node.written, Odm):
        yield f"Take the value of the ODM item {format_literal(written.item.partition('.')[2])} from the {record}."
    elif is_only:
        yield f"Take {renderer(calls[0].argument)} from the {record}."
    elif is_row_count(value):
        yield f"Count the {pluralize_record(record)}."
    else:
        yield f"{'Take' if value in calls else 'Compute'} {renderer(value)} over the {pluralize_record(record)}."
    functions = dict.fromkeys(call.function for call in calls)
    if calls[0].records.filter or isinstance(calls[0].records, nodes.JoinCondition):
        yield f"No such {row_label}: no value{', not 0' * bool(functions.keys() & {'COUNT', 'SUM'})}."
    yield from dict.fromkeys(
        sentence for call in calls for sentence in _describe_aggregate_edge_cases(call, row_label, renderer)
    )
    # Assumptions about this row do not apply to the aggregated records.
    renderer = replace(renderer, non_null_operands=frozenset())
    records = calls[0].records
    early_steps = records.steps if isinstance(records, nodes.JoinCondition) else []
    for step in (*early_steps, *records.derivations):
        rule = group_paragraphs(describe_expression(strip_implicit_casts(step.value), renderer))
        scope = "record that matches the key" if early_steps else "such record"
        yield from indent_lines(add_heading(f"{step.name}, on each {scope}:", rule))


def _find_aggregate_calls(root: Expr) -> list[nodes.AggregateCall]:
    """Return the calls that `root` combines on its own row, without any that are nested in their records."""
    reached = nodes.walk_plan(root, descend=lambda node: isinstance(node, Expr) and node.is_elementwise)
    return [node for node in reached if isinstance(node, nodes.AggregateCall)]


def _describe_aggregate_edge_cases(
    call: nodes.AggregateCall, row_label: str, renderer: ExpressionRenderer
) -> Iterator[str]:
    if call.function == "ONLY":
        yield f"More than one: {RUN_STOPS}."
    elif call.function != "COUNT":
        yield "Missing values are skipped; if all are missing: no value."
    elif not is_row_count(call):
        yield "Missing values are not counted; if all are missing: 0."
    if call.function == "STR_JOIN":
        order = renderer.format_order(call.order_by)
        yield f"Join them with {format_literal(call.separator)} between, in the order of {order}."
        yield f"Tied {row_label}s keep their order." + " A repeated value keeps its first place." * call.distinct
    yield _AGGREGATE_NOTES.get(call.function, "")


@describe_expression.register
def _describe_aggregate_call(node: nodes.AggregateCall, renderer: ExpressionRenderer) -> Sentences:
    if node.function == "FIRST":
        argument, (record, _) = renderer(node.argument), _describe_aggregate_input(node.records, renderer)
        yield f"Take {argument} from the first {record}. No such record: no value."
    else:
        yield from describe_expression(
            nodes.LoweredOperation(value=node, written=node, location=node.location), renderer
        )
