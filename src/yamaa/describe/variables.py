"""Describes a variable's method, origin and controlled terms, and finds the working variables of a plan."""

from collections.abc import Iterator
from copy import replace
from typing import NamedTuple

from yamaa.compiler.model.checks import AllowedValues
from yamaa.compiler.model.submission import ItemMetadata
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Node
from yamaa.describe import descriptions
from yamaa.describe.lines import Line, add_heading, format_literal
from yamaa.describe.origins import infer_origins
from yamaa.describe.records import describe_record
from yamaa.describe.renderer import ExpressionRenderer, is_aggregate_local_field
from yamaa.types import Type


def describe_method(plan: nodes.LogicalPlan, name: str) -> list[Line]:
    """Describe the programmed rule, preceded by `submission.method` if the author wrote one."""
    rule, metadata = descriptions.describe_column(plan, name), plan.columns[name].declared.submission
    if not (metadata and metadata.method):
        return rule
    return [Line(metadata.method.description.strip(), "Author's method:"), *add_heading("Programmed rule:", rule)]


def format_declared_origins(metadata: ItemMetadata | None) -> str:
    words = []
    for each in (metadata and metadata.origins) or []:
        detail = ", ".join(filter(None, [each.source, each.description]))
        words.append(f"{each.type} ({detail})" if detail else each.type)
    return "; ".join(words)


def describe_origin(plan: nodes.LogicalPlan, name: str) -> str:
    if declared := format_declared_origins(plan.columns[name].declared.submission):
        return declared
    if not plan.get_derivations(name):
        return ""
    origins = infer_origins(plan, name)
    if plan.infers_origins:
        return f"{format_declared_origins(ItemMetadata(origins=origins, location=origins[0].location))} (inferred)"
    return f"{origins[0].type} (inferred)"


def get_codelist_name(plan: nodes.LogicalPlan, metadata: ItemMetadata | None) -> str:
    if not (metadata and metadata.codelist):
        return ""
    if not (codelist := plan.study and plan.study.codelists.get(metadata.codelist)):
        return metadata.codelist
    external = codelist.external
    return f"{codelist.name} ({external.dictionary} {external.version})" if external else codelist.name


def format_allowed_values(column: nodes.ColumnPlan) -> str:
    lists = [check.values for check in column.declared.verifications if isinstance(check, AllowedValues)]
    return "; ".join(", ".join(map(format_literal, values)) for values in lists)


def format_controlled_terms(plan: nodes.LogicalPlan, column: nodes.ColumnPlan) -> str:
    temporal_format = "ISO 8601" * (column.type in Type.CHRONOLOGICAL)
    return get_codelist_name(plan, column.declared.submission) or format_allowed_values(column) or temporal_format


class WorkingVariable(NamedTuple):
    name: str
    type: Type
    rule: list[Line]
    used_by: list[str]


def find_working_variables(plan: nodes.LogicalPlan) -> Iterator[WorkingVariable]:
    """Yield the fields that intermediates derive, and the columns that are not in the output.

    Of the columns that call one rule, only the first has its description.
    """
    used_by: dict[str, dict[str, None]] = {}
    derived: dict[str, tuple[nodes.Project | nodes.InnerJoin, nodes.NamedExpr]] = {}
    pending = [*_iter_roots(plan)]
    for user, root in pending:
        for read in find_direct_references(root):
            relation = read.relation if isinstance(read, nodes.FieldRef) else None
            name = read.name if isinstance(relation, nodes.SelfReference) else str(read)
            used_by.setdefault(name, {})[user] = None
            if (
                isinstance(relation, nodes.Project | nodes.InnerJoin)
                and name not in derived
                and not is_aggregate_local_field(read)
            ):
                derived[name] = relation, relation.steps[read.name]
                pending.append((name, derived[name][1].value))
    for name in (f"{each.id}.{field}" for each in plan.intermediates for field in each.field_names):
        if name in derived:
            yield WorkingVariable(
                name, derived[name][1].value.dtype, describe_derived_field(plan, *derived[name]), [*used_by[name]]
            )
    first_columns, output = dict[Line, str](), set(plan.output)
    for name, column in plan.columns.items():
        if name not in output:
            references = {
                line: replace(line, text=f"see {first_column}.")
                for line in descriptions.describe_called_rules(plan, name)
                if (first_column := first_columns.setdefault(line, name)) != name
            }
            rule = [references.get(line, line) for line in describe_method(plan, name)]
            users = [user for user in used_by.get(name, ()) if user != name]
            meaning = [Line(label, "Label:")] if (label := column.declared.label) else []
            yield WorkingVariable(name, column.type, meaning + rule, users)


def _iter_roots(plan: nodes.LogicalPlan) -> Iterator[tuple[str, Node]]:
    """Yield each part of `plan` that can read a variable, with its name in the "Used by" column."""
    for name, column in plan.columns.items():
        yield from ((name, step.value) for step in plan.get_derivations(name).values())
        yield from (("checks", check) for check in column.checks)
    yield from (("row construction", template.root) for template in plan.templates)
    yield from (("checks", check) for check in plan.checks)
    yield from (("checks", root) for node in plan.intermediate_checks for root in (node.check, node.input))
    yield from (("output filter", node.predicate) for node in [plan.output_filter] if node)
    yield from (("sort order", term) for term in plan.order_by)


def find_direct_references(root: Node) -> list[nodes.ColumnRef | nodes.FieldRef]:
    """Return the columns and fields that `root` reads, but not those read by the definition of another variable."""
    reached = nodes.walk_plan(
        root, descend=lambda node: not isinstance(node, nodes.NamedExpr) or is_aggregate_local_field(node)
    )
    return [node for node in reached if isinstance(node, nodes.ColumnRef | nodes.FieldRef)]


def describe_derived_field(
    plan: nodes.LogicalPlan, relation: nodes.Project | nodes.InnerJoin, step: nodes.NamedExpr
) -> list[Line]:
    row_label = "pair" if isinstance(relation, nodes.InnerJoin) else "record"
    record = f"pair in {relation.name}" if row_label == "pair" else describe_record(relation, ExpressionRenderer())
    is_filtered = any(
        each.id == relation.name and each.filter and not each.has_own_records for each in plan.intermediates
    )
    heading = f"On every {record}{f', before the filter of {relation.name}' * is_filtered}:"
    return add_heading(heading, descriptions.describe_derivation(step.value, plan, row_label=row_label))
