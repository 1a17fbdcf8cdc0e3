"""Validate value-level entries, and the where clauses that they share with analysis results."""

import re
from collections.abc import Iterator
from itertools import combinations

from yamaa.compiler.loader.project_loader import LoadedProject, find_duplicates
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.metadata.items import get_column_type, get_metadata_mode
from yamaa.compiler.metadata.where_values import have_common_value, parse_where_value
from yamaa.compiler.model.spec import Column
from yamaa.compiler.model.submission import ValueMetadata, WhereClause
from yamaa.diagnostics import Condition, Diagnostic, suggest_similar_name
from yamaa.types import Type

type Problem = tuple[str, str | None]
"""A message and its hint."""


def validate_value_entries(
    column: Column, entries: list[ValueMetadata], loaded: LoadedSpec, project: LoadedProject | None
) -> Iterator[Diagnostic]:
    yield from find_duplicates([entry.id for entry in entries])
    is_validated = get_metadata_mode(loaded.spec) == "validated"
    valid_entries = []
    for entry in entries:
        if not re.fullmatch(r"[^\W\d][\w.-]*", entry.id):
            hint = "Start with a letter, and use only letters, digits and _ . -"
            yield entry.make_diagnostic(Condition.PATTERN_MISMATCH, f"the id {entry.id!r} is not valid", "id", hint)
        problems = [
            (clause.column.location, problem)
            for clause in entry.clauses
            for problem in validate_where_clause(clause, loaded, project, column)
        ]
        if not entry.where_:
            problems.append((entry.get_field_location("where"), ("where must name at least one column", None)))
        for location, (message, problem_hint) in problems:
            yield Diagnostic(Condition.VALUE_LEVEL_WHERE_INVALID, message, location, problem_hint)
        if is_validated and not problems:
            valid_entries.append(entry)
    yield from _find_overlaps(column, valid_entries, loaded)


def validate_where_clause(
    clause: WhereClause, loaded: LoadedSpec, project: LoadedProject | None, owner: Column | None = None
) -> Iterator[Problem]:
    """`owner` is the column of a value-level entry, and None for the clause of an analysis result."""
    name, mode = clause.column, get_metadata_mode(loaded.spec)
    if mode == "verbatim" and "." in name:  # The package resolves a variable of another dataset.
        return
    if not (column := loaded.output_columns.get(name)):
        hint = suggest_similar_name(name, loaded.output_columns)
        yield f"where names {name}, which is not in the output.columns of {loaded.spec.domain}", hint
    elif column.submission and column.submission.omitted:
        yield f"where names {name}, which is omitted from define.xml", None
    elif column is owner and mode == "validated":
        yield f"a value-level entry of {name} cannot select on {name} itself", None
    elif problem := _validate_value_list(clause, is_validated=mode == "validated"):
        yield problem
    elif mode == "validated" or (mode == "reproduced" and clause.is_ordered):
        yield from _validate_value_types(clause, column, project, allows_typed_list=owner is None)


def _validate_value_list(clause: WhereClause, *, is_validated: bool) -> Problem | None:
    name, comparator, values = clause
    if not values or len(set(values)) < len(values) or (is_validated and "" in values):
        return f"the values of {name} in where must be one or more distinct, non-empty strings", None
    if comparator not in ("IN", "NOTIN") and len(values) > 1:
        return f"the comparator {comparator} takes one value, but {name} has {len(values)}", None
    if comparator in ("IN", "NOTIN") and len(values) == 1 and is_validated:
        return f"the comparator {comparator} takes two or more values", f"Use {'NE' if clause.is_exclusion else 'EQ'}."
    return None


def _validate_value_types(
    clause: WhereClause, column: Column, project: LoadedProject | None, *, allows_typed_list: bool
) -> Iterator[Problem]:
    name, dtype = clause.column, get_column_type(column)
    if dtype == Type.STR and clause.is_ordered:
        yield f"the comparator {clause.comparator} does not apply to {name}, which has type str", "List its values."
    elif dtype == Type.STR:
        yield from _validate_codelist_membership(clause, column, project)
    elif not (clause.is_ordered or allows_typed_list):
        yield f"where can list values only for a column of type str, but {name} is {dtype}", "Use LT, LE, GT or GE."
    elif None in (values := [parse_where_value(text, dtype) for text in clause.values]):
        yield f"{clause.values[values.index(None)]!r} does not convert to {dtype}, the type of {name}", None
    elif len(set(values)) < len(values):
        yield f"where lists one value of {name} twice", None


def _validate_codelist_membership(
    clause: WhereClause, column: Column, project: LoadedProject | None
) -> Iterator[Problem]:
    """A value must be in the column's codelist or in that of one of its entries."""
    if not (project and (metadata := column.submission) and metadata.codelist):
        return
    ids = [each.codelist for each in (metadata, *(metadata.value_level or [])) if each.codelist]
    item_lists = [((codelist := project.codelists.get(id)) and codelist.items) or [] for id in ids]
    terms = {str(term.value.value) for items in item_lists for term in items}
    for value in clause.values if all(item_lists) else []:
        if value not in terms:
            message = f"{value!r} is not in {metadata.codelist}, the codelist of {clause.column}"
            yield message, suggest_similar_name(value, sorted(terms))


def _find_overlaps(column: Column, entries: list[ValueMetadata], loaded: LoadedSpec) -> Iterator[Diagnostic]:
    """Report two entries if the where columns of one include the other's, and they can select the same row."""
    clauses = [(entry, {clause.column: clause for clause in entry.clauses}) for entry in entries]
    for (first_entry, first), (second_entry, second) in combinations(clauses, 2):
        names = first.keys() | second.keys()
        if len(names) == max(len(first), len(second)) and all(
            have_common_value(
                [each[name] for each in (first, second) if name in each], get_column_type(loaded.output_columns[name])
            )
            for name in names
        ):
            message = f"the entries {first_entry.id} and {second_entry.id} of {column.name} can select the same row"
            hint = "Make the two where clauses mutually exclusive."
            yield second_entry.make_diagnostic(Condition.VALUE_LEVEL_OVERLAP, message, "where", hint)
