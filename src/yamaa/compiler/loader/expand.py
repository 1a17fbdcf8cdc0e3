"""Validates the YAML of one file against the model, and rewrites its shorthands in long form.

Layers are merged after this pass and before `decode`, so a required field may still be absent.
"""

from collections.abc import Collection, Mapping
from copy import replace
from functools import lru_cache
from typing import Any, NamedTuple

from yamaa.compiler.model.checks import RowCount
from yamaa.compiler.model.field_info import (
    IDENTITY_FIELDS,
    TAGGED_UNIONS,
    FieldType,
    FieldTypes,
    get_field_types,
    get_fields,
    matches_scalar_type,
    select_field_type,
)
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.base import Derivation
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.model.ops.text import Substring
from yamaa.compiler.model.spec import Column, Specification
from yamaa.compiler.syntax.calls import unquote_text
from yamaa.compiler.syntax.document import LocatedStr, YamlNode, add_cause_hint, get_key_location
from yamaa.compiler.syntax.node import Constant, Expr, Node
from yamaa.diagnostics import Condition, Diagnostic, Error, find_similar_name, suggest_similar_name
from yamaa.types import Type
from yamaa.version import LANGUAGE_VERSION

FIELD_READ = "variable"
"""The `kind` of a `source` operation that is written without its keyword, as an operand may be."""

RULE_ARGUMENT = "argument"
"""The `kind` of a scalar that a call passed to a rule. If it is a text literal, only a formula keeps its quotes."""

_OMISSIBLE_FIELDS = ("label", "metadata", "submission", "verifications")
"""No other declaration depends on these fields, so their absence causes no false error."""
_INVALID_KEYWORD = "invalid operation"
_MAX_INT = 2**63 - 1

_TYPE_DESCRIPTIONS = {
    str: "text",
    LocatedStr: "text",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    Constant: "a single value",
    Expr: "a formula or an operation",
}


class Expansion(NamedTuple):
    node: YamlNode
    key_errors: tuple[Diagnostic, ...]
    """The errors that leave `node` usable for binding. An unknown key is corrected to a similar one, or else omitted.

    An invalid operation is replaced by one that binds to an error, and an invalid `_OMISSIBLE_FIELDS` is omitted.
    """


def expand_file(document: YamlNode, type_name: str, model: Any) -> Expansion:
    """Expand a `document` that must declare `type: type_name`. Raises for any error but `key_errors`."""
    if not isinstance(document.value, dict):
        message = f"a {type_name} file must be a mapping of fields"
        raise Error(Diagnostic(Condition.INVALID_FIELD_TYPE, message, document.location))
    if old_version := document.value.get("schema_version"):
        message = "schema_version belongs to an earlier version of the language"
        hint = f'Rewrite the file for this one, which starts with yamaa: "{LANGUAGE_VERSION}" and type: {type_name}.'
        raise Error(Diagnostic(Condition.UNSUPPORTED_LANGUAGE_VERSION, message, old_version.location, hint))
    for name, expected, condition in (
        ("yamaa", LANGUAGE_VERSION, Condition.UNSUPPORTED_LANGUAGE_VERSION),
        ("type", type_name, Condition.UNEXPECTED_FILE_TYPE),
    ):
        if not (declared := document.value.get(name)):
            message, hint = f"the file has no {name} field", f'Add {name}: "{expected}".'
            raise Error(Diagnostic(Condition.MISSING_REQUIRED_FIELD, message, document.location, hint))
        if declared.text != expected:
            message = f"{name} must be {expected} here, but is {_describe_value(declared)}"
            raise Error(Diagnostic(condition, message, declared.location.with_path(name)))
    return _expand_cached(document, model)


def expand_node(node: YamlNode, annotation: Any, path: str = "") -> YamlNode:
    """Expand a `node` at `path` as a value of `annotation`. Raises for any error."""
    expanded, key_errors = _expand_root(node, annotation, path)
    if key_errors:
        raise Error(*key_errors)
    return expanded


@lru_cache(maxsize=64)
def _expand_cached(document: YamlNode, model: Any) -> Expansion:
    """`parse_document` returns the same node for the same text, and no pass mutates a node."""
    return _expand_root(document, model, "")


def _expand_root(node: YamlNode, annotation: Any, path: str) -> Expansion:
    expander = _Expander()
    expanded = expander.expand_node(node, get_field_types(annotation), path)
    errors = tuple(map(add_cause_hint, expander.errors))
    if expander.fatal_error_count:
        raise Error(*errors)
    return Expansion(expanded, errors)


