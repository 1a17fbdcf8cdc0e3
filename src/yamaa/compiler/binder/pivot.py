"""Binds `pivot`, which lowers to one lookup for each listed name."""

from yamaa.compiler.binder.expressions import reject_fields
from yamaa.compiler.binder.joins import RelationScope, SourceScope
from yamaa.compiler.binder.typecheck import require_type
from yamaa.compiler.model.spec import Intermediate, Pivot
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr, Identifier
from yamaa.compiler.syntax.operators import Comparison, In, IsMissing, LogicalExpr, Not
from yamaa.diagnostics import Condition, Diagnostic, Error, suggest_similar_name
from yamaa.types import Type


def validate_pivot(declared: Intermediate, pivot: Pivot) -> None:
    reject_fields(declared, ("columns", "require_match"), "in a lookup without `pivot`")
    if declared.dataset == "SELF":
        message = "`pivot` cannot be combined with `dataset: SELF`"
        raise Error(declared.make_diagnostic(Condition.PROHIBITED_CONSTRUCT, message, "dataset"))
    if not pivot.fields:
        raise Error(
            pivot.make_diagnostic(Condition.INVALID_FIELD_TYPE, "`fields` must list at least one name", "fields")
        )


def bind_pivot(pivot: Pivot, match: nodes.JoinCondition, right: RelationScope) -> nodes.PivotFields:
    """`match` gives the candidates of all names, and `right` is the scope of their fields."""
    location, taken = pivot.location, set(right.relation.schema)
    for field in pivot.fields:
        if field in taken:
            message = f"{field} is already listed in `fields`, or is a field of {right.qualifier}"
            right.context.add_diagnostics([Diagnostic(Condition.DUPLICATE_DERIVATION, message, field.location)])
        taken.add(field)
    name = require_type(right.resolve_field(pivot.name, pivot.name.location), Type.STR, "`name` of pivot")
    listed: list[Expr] = [Constant(value=str(field), dtype=Type.STR, location=location) for field in pivot.fields]
    is_listed = In(operand=name, items=listed, dtype=Type.BOOL, location=location)
    tests: list[Expr] = [
        IsMissing(operand=name, dtype=Type.BOOL, location=location),
        Not(operand=is_listed, dtype=Type.BOOL, location=location),
    ]
    unlisted = _narrow_match(match, LogicalExpr(operator="OR", operands=tests, dtype=Type.BOOL, location=location))
    one = Constant(value=1, dtype=Type.INT, location=location)
    count = nodes.AggregateCall(function="COUNT", argument=one, records=unlisted, dtype=Type.INT, location=location)
    return nodes.PivotFields(
        name=name,
        value=right.resolve_field(pivot.value, pivot.value.location),
        fields=[str(field) for field in pivot.fields],
        unlisted_count=count,
        unlisted_name=count.replace(function="FIRST", argument=name, dtype=Type.STR),
        location=location,
    )


def select_pivot_field(lookup: nodes.Lookup, read: Identifier, scope: SourceScope) -> nodes.Lookup:
    """Return `lookup`, narrowed to the candidates whose name is the field that `read` refers to."""
    assert lookup.pivot
    pivot, location = lookup.pivot, lookup.pivot.location
    if read.name not in pivot.fields:
        message = f"{lookup.name} does not list {read.name} in the `fields` of its `pivot`"
        hint = suggest_similar_name(read.name, pivot.fields, f"{lookup.name}.")
        raise Error(read.make_diagnostic(Condition.UNKNOWN_FIELD, message, hint=hint))
    field = Constant(value=read.name, dtype=Type.STR, location=location)
    has_name = Comparison(operator="=", left=pivot.name, right=field, dtype=Type.BOOL, location=location)
    return scope.context.bind_once(
        str(read), scope.namespace, lambda: lookup.replace(name=str(read), match=_narrow_match(lookup.match, has_name))
    )


def _narrow_match(match: nodes.JoinCondition, predicate: Expr) -> nodes.JoinCondition:
    """The conjunction is flat, because the join strategy splits only its direct operands."""
    if not (existing := match.filter):
        return match.replace(filter=predicate)
    operands = existing.operands if isinstance(existing, LogicalExpr) and existing.operator == "AND" else [existing]
    return match.replace(
        filter=LogicalExpr(operator="AND", operands=[*operands, predicate], dtype=Type.BOOL, location=existing.location)
    )
