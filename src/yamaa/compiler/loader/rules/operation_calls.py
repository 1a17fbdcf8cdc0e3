"""Turns a call such as `study_day(ADT, TRTSDT)` into its operation, from the fields of the operation's class."""

import re
from itertools import batched

from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.expand import expand_node
from yamaa.compiler.loader.rules.parameters import make_call_error, match_arguments
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldType, FieldTypes, get_fields, select_field_type
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.choice import Case
from yamaa.compiler.model.ops.temporal import TemporalOperation
from yamaa.compiler.syntax.calls import TEXT_LITERAL, Argument, NamedCall, unquote_text
from yamaa.compiler.syntax.document import YamlNode
from yamaa.compiler.syntax.formula import parse_formula
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.types import Type

_WORD = re.compile(r"[\w.]+")


def get_positional_fields(model: type[Operation]) -> list[str]:
    """Return the required fields, then the optional ones, each in declaration order."""
    fields = get_fields(model)
    names = [name for name in fields if not (name == "type" and issubclass(model, TemporalOperation))]
    return sorted(names, key=lambda name: not fields[name].required)


def get_argument_types(model: type[Operation]) -> dict[str, FieldTypes]:
    """Return the types of each named argument that a call of `model` accepts."""
    records = [each.base for field in get_fields(model).values() for each in field.types if _is_record(each)]
    return {name: field.types for owner in (model, *records, model) for name, field in get_fields(owner).items()}


def _is_record(field_type: FieldType) -> bool:
    return field_type.is_node and field_type.base not in (Constant, *TAGGED_UNIONS)


def decode_operation_call(call: NamedCall, model: type[Operation], path: str) -> Expr:
    """Return the operation that `call` denotes, as if its long form were written at `path`."""
    fields, owners = get_fields(model), _find_nested_fields(model)
    arguments = _group_variadic_arguments(call, model)
    matched = match_arguments(call.name, arguments, get_positional_fields(model), [*fields, *owners])
    written = {name: _convert_argument(node, fields[name].types) for name, node in matched.items() if name in fields}
    for owner in dict.fromkeys(owners[name] for name in matched if name in owners):
        nested = {name: node for name, node in matched.items() if owners.get(name) == owner}
        if owner in written:
            raise make_call_error(f"{call.name} takes either {owner} or {', '.join(nested)}", call.location)
        written[owner] = _convert_argument(YamlNode.from_plain(nested, call.location), fields[owner].types)
    defaults = {"type": "date"} if issubclass(model, TemporalOperation) else {}
    if missing_names := [name for name, field in fields.items() if field.required and name not in defaults | written]:
        raise make_call_error(f"{call.name} requires the argument {missing_names[0]}", call.location)
    long_form = YamlNode.from_plain({call.name: defaults | written}, call.location)
    operation: Expr = decode_node(expand_node(long_form, Expr, path), Expr)
    if call.kind == "aggregate":  # the operands may contain reducers, as the formula around the call may
        for name, node in written.items():
            if isinstance(node.value, str) and fields[name].types[0].base is Expr and not _is_predicate(model, name):
                setattr(operation, fields[name].attribute, parse_formula(node.to_located_str(), call.kind))
    return operation


def _is_predicate(model: type[Operation], name: str) -> bool:
    return get_fields(model)[name].types[0].annotation is Type.BOOL


def _find_nested_fields(model: type[Operation]) -> dict[str, str]:
    """Return the fields of `model`'s records, such as the `order_by` of `window`, each with the record's name."""
    fields = get_fields(model)
    return {
        nested: name
        for name, field in fields.items()
        for field_type in field.types
        if _is_record(field_type)
        for nested in get_fields(field_type.base)
        if nested not in fields
    }


def _group_variadic_arguments(call: NamedCall, model: type[Operation]) -> list[Argument]:
    """If the shorthand of `model` is a list, return the positional arguments as its elements."""
    values = [value for name, value in call.arguments if name is None]
    if len(values) < 2 or not model.shorthand or get_fields(model)[model.shorthand].types[0].base is not list:
        return call.arguments
    if model is Case:
        values = [
            YamlNode.from_plain(
                {"when": pair[0], "then": pair[1]} if pair[1:] else {"otherwise": pair[0]}, pair[0].location
            )
            for pair in batched(values, 2, strict=False)
        ]
    return [Argument(None, YamlNode(values, call.location)), *(each for each in call.arguments if each.name)]


def _convert_argument(node: YamlNode, types: FieldTypes) -> YamlNode:
    """Return `node` with the quotes removed from each text literal that is not an operand."""
    base, is_node, _, element_types, _ = select_field_type(node, types)
    if base is Expr:
        return node
    if isinstance(node.value, list):
        return node.with_value([_convert_argument(each, element_types or types) for each in node.value])
    if base is list:
        return _convert_argument(node, element_types)
    record_fields = get_fields(base) if is_node and base is not Constant and issubclass(base, Node) else {}
    if isinstance(node.value, dict):
        types_by_key = {key: field.types for key, field in record_fields.items()}
        return node.with_value(
            {
                key: _convert_argument(each, types_by_key.get(key, element_types or types))
                for key, each in node.value.items()
            }
        )
    if record_fields and base.shorthand:
        return _convert_argument(node, record_fields[base.shorthand].types)
    if TEXT_LITERAL.fullmatch(node.text):
        return YamlNode(text := unquote_text(node.text), node.location, text, node.lines)
    if isinstance(node.value, str) and (base in (Constant, str) or not _WORD.fullmatch(node.text)):
        message = f"this argument must be a constant, but is {node.text}"
        raise make_call_error(message, node.location, "Put text in single quotes.")
    return node