class _Expander:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.fatal_error_count = 0
        """The errors after which the result cannot be decoded."""

    def expand_node(self, node: YamlNode, types: FieldTypes, path: str) -> YamlNode:
        if node.kind == RULE_ARGUMENT and isinstance(node.value, str) and not _accepts_formula(node, types):
            node = YamlNode(text := unquote_text(node.text), node.location, text)
        node = YamlNode(value := node.value, node.location.with_path(path), node.text, node.lines)
        base, is_node, annotation, element_types, choices = select_field_type(node, types)
        if base is YamlNode or (base is LocatedStr and type(value) is str):
            return node
        if base is Expr and annotation in (Type.BOOL, "aggregate"):
            if not isinstance(value, (str, bool)):
                self.report_type_mismatch(
                    node, "a predicate" if annotation is Type.BOOL else "a formula with a reducer"
                )
        elif base in TAGGED_UNIONS and (base is not Expr or isinstance(value, (dict, list))):
            fatal_error_count = self.fatal_error_count
            expanded = self.expand_tagged(node, base, path)
            if base is not Expr or isinstance(value, list) or self.fatal_error_count == fatal_error_count:
                return expanded
            self.fatal_error_count = fatal_error_count
            return node.with_value({_INVALID_KEYWORD: YamlNode({}, node.location)}, _INVALID_KEYWORD)
        elif is_node and base not in (Constant, Expr):
            return self.expand_record(node, base, path)
        elif base is list and value is not None:
            elements = enumerate(value if isinstance(value, list) else [node])
            return node.with_value(
                [self.expand_node(child, element_types, _format_element_path(path, i, child)) for i, child in elements]
            )
        elif base is dict and isinstance(value, dict):
            return node.with_value(
                {key: self.expand_node(child, element_types, f"{path}.{key}") for key, child in value.items()}
            )
        elif choices:
            self.validate_choice(node, choices)
        elif not matches_scalar_type(node, base):
            self.report_type_mismatch(node, _TYPE_DESCRIPTIONS.get(base, "a mapping"))
        elif base is int and not -_MAX_INT - 1 <= int(str(value)) <= _MAX_INT:
            self.report_fatal_error(Condition.INTEGER_OVERFLOW, f"{path} does not fit in a 64-bit integer", node)
        return node

    def expand_record(self, node: YamlNode, model: type[Node], path: str) -> YamlNode:
        model_fields = get_fields(model)
        if model.shorthand and is_shorthand(node, model):
            value = self.expand_node(node, model_fields[model.shorthand].types, path)
            if isinstance(node.value, list):  # a list is replaced whole, so layers need no long form of it
                return value
            return node.with_value({model.shorthand: value}, model)
        if not isinstance(node.value, dict):
            self.report_type_mismatch(node, "a mapping")
            return node

        def format_field_path(key: str) -> str:
            return path if key == "value" == model.shorthand else f"{path}.{key}" if path else str(key)

        fields = {}
        for key, child in node.value.items():
            if key in model_fields:
                if model in (Substring, RowCount) and type(child.value) is int and child.value > _MAX_INT:
                    child = YamlNode(_MAX_INT, child.location, child.text)  # No text or dataset is that long.
                fatal_error_count = self.fatal_error_count
                fields[key] = self.expand_node(child, model_fields[key].types, format_field_path(key))
                if (
                    self.fatal_error_count > fatal_error_count
                    and key in _OMISSIBLE_FIELDS
                    and model in (Specification, Column)
                ):
                    self.fatal_error_count = fatal_error_count
                    del fields[key]
                continue
            location = get_key_location(key, child).with_path(format_field_path(key))
            hint = suggest_similar_name(key, model_fields) or f"The fields here are {', '.join(model_fields)}."
            message = f"{key} is not a field of {path or 'the file'}"
            self.errors.append(Diagnostic(Condition.UNKNOWN_FIELD, message, location, hint))
            if (similar_key := find_similar_name(key, model_fields)) and similar_key not in node.value:
                value = self.expand_corrected(child, model_fields[similar_key].types, format_field_path(similar_key))
                fields[LocatedStr.from_text(similar_key, location)] = value
        return node.with_value(fields, model)

    def expand_corrected(self, node: YamlNode, types: FieldTypes, path: str) -> YamlNode:
        """Expand the value of a corrected key. If that fails the correction may be wrong, so its errors are omitted."""
        error_count, fatal_error_count = len(self.errors), self.fatal_error_count
        expanded = self.expand_node(node, types, path)
        if self.fatal_error_count > fatal_error_count:
            del self.errors[error_count:]
        return expanded

    def expand_tagged(self, node: YamlNode, base: type[Node], path: str) -> YamlNode:
        """Expand an operation or a check: a mapping whose one key selects a subclass of `base`."""
        models: Mapping[str, type[Node]] = TAGGED_UNIONS[base]
        if isinstance(node.value, str):
            if node.value not in models:
                self.validate_choice(node, models)
                return node
            node = node.with_value({node.to_located_str(): YamlNode({}, node.location)})
        if not isinstance(node.value, dict):
            self.report_type_mismatch(node, _TYPE_DESCRIPTIONS.get(base, "a check"))
            return node
        if base is Expr and is_field_read(node):
            return replace(self.expand_record(node, Source, path), kind=FIELD_READ)
        noun = "operation" if base is Expr else "check"
        if len(node.value) != 1:
            message = f"expected exactly one {noun}, but found {', '.join(node.value) or 'none'}"
            hint = f"Indent the fields of the {noun} under its name."
            if "unconvertible" in node.value:
                hint = "With unconvertible, write the operation under value."
            self.report_fatal_error(Condition.INVALID_OPERATION_COUNT, message, node, hint)
            return node
        ((key, body),) = node.value.items()
        expand_body = self.expand_node
        if key not in models:
            location = get_key_location(key, node)
            hint = suggest_similar_name(key, models) or f"The {noun}s are {', '.join(models)}."
            self.errors.append(Diagnostic(Condition.UNKNOWN_OPERATION, f"no {noun} is called {key}", location, hint))
            if not (similar_key := find_similar_name(key, models)):
                self.fatal_error_count += base is not Expr  # an unknown operation decodes to an ErrorExpr
                return node
            key, expand_body = LocatedStr.from_text(similar_key, location), self.expand_corrected
        body = YamlNode({}, node.location) if body.value is None else body
        return node.with_value({key: expand_body(body, (FieldType(models[key], True),), f"{path}.{key}")}, key)

    def validate_choice(self, node: YamlNode, choices: Collection[str]) -> None:
        if not isinstance(node.value, str):
            self.report_type_mismatch(node, f"one of {', '.join(choices)}")
        elif node.value not in choices:
            message = f"{node.value} is not permitted for {node.location.path}"
            hint = suggest_similar_name(node.value, choices) or f"Choose one of {', '.join(choices)}."
            self.report_fatal_error(Condition.VALUE_NOT_PERMITTED, message, node, hint)

    def report_type_mismatch(self, node: YamlNode, expected: str) -> None:
        is_flow_mapping = isinstance(node.value, dict) and "{" in node.location.line_text
        may_be_text = is_flow_mapping or (expected == "text" and node.text)
        message = f"{node.location.path} must be {expected}, but is {_describe_value(node)}"
        hint = "If this is meant as text, put it in quotes." if may_be_text else None
        self.report_fatal_error(Condition.INVALID_FIELD_TYPE, message, node, hint)

    def report_fatal_error(self, condition: Condition, message: str, node: YamlNode, hint: str | None = None) -> None:
        self.errors.append(Diagnostic(condition, message, node.location, hint))
        self.fatal_error_count += 1


