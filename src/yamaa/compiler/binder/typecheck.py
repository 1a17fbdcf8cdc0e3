"""The type rules: which types an operand accepts, which compare, and which convert."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from yamaa.compiler.model.ops.choice import Case, Extremum, FirstAvailable
from yamaa.compiler.plan.nodes import (
    Cast,
    FieldRef,
    GroupValue,
    InnerJoin,
    LookupField,
    OuterReference,
    Project,
    Scan,
    UnionExtract,
)
from yamaa.compiler.syntax.node import Constant, Expr, get_comparable_types
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.types import Type

_TO_DATE = "{to_date: {source: SOURCE}}"
_TO_DATETIME = "{impute: {type: datetime, source: SOURCE, time: first}}"
_CONVERSIONS = {
    (Type.STR, Type.DATE): _TO_DATE,
    (Type.STR, Type.TEMPORAL): _TO_DATE,
    (Type.STR, Type.DATETIME): _TO_DATETIME,
    (Type.DATE, Type.DATETIME): _TO_DATETIME,
    (Type.DATETIME, Type.DATE): _TO_DATE,
    (Type.DATETIME, Type.TIME): "{to_time: {source: SOURCE}}",
}
"""The operation that a hint suggests, by the actual type and the expected types."""
_DATE_OPERAND_TYPES = Type.STR | Type.INT | Type.TEMPORAL
"""An operation that reads a date or its component, as text or as a value, handles each value by its own type."""


def require_type(
    value: Expr,
    expected_type: Type,
    consumer: str = "this clause",
    condition: Condition = Condition.INCOMPATIBLE_INPUT_TYPE,
) -> Expr:
    """Return `value` with the types of `expected_type` only. `consumer` names its reader in the error."""
    overlap = value.dtype & expected_type
    if value.dtype and not overlap:
        expected = expected_type & Type.ANY or expected_type
        message = f"{consumer} expects {expected}, but {format_expression(value)} has type {value.dtype}"
        raise Error(Diagnostic(condition, message, value.location, _get_type_hint(value, expected_type)))
    if Type.UNKNOWN in value.dtype or (overlap and not value.dtype.is_union):
        return value
    if Type.STR in overlap == value.dtype and expected_type in _DATE_OPERAND_TYPES:
        return value
    overlap = overlap & get_comparable_types(get_ordinary_type(value)) or overlap
    # In a union, `str` is nearly always the type of a handler, such as `absent: none`.
    dtype = Type.FLOAT if Type.FLOAT in overlap else next(iter(overlap & ~Type.STR or overlap or expected_type))
    return UnionExtract(value=value, dtype=dtype, location=value.location)


def unify_types(values: Sequence[Expr], condition: Condition = Condition.INCOMPATIBLE_INPUT_TYPE) -> list[Expr]:
    """Return `values` with types that can be compared with each other."""
    first, common = values[0], get_comparable_types(values[0].dtype) & Type.ANY
    for value in values[1:]:
        common &= get_comparable_types(value.dtype)
        first = first if first.dtype else value  # NULL compares with everything, so it is never the one to report.
        if not common:
            operands = [f"{format_expression(operand)} ({operand.dtype})" for operand in (first, value)]
            hint = _get_type_hint(value, first.dtype) or _get_type_hint(first, value.dtype)
            raise Error(Diagnostic(condition, " cannot be compared with ".join(operands), value.location, hint))
    if all(Type.UNKNOWN not in value.dtype for value in values):
        for value in values:
            common = common & get_comparable_types(get_ordinary_type(value)) or common
        common = get_comparable_types(next(iter(common & ~Type.STR or common)))
    return [require_type(value, common) for value in values]


def get_ordinary_type(value: Expr) -> Type:
    """Return the type of `value` in the language, to which the `absent` of a lookup adds nothing."""
    match value:
        case _ if not value.dtype.is_union or value.dtype in Type.NUMBER:
            return value.dtype
        case LookupField(field=selected) | GroupValue(field=selected):
            return get_ordinary_type(selected)
        case OuterReference():
            return get_ordinary_type(value.value)
        case FieldRef(relation=Project(steps=steps) | InnerJoin(steps=steps)) if value.name in steps:
            return get_ordinary_type(steps[value.name].value)
        case Case():
            alternatives = [branch.value for branch in value.branches]
        case FirstAvailable() | Extremum():
            alternatives = [child for child in value.get_children() if isinstance(child, Expr)]
        case _:
            return value.dtype
    return reduce(or_, map(get_ordinary_type, alternatives))


def add_cast(value: Expr, dtype: Type, unconvertible: Constant | None) -> Expr:
    if value.dtype and not value.dtype & dtype.descriptor.convertible_from and not unconvertible:
        message = f"{format_expression(value)} has type {value.dtype}, which cannot be converted to {dtype}"
        hint = _get_type_hint(value, dtype)
        raise Error(Diagnostic(Condition.CONVERSION_FAILED, message, value.location, hint))
    if value.dtype == dtype and not unconvertible:
        return value
    return Cast(value=value, unconvertible=unconvertible, dtype=dtype, location=value.location)


def format_expression(value: Expr) -> str:
    """Return how a message names `value`: a constant or a name as written, and anything else as "the value"."""
    if isinstance(value, UnionExtract):
        return format_expression(value.value)
    if isinstance(value, Constant):
        return repr(value.value) if isinstance(value.value, str) else str(value.value)
    return str(value) if type(value).__str__ is not object.__str__ else "the value"


def _get_type_hint(value: Expr, expected_type: Type) -> str | None:
    if value.dtype & Type.TEMPORAL and expected_type & Type.NUMBER:
        return "Use diff for the time between dates. To move one, use shift or name the unit, as in ADT + 30 DAYS."
    if isinstance(value, Constant) and value.dtype == Type.STR and expected_type in Type.CHRONOLOGICAL:
        return f"Write {str(expected_type).upper()} '{value.value}'."
    if isinstance(value, Constant) and value.dtype == Type.BOOL:
        return "Put text in quotes, as in \"'true'\"."
    hints, field = [], value.field if isinstance(value, LookupField) else value
    if conversion := _CONVERSIONS.get((value.dtype, expected_type & ~Type.STR)):
        source = "..." if (name := format_expression(value)) == "the value" else name
        hints.append(f"Convert it first, with {conversion.replace('SOURCE', source)}.")
    if isinstance(field, FieldRef) and isinstance(scan := field.relation, Scan) and not scan.producer:
        dtype = Type.FLOAT if Type.FLOAT in expected_type else next(iter(expected_type))
        if field.dtype == Type.STR or (dtype in Type.CHRONOLOGICAL and not conversion):
            hints.append(f"If it holds such values, declare types: {{{field.name}: {dtype}}} on the input {scan.name}.")
    return " ".join(hints) or None
