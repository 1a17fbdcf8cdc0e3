"""Validate the declared origins of a column, and check them against its derivations."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from yamaa.compiler.metadata.items import ItemDef, get_column_type
from yamaa.compiler.metadata.where_values import matches_value
from yamaa.compiler.model.ops.choice import Branch, Case
from yamaa.compiler.model.ops.records import Aggregate, Odm
from yamaa.compiler.model.submission import Origin, ValueMetadata
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Node
from yamaa.diagnostics import Condition, Diagnostic

Kind = Literal["read", "working", "literal", "text", "other"]

PREDECESSOR = re.compile(r"((?P<dataset>[^\W\d]\w*)\.(?P<column>[^\W\d]\w*))(?P<where> where \S.*)?", re.DOTALL)
_TEXT_OPERATIONS = {
    "mapping", "first_available", "str_case", "str_pad", "str_substr", "str_replace", "str_extract", "str_template",
    "to_date", "date_text", "dtc", "duration_text", "decode", "to_time",
}  # fmt: skip
_CONTRADICTED_ORIGINS: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "read": ("a plain read", ("Predecessor",)),
    "working": ("read from a working dataset", ()),  # The submission checks it against that dataset's plan.
    "literal": ("a constant", ("Predecessor",)),
    "text": ("recoded", ("Protocol", "Predecessor")),
    "other": ("computed", ("Collected", "Protocol", "Predecessor")),
}
_SPONSOR_OR_VENDOR = ("Sponsor", "Vendor")
_SOURCES: dict[str, tuple[str | None, ...]] = {
    "Collected": ("Subject", "Investigator", "Vendor"),
    "Derived": _SPONSOR_OR_VENDOR,
    "Assigned": _SPONSOR_OR_VENDOR,
    "Protocol": ("Sponsor",),
    "Other": ("Subject", "Investigator", *_SPONSOR_OR_VENDOR),
    "Predecessor": (None,),
}
_SOURCES_BY_MODEL: dict[str, dict[str, tuple[str | None, ...]]] = {
    "SDTM": _SOURCES,
    "SEND": {type: (*sources, None) for type, sources in _SOURCES.items()} | {"Not Available": (None,)},
    "ADaM": dict.fromkeys(("Derived", "Assigned", "Other", "Predecessor"), (None,)),
}


class DerivationKind(NamedTuple):
    """The class of a derivation: a plain read, a literal, a recoding of its source, or any other computation."""

    kind: Kind
    copied_field: str | None = None
    """`INPUT.FIELD` if the value is an unchanged copy of that field."""
    linked_variable: str | None = None
    """`DOMAIN.FIELD` if that input is linked to the specification of DOMAIN."""


def validate_origins(item: ItemDef, *, is_partial: bool = False) -> Iterator[Diagnostic]:
    """Validate the declared origins of `item`, independently of its derivation.

    With `is_partial`, the origins and the method may be missing, because they are inferred.
    """
    metadata, origins, model = item.metadata, item.metadata.origins or [], item.spec.model or ""
    allowed_sources = _SOURCES_BY_MODEL[model]
    entries = item.column.submission.value_level if item.column.submission else None
    if not (origins or is_partial or item.entry) and not (entries and all(entry.origins for entry in entries)):
        yield metadata.make_diagnostic(
            Condition.ORIGIN_MISSING,
            f"{item.name} has no origins",
            hint=f"Add an origin of type {', '.join(allowed_sources)}.",
        )
    if not (metadata.method or is_partial) and any(origin.type == "Derived" for origin in origins):
        yield metadata.make_diagnostic(
            Condition.METHOD_MISSING,
            f"{item.name} is Derived and has no method",
            hint="Add a method that describes the derivation.",
        )
    for index, origin in enumerate(origins):
        type = origin.type
        if any((type, origin.source) == (other.type, other.source) for other in origins[:index]):
            yield origin.make_diagnostic(
                Condition.CONFLICTING_ORIGINS, f"origin {type} is listed twice with the same source"
            )
        elif type in ("Predecessor", "Not Available") and len(origins) > 1:
            yield origin.make_diagnostic(
                Condition.CONFLICTING_ORIGINS, f"origin {type} cannot be combined with another origin"
            )
        if type not in allowed_sources:
            yield origin.make_diagnostic(
                Condition.ORIGIN_SOURCE_NOT_ADMITTED,
                f"origin {type} is not allowed for {model}",
                "type",
                f"Use {', '.join(allowed_sources)}.",
            )
        elif origin.source not in allowed_sources[type]:
            sources = " or ".join(filter(None, allowed_sources[type]))
            message = f"in {model}, {type} takes {f'the source {sources}' if sources else 'no source'}"
            yield origin.make_diagnostic(Condition.ORIGIN_SOURCE_NOT_ADMITTED, message, "source")
        if type == "Predecessor" and not PREDECESSOR.fullmatch(origin.description or ""):
            message = "the description of a Predecessor must be DATASET.VARIABLE, optionally with where and a condition"
            yield origin.make_diagnostic(Condition.ORIGIN_DESCRIPTION_MISSING, message, "description")
        elif type in ("Other", "Not Available") and not origin.description:
            yield origin.make_diagnostic(
                Condition.ORIGIN_DESCRIPTION_MISSING, f"the origin {type} requires a description"
            )


def find_origin_conflicts(items: list[ItemDef], plan: nodes.LogicalPlan) -> Iterator[Diagnostic]:
    """Report each origin in `items`, a column and its entries, that contradicts the derivations of its rows."""
    values = get_derivations_by_template(plan, items[0].column.name)
    specific = {item: item.entry for item in items if item.entry and item.entry.origins}
    applies = {
        item: {index: _selects_template(entry, index, plan) for index in values} for item, entry in specific.items()
    }
    for item in [items[0], *specific]:
        if item.entry:
            indices = [index for index in values if applies[item][index] is not False]
        else:
            indices = [index for index in values if not any(selected[index] for selected in applies.values())]
        for origin in item.metadata.origins or []:
            derivations = [(values[index], plan.templates[index]) for index in indices]
            if reason := _describe_conflict(origin, item, derivations):
                condition = Condition.REFUTED_VALUE_ORIGIN if item.entry else Condition.ORIGIN_CONTRADICTS_DERIVATION
                yield origin.make_diagnostic(
                    condition, f"{item.name} is {reason}", hint="Change the origin or the derivation."
                )


def _describe_conflict(
    origin: Origin, item: ItemDef, derivations: list[tuple[Expr, nodes.RowTemplatePlan]]
) -> str | None:
    kinds = [_classify_derivation(value) for value, _ in derivations]
    predecessor = PREDECESSOR.fullmatch(origin.description or "") if origin.type == "Predecessor" else None
    for (value, template), (kind, copied_field, linked_variable) in zip(derivations, kinds, strict=True):
        description, contradicted = _CONTRADICTED_ORIGINS[kind]
        if predecessor and copied_field and predecessor[1] not in (copied_field, linked_variable):
            return f"a copy of {linked_variable or copied_field}, not of {predecessor[1]}"
        if predecessor and copied_field and predecessor["where"] and not _is_filtered(value, template):
            return f"read from {copied_field} without the filter that its description states"
        if origin.type in contradicted and not copied_field:
            return f"{description}, so it cannot be {origin.type}"
    # The choice of template is itself a derivation, so a constant that a template sets may be Derived.
    by_template = any(row.derivations.get(item.column.name) for row in item.spec.rows) and not item.entry
    if (
        origin.type == "Derived"
        and {derivation_kind.kind for derivation_kind in kinds} == {"literal"}
        and not by_template
    ):
        return "a constant, so it cannot be Derived"
    return None


def _selects_template(entry: ValueMetadata, template: int, plan: nodes.LogicalPlan) -> bool | None:
    """Return whether `entry` selects the rows of `template`, or None if the template's constants do not decide it."""
    outcomes: set[bool | None] = set()
    for clause in entry.clauses:
        column = plan.columns.get(clause.column)
        value = get_derivations_by_template(plan, clause.column).get(template) if column else None
        if column and isinstance(value, Constant):
            outcomes.add(matches_value(clause, value.value, get_column_type(column.declared)))
        else:
            outcomes.add(None)
    return False if False in outcomes else None if None in outcomes else True