def _accepts_formula(node: YamlNode, types: FieldTypes) -> bool:
    """Whether the string `node` is a formula where `types` are expected, also as a list of one or as a shorthand."""
    base, is_node, _, element_types, _ = select_field_type(node, types)
    if base is list:
        return _accepts_formula(node, element_types)
    if is_node and base.shorthand:
        return _accepts_formula(node, get_fields(base)[base.shorthand].types)
    return base in (Expr, YamlNode)


def is_shorthand(node: YamlNode, model: type[Node]) -> bool:
    """Whether `node` is the value of the `shorthand` field of `model`, and not a mapping of its fields."""
    if not isinstance(node.value, dict):
        return True
    first, *others = get_fields(model)[model.shorthand].types
    if first.base is not Expr or first.annotation not in (None, Type.ANY) or others or model is Source:
        return False
    is_unknown_operation = model is Derivation and get_fields(model).keys().isdisjoint(node.value)
    return is_unknown_operation or not OPERATIONS.keys().isdisjoint(node.value)


def is_field_read(node: YamlNode) -> bool:
    """Whether the expression `node` is a `source` operation without its keyword."""
    return not node.fields.keys().isdisjoint(get_fields(Source)) and node.fields.keys().isdisjoint(OPERATIONS)


def _describe_value(node: YamlNode) -> str:
    if isinstance(node.value, list | dict):
        return "a list" if isinstance(node.value, list) else "a mapping"
    text = node.text if len(node.text) <= 40 else f"{node.text[:37]}..."
    return repr(text) if isinstance(node.value, str) else text or "empty"


def _format_element_path(path: str, index: int, element: YamlNode) -> str:
    name = element.fields.get(IDENTITY_FIELDS.get(path, ""))
    return f"{path}.{name.text}" if name else f"{path}[{index}]"
