"""The documentation of operations, checks, functions, fields and rules, from the model and the packaged manual."""

import re
from functools import cache
from inspect import cleandoc
from typing import Literal

from yamaa.api.package_data import get_package_data_path
from yamaa.compiler.loader.rules.operation_calls import get_positional_fields
from yamaa.compiler.loader.rules.parameters import read_parameters
from yamaa.compiler.model.field_info import TAGGED_UNIONS, FieldType, get_fields
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.spec import Input, Specification
from yamaa.compiler.syntax.document import YamlNode
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.types import Type

_SECTION = re.compile(r"(?ms)^### (`[^\n]*)\n(.*?)(?=^##|\Z)")
_TABLE = re.compile(r"(?m)^\| ([^|]+) \|.*\n\|---.*\n((?:\|.*\n)+)")
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_MARKDOWN_SYMBOL = re.compile(r"[\\`*_\[\]<>&|~#!]")
_TYPE_NAMES = {int: "integer", float: "number", bool: "true or false", Constant: "constant", YamlNode: "any YAML"}


def escape_markdown(text: str) -> str:
    """Keep a study's text from being rendered as a link, an image or HTML."""
    return _MARKDOWN_SYMBOL.sub(r"\\\g<0>", " ".join(text.split()))


def document_class(model: type[Node]) -> str:
    """Return the manual's section on an operation, which has its example, or else the docstring of `model`."""
    if not issubclass(model, Operation):
        return cleandoc(model.__doc__ or "")
    fields = get_fields(model)
    parameters = ", ".join(name + "?" * (not fields[name].required) for name in get_positional_fields(model))
    description = _read_sections().get(model.keyword) or cleandoc(model.__doc__ or "")
    return f"`{model.keyword}({parameters})`\n\n{description}"


def document_field(model: type[Node], name: str) -> str:
    field = get_fields(model)[name]
    default = getattr(model, field.attribute, None)
    heading = f"`{name}`: {' or '.join(dict.fromkeys(map(_describe_type, field.types)))}"
    heading += ", required" if field.required else f", by default `{default}`" * isinstance(default, str)
    table = "Field" if issubclass(model, Specification) else "Field of an input" if model is Input else ""
    records = [each.base for each in (*field.types, *field.types[0].element_types) if each.is_node]
    described = next((record for record in records if record not in (Constant, *TAGGED_UNIONS)), model)
    return f"{heading}\n\n{_read_table(table).get(name) or cleandoc(described.__doc__ or '')}".strip()


def document_function(name: str) -> str:
    """Return the manual's table row on a formula function or a reducer, or "" if `name` is neither."""
    return (_read_table("Reducer") | _read_table("Function")).get(name.upper(), "")


def document_rule(name: str, rule: YamlNode) -> str:
    parameters = [key + "?" * bool(default) for key, default in read_parameters(rule.fields.get("params")).items()]
    paragraphs = [escape_markdown(rule.fields[key].text) for key in ("description", "source") if key in rule.fields]
    return "\n\n".join([f"`{'' if 'value' in rule.fields else 'use: '}{name}({', '.join(parameters)})`", *paragraphs])


def _describe_type(field_type: FieldType) -> str:
    base, is_node, annotation, element_types, choices = field_type
    if base in (list, dict):
        return f"{'list' if base is list else 'mapping'} of {_describe_type(element_types[0])}"
    if base is Literal:
        return " | ".join(f"`{choice}`" for choice in choices)
    if base is Expr:
        return "predicate" if annotation is Type.BOOL else "expression"
    return _TYPE_NAMES.get(base) or (base.__name__ if is_node else "text")


@cache
def _read_manual() -> str:
    pages = (get_package_data_path(f"docs/{name}.md") for name in ("operations", "language"))
    return _LINK.sub(r"\1", "\n".join(page.read_text(encoding="utf-8") for page in pages))


@cache
def _read_sections() -> dict[str, str]:
    """Return each section of the manual by the names that its heading has in backticks."""
    sections = _SECTION.findall(_read_manual())
    return {name: body.strip() for heading, body in sections for name in re.findall(r"`(\w+)`", heading)}


@cache
def _read_table(first_heading: str) -> dict[str, str]:
    """Return each row of one of the manual's tables by the names in its first cell."""
    table = "".join(body for heading, body in _TABLE.findall(_read_manual()) if heading == first_heading)
    rows = (row.strip("| ").partition(" | ") for row in table.splitlines())
    return {name: f"{first}: {rest}" for first, _, rest in rows for name in re.findall(r"`(\w+)[^`]*`", first)}
