"""Builds model objects from expanded YAML. It runs after layers are merged, so it checks for required fields."""

__lazy_modules__ = ["yamaa.compiler.syntax.template"]

from typing import Any

from yamaa.compiler.loader.expand import FIELD_READ, expand_file
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldTypes, get_field_types, get_fields, select_field_type
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.ops.text import Template
from yamaa.compiler.model.spec import File, Input, Intermediate
from yamaa.compiler.syntax.calls import FormulaKind
from yamaa.compiler.syntax.document import LocatedStr, YamlNode, get_key_location
from yamaa.compiler.syntax.formula import parse_formula
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Node
from yamaa.compiler.syntax.template import parse_template
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.types import Type

_FORMULA_KINDS: dict[object, FormulaKind] = {Type.BOOL: "predicate", "aggregate": "aggregate"}


def decode_file[F: File](document: YamlNode, type_name: str, model: type[F]) -> F:
    """Expand and decode a file that has no layers."""
    expanded, key_errors = expand_file(document, type_name, model)
    if key_errors:
        raise Error(*key_errors)
    file: F = decode_node(expanded, model)
    return file


def decode_node(node: YamlNode, annotation: Any) -> Any:
    """The value of an expanded `node`, of the type that `annotation` names."""
    errors: list[Diagnostic] = []
    value = _decode_value(node, get_field_types(annotation), errors)
    if errors:
        raise Error(*errors)
    return value


def _decode_value(node: YamlNode, types: FieldTypes, errors: list[Diagnostic]) -> Any:
    base, is_node, annotation, element_types, _ = select_field_type(node, types)
    if base is LocatedStr:
        return node.to_located_str()
    if base is Expr:
        return _decode_expression(node, annotation)
    if base is Constant:
        assert not isinstance(node.value, (list, dict))
        return Constant(value=node.value, location=node.location)
    if base in TAGGED_UNIONS:
        ((keyword, body),) = node.fields.items()
        return _decode_record(body, TAGGED_UNIONS[base][keyword], errors)
    if is_node:
        return _decode_record(node, base, errors)
    if base is list:
        return [_decode_value(element, element_types, errors) for element in node.elements]
    if base is dict:
        return {_locate_key(k, child): _decode_value(child, element_types, errors) for k, child in node.fields.items()}
    return node.text if base is str else float(str(node.value)) if base is float else node.value


def _locate_key(key: str, value: YamlNode) -> LocatedStr:
    return LocatedStr.from_text(key, get_key_location(key, value), numeric_value=getattr(key, "numeric_value", None))


def _decode_record(node: YamlNode, model: type[Node], errors: list[Diagnostic]) -> Node | None:
    children = node.value if isinstance(node.value, dict) else {model.shorthand: node}
    fields = get_fields(model)
    field_errors: list[Diagnostic] = []
    values = {fields[k].attribute: _decode_value(child, fields[k].types, field_errors) for k, child in children.items()}
    missing_names = [name for name, field in fields.items() if field.required and name not in children]
    for name in missing_names:
        message = f"{node.location.path or 'the file'} lacks the required field {name}"
        field_errors.append(Diagnostic(Condition.MISSING_REQUIRED_FIELD, message, node.location))
    if field_errors and model not in (Input, Intermediate):
        errors += field_errors
        return None
    if field_errors:  # a parent may declare a partial one, which only the children that use it must complete
        values |= dict.fromkeys(missing_names, LocatedStr.from_text("", node.location))
        values["missing_field_errors"] = tuple(field_errors)
    field_locations = {key: child.location for key, child in children.items()}
    return model(location=node.location, field_locations=field_locations, **values)


def _decode_expression(node: YamlNode, annotation: object) -> Expr:
    """Errors become an ErrorExpr, because they stop a run only if the output depends on the expression."""
    if isinstance(node.value, str):
        return parse_formula(node.to_located_str(), _FORMULA_KINDS.get(annotation, "formula"))
    if not isinstance(node.value, dict):
        assert not isinstance(node.value, list)
        return Constant(value=node.value, location=node.location)
    errors: list[Diagnostic] = []
    if node.kind == FIELD_READ:
        expression = _decode_record(node, Source, errors)
    else:
        ((keyword, body),) = node.value.items()
        # Expansion has already reported an unknown keyword.
        expression = _decode_record(body, OPERATIONS[keyword], errors) if keyword in OPERATIONS else None
    if not isinstance(expression, Expr):
        return ErrorExpr(location=node.location, diagnostics=tuple(errors))
    if isinstance(expression, Template) and isinstance(expression.template, LocatedStr):
        expression.template = parse_template(expression.template)
    return expression
