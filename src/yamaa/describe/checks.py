"""Description rules for checks."""

from collections.abc import Iterator, Sequence
from copy import replace

from yamaa.compiler.model import checks
from yamaa.compiler.model.submission import ValueMetadata, WhereClause
from yamaa.compiler.plan import nodes
from yamaa.describe.descriptions import render_lines
from yamaa.describe.lines import Line, describe_value_combination, format_literal, join_words, quote_text
from yamaa.describe.records import SELF_RECORD, describe_record
from yamaa.describe.renderer import ExpressionRenderer, RelationDescription, describe_relation
from yamaa.diagnostics import format_count

_ORDERING_PHRASES = {"LT": "less than", "LE": "at most", "GT": "greater than", "GE": "at least"}
_ISO8601_FORM_PHRASES = {
    "date": "a whole date",
    "datetime": "a whole date and time",
    "time": "a time of day",
    "partialDate": "a date that may lack its last parts",
    "partialTime": "a time that may lack its last parts",
    "partialDatetime": "a date and time that may lack its last parts",
    "incompleteDate": "a date that may lack any part",
    "incompleteTime": "a time that may lack any part",
    "incompleteDatetime": "a date and time that may lack any part",
    "durationDatetime": "a duration",
    "intervalDatetime": "an interval",
}


def describe_check(check: checks.Check, column: str = "", *, row_label: str = "row", codelist: str = "") -> list[Line]:
    """Describe what `check` requires. If `codelist` is given, that name replaces the list of allowed values."""
    renderer = ExpressionRenderer(row_label=row_label)
    return render_lines(renderer, _describe_requirement(check, column, renderer, codelist))


def describe_intermediate_check(node: nodes.Check) -> list[Line]:
    """Describe what `node` requires of an intermediate's records."""
    renderer = ExpressionRenderer()
    source = RelationDescription(describe_record(node.input, renderer))
    return render_lines(renderer, describe_relation(node, source, renderer).sentences)


@describe_relation.register
def _describe_check_node(
    node: nodes.Check, source: RelationDescription, renderer: ExpressionRenderer
) -> RelationDescription:
    if node.intermediate and source.record != SELF_RECORD:
        renderer = replace(renderer, row_label=source.record)
    return RelationDescription(source.record, [*_describe_requirement(node.check, node.column, renderer)])


def _describe_requirement(
    check: checks.Check, column: str, renderer: ExpressionRenderer, codelist: str = ""
) -> Iterator[str]:
    match check:
        case checks.RestrictedCheck():
            yield f"{'Except' if check.outside else 'Only'} where {describe_value_level_filter(check.entries)}:"
            yield from _describe_requirement(check.check, column, renderer, codelist)
        case checks.DisjointEntriesCheck():
            yield f"No row falls under two value-level entries of {column}."
        case checks.EntryMatchedCheck():
            yield f"There is a row where {describe_value_level_filter(check.entries)}."
        case checks.NumericWidthCheck():
            yield f"Each value of {column} fits its {check.field.replace('_', ' ')} ({check.declared})."
        case checks.Iso8601FormatCheck():
            yield f"Each value of {column} is {_ISO8601_FORM_PHRASES[check.form]}, in ISO 8601."
        case checks.AllowedValues() if codelist:
            yield f"Each value of {column} is in the codelist {quote_text(codelist)}."
        case checks.NotMissing(max_fraction=None):
            yield f"{column} has a value on every row{renderer.format_where(check.when)}."
        case checks.NotMissing():
            share = _format_bounds(None, check.max_fraction, share=True)
            yield f"{column} has no value on {share} of the rows{renderer.format_where(check.when)}."
        case checks.AllowedValues():
            yield f"Each value of {column} is {join_words(map(format_literal, check.values), 'or')}."
        case checks.InRange():
            yield f"Each value of {column} is {_format_bounds(check.min, check.max)}."
        case checks.MaxLength():
            yield f"{column} has at most {format_count(check.max, 'character')}."
        case checks.Matches():
            yield f"Each value of {column} contains a match of the regular expression {quote_text(check.pattern)}."
        case checks.Unique():
            key = describe_value_combination([*map(renderer, check.columns)])
            yield f"No {key} occurs on more than one {renderer.row_label}."
            yield "Two missing values count as the same."
        case checks.AllOrNone():
            yield f"On each row, either all of {join_words(map(renderer, check.columns))} have a value, or none has."
        case checks.Assert():
            yield f"On every row{renderer.format_where(check.when)}: {renderer.format_condition(check.require)}."
        case checks.RowCount():
            yield _describe_row_count(check, renderer)
        case _:
            raise NotImplementedError(f"{type(check).__name__} has no description rule")


def _describe_row_count(check: checks.RowCount, renderer: ExpressionRenderer) -> str:
    scope = (
        f"For each {describe_value_combination([*map(renderer, check.group_by)])}"
        if check.group_by
        else "In the whole dataset"
    )
    if check.when:
        scope += f", if it has a row{renderer.format_where(check.when)}"
    number, share = (
        _format_bounds(check.min, check.max),
        _format_bounds(check.min_fraction, check.max_fraction, share=True),
    )
    limits = " and ".join(filter(None, [number, share and f"{share} of all its rows"]))
    return f"{scope}, the number of rows{renderer.format_where(check.filter)} is {limits}."


def _format_bounds(low: float | None, high: float | None, *, share: bool = False) -> str:
    lower, upper = (
        bound is not None and (f"{bound * 100:.10g}%" if share else format_literal(bound)) for bound in (low, high)
    )
    if lower and upper:
        return f"exactly {lower}" if lower == upper else f"from {lower} to {upper} inclusive"
    return f"at least {lower}" if lower else f"at most {upper}" if upper else ""


def describe_value_level_filter(entries: Sequence[ValueMetadata]) -> str:
    """Describe the rows that value-level `entries` select."""
    return "; or ".join(" and ".join(map(_describe_where_clause, entry.clauses)) for entry in entries)


def _describe_where_clause(clause: WhereClause) -> str:
    name, comparator, values = clause
    if clause.is_ordered:
        return f"{name} is {_ORDERING_PHRASES[comparator]} {', '.join(values)}"
    quoted_values = ", ".join(map(quote_text, values))
    if clause.is_exclusion:
        return f"({name} has no value or is none of {quoted_values})"
    return f"{name} is {'one of ' * (len(values) > 1)}{quoted_values}"