def _is_filtered(value: Expr, template: nodes.RowTemplatePlan) -> bool:
    match value:
        case nodes.LookupField(lookup=lookup):
            return bool(lookup.match.filter)
        case nodes.GroupValue(records=records):
            return bool(records.filter)
    return isinstance(template.driver, nodes.Filter)


def get_derivations_by_template(plan: nodes.LogicalPlan, column: str) -> dict[int, Expr]:
    """Return the derivation of `column` by template index, without the casts and dispatch that planning added."""

    def unwrap_derivation(value: Expr, template: int) -> Expr:
        match value:
            case nodes.Cast() | nodes.UnionExtract():
                return unwrap_derivation(value.value, template)
            case Case(branches=[Branch(when=nodes.TemplateTest()), *_] as branches):
                specific = (
                    b for b in branches if not isinstance(b.when, nodes.TemplateTest) or template in b.when.templates
                )
                return unwrap_derivation(next(specific).value, template)
        return value

    steps = plan.get_derivations(column).items()
    return {
        index: unwrap_derivation(step.value, index) for index, step in steps if not isinstance(step.value, ErrorExpr)
    }


def _classify_derivation(value: Expr) -> DerivationKind:
    match value:
        case nodes.Cast() | nodes.UnionExtract():
            return _classify_derivation(value.value)
        case Constant():
            return DerivationKind("literal")
        case nodes.LookupField() | nodes.GroupValue():
            return _classify_derivation(value.field)
        case nodes.FieldRef(relation=nodes.Scan(is_working=True)):
            return DerivationKind("working")
        case nodes.FieldRef(relation=nodes.Scan(producer=producer)):
            return DerivationKind("read", str(value), f"{producer.spec.domain}.{value.name}" if producer else None)
        case nodes.FieldRef(relation=nodes.SelfReference()) | nodes.ColumnRef() | nodes.LoweredOperation(written=Odm()):
            return DerivationKind("read")
        case nodes.LoweredOperation(
            value=nodes.AggregateCall(function="ONLY", argument=nodes.FieldRef() | nodes.ColumnRef() as variable),
            written=Aggregate(derivations=derivations),
        ) if not derivations:  # It reads a stored value, but is no copy of one record's field.
            return DerivationKind("other" if _classify_derivation(variable).kind == "other" else "read")
        case Case(branches=branches):
            operands, is_recoding = [branch.value for branch in branches], not _reads_column(value)
        case _:
            operands = [child for child in value.get_children() if isinstance(child, Expr)]
            is_recoding = value.keyword in _TEXT_OPERATIONS
    return DerivationKind(
        "text"
        if is_recoding and all(_classify_derivation(operand).kind != "other" for operand in operands)
        else "other"
    )


def _reads_column(node: Node) -> bool:
    """Return whether `node` reads an output column other than as a lookup key."""
    inner = [] if isinstance(node, nodes.LookupField | nodes.LoweredOperation) else node.get_children()
    return isinstance(node, nodes.ColumnRef) or any(map(_reads_column, inner))
