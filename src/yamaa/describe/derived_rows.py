"""Description rules for rows that are built from earlier rows, and for expanded records."""

from collections.abc import Iterator

from yamaa.compiler.plan import nodes, series
from yamaa.compiler.syntax.node import Constant
from yamaa.describe.lines import RUN_STOPS, Line, format_literal, join_words
from yamaa.describe.records import describe_tie
from yamaa.describe.renderer import (
    ExpressionRenderer,
    RelationDescription,
    Sentences,
    describe_expression,
    describe_relation,
)


@describe_relation.register
def _describe_finished_rows(
    node: nodes.FinishedRows, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    return RelationDescription("row of the earlier templates")


def describe_derived_template(template: nodes.RowTemplatePlan, renderer: ExpressionRenderer) -> Sentences:
    """Describe which rows a template with `dataset: SELF` builds, and the source row of each."""
    declared, lookup = template.declared, template.source_lookup
    assert declared
    terms = [key.right for key in lookup.match.key] if lookup else template.group_by
    keys = join_words(map(renderer, terms)) if terms else ""
    yield f"Take {_format_candidates(lookup.match.relation if lookup else template.driver, renderer)}."
    if not keys:
        yield "Build one row from each, which is called its source row."
    elif declared.for_each:
        yield f"Build one row for each {declared.for_each} record. Its source row is the one with the same {keys}."
        yield "No such row: the source row's variables have no value."
    else:
        yield f"Group them by {keys}. Missing values form a group too."
    if keys and not lookup:
        yield "The rows of a group are called its source rows."
    if declared.locf:
        yield from _describe_locf(template, renderer)
    elif lookup and lookup.keep:
        order, tie = renderer.format_order(lookup.order_by), describe_tie(lookup.keep, lookup.ties, "row")
        yield "More than one:" if declared.for_each else "Build one row for each group. To find its source row,"
        yield f"sort by {order} and take the {lookup.keep}; {tie}."
    elif lookup:
        yield f"More than one: {RUN_STOPS}."
    elif pivot := declared.pivot:
        names = join_words([format_literal(name) for name in pivot.fields])
        yield f"Build one row for each group in which {pivot.value} has a value for {pivot.name} {names}."
        yield f"More than one row with the same {pivot.name}: {RUN_STOPS}."
    elif keys:
        yield "Build one row for each group."


def _format_candidates(relation: nodes.Relation, renderer: ExpressionRenderer) -> str:
    where = renderer.format_where(relation.predicate) if isinstance(relation, nodes.Filter) else ""
    return f"the rows of the earlier templates{where}"


def describe_source_lookup(lookup: nodes.Lookup, renderer: ExpressionRenderer) -> Sentences:
    """Describe how one new row finds its source row."""
    match = lookup.match
    keys = join_words([renderer(key.right) for key in match.key])
    visit = f" and a lower {renderer(match.between.lower)}" if match.between and match.between.lower else ""
    yield f"Among {_format_candidates(match.relation, renderer)}, find those with the same {keys}{visit}."
    if lookup.keep:
        yield f"Sort them by {renderer.format_order(lookup.order_by)} and take the {lookup.keep} as the source row."


def describe_visit_column(template: nodes.RowTemplatePlan, column: str) -> list[Line]:
    """Describe `column` if the `locf` of `template` sets it, and otherwise return no lines."""
    grid = template.declared.locf if template.declared and column not in template.declared.derivations else None
    if not grid or column not in grid.field_names:
        return []
    if grid.dataset:
        return [Line(f"Copy value from {grid.dataset}.{column}, of the record that the row is built for.")]
    return [Line(f"Set to the value that the row is built for: one of {_format_values(grid.values or [])}.")]


def _format_values(values: list[Constant]) -> str:
    return ", ".join(map(format_literal, values))


def _describe_locf(template: nodes.RowTemplatePlan, renderer: ExpressionRenderer) -> Iterator[str]:
    assert template.declared and template.declared.locf and template.source_lookup
    grid, order = template.declared.locf, renderer.format_order(template.source_lookup.order_by)
    visits = f"of {grid.dataset}" if grid.dataset else f"among {_format_values(grid.values or [])}"
    yield f"Build one row for each group and each {grid.field} {visits} that the group lacks, if it has a lower one."
    yield f"To find its source row, sort the rows with a lower {grid.field} by {order} and take the last;"
    yield f"{describe_tie('last', template.source_lookup.ties, 'row')}."


def _format_range(node: series.DateRange, renderer: ExpressionRenderer) -> str:
    if node.frequency:
        interval = f"at the dosing frequency {renderer(node.frequency)}"
        renderer.add_note(
            "A frequency is a fixed interval: 24 hours for QD, QAM, QPM, QHS and QN, 12 for BID, 8 for TID, 6 for QID, "
            "48 for QOD, and as named for QH, QW and terms such as Q8H, Q3D, Q2W or EVERY 2 WEEKS. "
            f"ONCE gives only the start. Any other: {RUN_STOPS}."
        )
    else:
        assert node.every
        interval = f"every {renderer(node.every)} {node.unit}(s)"
    renderer.add_note(f"A missing start or end, or an end before the start: {RUN_STOPS}.")
    return f"from {renderer(node.start)} up to and including {renderer(node.end)}, {interval}"


@describe_expression.register
def _describe_range_length(node: series.RangeLength, renderer: ExpressionRenderer) -> Sentences:
    yield f"Count the {node.start.dtype}s {_format_range(node, renderer)}."


@describe_expression.register
def _describe_range_element(node: series.RangeElement, renderer: ExpressionRenderer) -> Sentences:
    yield f"Take number {renderer(node.index)} of the {node.dtype}s {_format_range(node, renderer)}."


@describe_expression.register
def _describe_list_element(node: series.ListElement, renderer: ExpressionRenderer) -> Sentences:
    yield f"Take number {renderer(node.index)} of the values {_format_values(node.values)}."
