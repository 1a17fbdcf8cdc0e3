"""Derives the YAML form of a model class from its annotations."""

from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Struct

from yamaa.compiler.model.checks import COLUMN_CHECKS, DATASET_CHECKS, ColumnCheck, DatasetCheck
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.syntax.document import LocatedStr, YamlNode
from yamaa.compiler.syntax.node import INTERNAL_FIELDS, Constant, Expr, Node, get_layout

TAGGED_UNIONS: dict[object, Mapping[str, type[Node]]] = {
    Expr: OPERATIONS,
    ColumnCheck: COLUMN_CHECKS,
    DatasetCheck: DATASET_CHECKS,
}
"""The classes that are written as a mapping of one key, which selects the subclass."""

IDENTITY_FIELDS = {"columns": "name", "intermediates": "id", "rows": "id"}
"""The lists of a specification whose elements have names, each with the field that holds the name."""


class FieldType(NamedTuple):
    """One alternative of a field's annotation."""

    base: Any
    """The class behind the annotation: `list` for `list[str]`, `Expr` for `Number`."""
    is_node: bool = False
    annotation: Any = None
    """The metadata of an `Annotated` type."""
    element_types: FieldTypes = ()
    """The types of a list's elements, or of a mapping's values."""
    choices: tuple[str, ...] = ()
    """The values of a `Literal`."""


FieldTypes = tuple[FieldType, ...]


class FieldInfo(Struct, frozen=True):
    attribute: str
    types: FieldTypes
    required: bool


_FIELDS_BY_CLASS: dict[type[Node], dict[str, FieldInfo]] = {}


def get_fields(model: type[Node]) -> dict[str, FieldInfo]:
    """The fields of `model` by their YAML keys."""
    if model not in _FIELDS_BY_CLASS:
        _FIELDS_BY_CLASS[model] = {
            name.removesuffix("_"): FieldInfo(name, get_field_types(annotation), not hasattr(model, name))
            for name, annotation in get_layout(model).annotations.items()
            if name not in INTERNAL_FIELDS
        }
    return _FIELDS_BY_CLASS[model]


def get_field_types(annotation: Any) -> FieldTypes:
    """One FieldType for each alternative of `annotation` except None, which only marks a field as optional."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return tuple(each for argument in arguments if argument is not NoneType for each in get_field_types(argument))
    if origin is Annotated:
        return (FieldType(arguments[0], True, arguments[1]),)
    if origin is Literal:
        return (FieldType(Literal, choices=arguments),)
    if origin:
        return (FieldType(origin, element_types=get_field_types(arguments[-1])),)
    return (FieldType(annotation, isinstance(annotation, type) and issubclass(annotation, Node)),)


def select_field_type(node: YamlNode, types: FieldTypes) -> FieldType:
    """The alternative of `types` that `node` matches, or the first if it matches none."""
    if len(types) == 1:
        return types[0]
    if isinstance(node.value, dict):
        records = [t for t in types if t.is_node]
        matches = [t for t in records if t.base not in TAGGED_UNIONS and get_fields(t.base).keys() & node.value.keys()]
        matches += [t for t in types if t.base in (dict, Expr)] + records
    elif isinstance(node.value, list):
        matches = [t for t in types if t.base is list]
    else:
        matches = [t for t in types if matches_scalar_type(node, t.base) or node.value in t.choices]
        matches += [t for t in types if t.base in (list, Literal)]
    return (matches or types)[0]


def matches_scalar_type(node: YamlNode, base: Any) -> bool:
    value_class = type(node.value)
    if base in (str, LocatedStr):  # a label or a version may look like a number
        return value_class in (str, int, float)
    if base in (Constant, Expr):
        return value_class not in (list, dict)
    return value_class is base or (value_class, base) == (int, float)
