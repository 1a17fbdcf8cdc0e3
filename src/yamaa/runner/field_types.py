"""Chooses the type of each field that its file lets a specification read in two ways.

A SAS number with a date format is a date or a day count. ISO 8601 text in Dataset-JSON is text or a date.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from yamaa.compiler.binder.context import Header
from yamaa.compiler.plan.nodes import Cast, FieldRef, GroupValue, LogicalPlan, LookupField
from yamaa.compiler.plan.traversal import walk_plan
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type

type FieldKey = tuple[str, str]
"""The names of an input and of one of its fields."""
type PlanResult = tuple[LogicalPlan, list[Diagnostic]]


def prefer_sas_numbers(
    keys: Iterable[FieldKey], headers: dict[str, Header], fallback_types: dict[FieldKey, Type]
) -> None:
    """Exchange the type and the fallback type of each of the SAS dates `keys`, so that it is a number by default."""
    for name, field in keys:
        header = headers[name]
        assert not isinstance(header, Type)
        headers[name], fallback_types[name, field] = {**header, field: Type.FLOAT}, header[field]


def make_sas_date_warnings(keys: Iterable[FieldKey], plan: LogicalPlan) -> Iterator[Diagnostic]:
    for name, field in keys:
        if (scan := plan.inputs.get(name)) and scan.header[field] is Type.FLOAT:
            message = f"{name}.{field} has a date or time format, but is read as a number"
            hint = f"Declare types: {{{field}: float}} on the input to state that."
            yield scan.declared.make_diagnostic(Condition.SAS_DATE_AS_NUMBER, message, "path", hint).as_warning()


def build_with_fallback_types(
    build: Callable[[Mapping[str, Header]], PlanResult],
    headers: Mapping[str, Header],
    fallback_types: Mapping[FieldKey, Type],
) -> PlanResult:
    """Return `build(headers)`, in which a field has its fallback type if that removes an error or all of its casts."""

    def build_with(keys: Collection[FieldKey]) -> PlanResult:
        return build(
            {
                name: header
                if isinstance(header, Type)
                else {**header, **{key[1]: fallback_types[key] for key in keys if key[0] == name}}
                for name, header in headers.items()
            }
        )

    best, best_keys = build(headers), set[FieldKey]()
    if best[1] and fallback_types:
        # Two fields in one expression may both need their fallback, so all are tried together first.
        if len((result := build_with(fallback_types))[1]) < len(best[1]):
            best, best_keys = result, {*fallback_types}
        for key in fallback_types:
            result = build_with(best_keys ^ {key})
            if len(result[1]) < len(best[1]) + (key in best_keys):
                best, best_keys = result, best_keys ^ {key}
    if best[1] or not fallback_types:
        return best
    cast_keys = _find_cast_fields(best[0], fallback_types)
    result = build_with(best_keys | cast_keys) if cast_keys else best
    return best if result[1] else result


def _find_cast_fields(plan: LogicalPlan, fallback_types: Mapping[FieldKey, Type]) -> set[FieldKey]:
    """Return the text fields that `plan` reads only to cast them to their fallback type, without `unconvertible`."""
    keys = {f"{name}.{field}": (name, field) for name, field in fallback_types}
    is_cast: dict[FieldKey, bool] = {}
    for node in walk_plan(plan):
        cast_type = node.dtype if isinstance(node, Cast) and not node.unconvertible else None
        for child in node.get_children():
            read = _get_read_field(child)
            if read and read.dtype is Type.STR and read.key in keys and child is not _get_read_field(node):
                key = keys[read.key]
                is_cast[key] = is_cast.get(key, True) and cast_type is fallback_types[key]
    return {key for key in is_cast if is_cast[key]}


def _get_read_field(node: Node) -> FieldRef | None:
    """Return the field whose value `node` returns unchanged, if any."""
    if isinstance(node, (LookupField, GroupValue)):
        return node.field
    return node if isinstance(node, FieldRef) else None
