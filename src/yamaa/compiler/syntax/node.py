"""The base classes of every typed part of a specification and of every expression."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import Field, field
from datetime import date, datetime, time
from enum import Enum, auto
from functools import cache
from inspect import get_annotations
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, Union, dataclass_transform

from msgspec import Struct

from yamaa.diagnostics import Condition, Diagnostic, SourceLocation
from yamaa.types import Type

INTERNAL_FIELDS = ("location", "field_locations", "missing_field_errors", "dtype")
"""The fields of a node that are not YAML fields."""


class FieldLayout(Struct, frozen=True):
    """The fields of a node class."""

    annotations: dict[str, Any]
    """The annotation of each field, inherited fields first."""
    defaults: dict[str, Any]
    factories: dict[str, Any]
    child_fields: list[str]


def _is_scalar(annotation: Any) -> bool:
    """Whether a field with this annotation never holds a node."""
    if (origin := getattr(annotation, "__origin__", None)) in (Union, list):
        return all(map(_is_scalar, annotation.__args__))
    return origin is Literal or (isinstance(annotation, type) and issubclass(annotation, (str, int, float, NoneType)))


def _create_layout(model: type[_AnnotatedFields]) -> FieldLayout:
    """The annotations are evaluated on first use, because a run instantiates few of the classes that it imports."""
    own = {
        name: annotation
        for name, annotation in get_annotations(model).items()
        if getattr(annotation, "__origin__", None) is not ClassVar
    }
    bases = [base for base in reversed(model.__bases__) if base is not _AnnotatedFields]
    annotations = {name: each for base in bases for name, each in get_layout(base).annotations.items()} | own
    defaults = {name: getattr(model, name, None) for name in annotations}
    factories = {name: value.default_factory for name, value in defaults.items() if type(value) is Field}
    excluded_names = {*INTERNAL_FIELDS, *model._references}
    child_fields = [name for name, each in annotations.items() if name not in excluded_names and not _is_scalar(each)]
    return FieldLayout(annotations, defaults, factories, child_fields)


get_layout: Callable[[Any], FieldLayout] = cache(_create_layout)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class _AnnotatedFields:
    """Gives each subclass the fields that it annotates. Creating dataclasses would dominate the import time."""

    keyword: ClassVar[str] = ""
    """The YAML key of an operation or a check."""
    shorthand: ClassVar[str] = ""
    """The field that a scalar in place of the mapping sets."""
    _references: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, keyword: str = "", shorthand: str = "", references: tuple[str, ...] = ()) -> None:
        """`references` names the fields whose nodes are not children, so that `walk()` does not enter them."""
        cls.keyword, cls.shorthand = keyword, shorthand
        cls._references += references

    def __init__(self, **values: Any) -> None:
        layout = get_layout(type(self))
        self.__dict__ = fields = layout.defaults | values
        if len(fields) > len(layout.defaults):
            raise TypeError(f"{type(self).__name__} has no field {', '.join(values.keys() - layout.defaults.keys())}")
        for name in layout.factories:
            if name not in values:
                fields[name] = layout.factories[name]()


class Node(_AnnotatedFields):
    """A part of a specification or plan. Its annotated fields are the YAML fields, less any trailing underscore."""

    location: SourceLocation
    field_locations: Mapping[str, SourceLocation] | None = None
    missing_field_errors: tuple[Diagnostic, ...] = ()
    """The required fields that no layer sets. They are errors only if the output depends on this node."""

    def get_field_location(self, name: str) -> SourceLocation:
        return (self.field_locations or {}).get(name, self.location)

    def make_diagnostic(
        self, condition: Condition, message: str, field: str = "", hint: str | None = None
    ) -> Diagnostic:
        return Diagnostic(condition, message, self.get_field_location(field), hint)

    def validate(self) -> Iterator[Diagnostic]:
        """Yield the errors in this node's own fields. Its operands are already bound."""
        yield from ()

    def replace(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy

    def get_children(self) -> list[Node]:
        children, values = [], self.__dict__
        for name in get_layout(type(self)).child_fields:
            if not (value := values[name]):
                continue
            if isinstance(value, Node):
                children.append(value)
            elif type(value) is list:
                children += [element for element in value if isinstance(element, Node)]
            elif type(value) is dict:
                children += [element for element in value.values() if isinstance(element, Node)]
        return children

    def get_inputs(self) -> list[Node]:
        """Return the relations that this node reads. `walk_plan` enters them, and `walk` does not."""
        return []

    def get_operands(self) -> list[Operand]:
        """Return what this node evaluates, and on which rows. By default, each child on the node's own rows."""
        return [Operand(child) for child in self.get_children()]

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants, parents first."""
        pending: list[Node] = [self]
        while pending:
            yield (node := pending.pop())
            if get_layout(type(node)).child_fields:
                pending += node.get_children()[::-1]

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(self).items() if name not in INTERNAL_FIELDS]
        return f"{type(self).__name__}({', '.join(fields)})"


class Expr(Node):
    """A node that has a value on each row. Every class that a plan can contain declares the properties below."""

    is_elementwise: ClassVar[bool]
    """Whether its value on a row depends only on that row's operands."""
    can_fail: ClassVar[bool]
    """Whether it can record an error for a row, apart from the errors of its operands."""
    handlers: ClassVar[tuple[str, ...]] = ()
    """The names of its handler fields, whose constants replace its result in the case that each names."""

    dtype: Type = Type.NULL
    """Set by the binder."""

    def infer_type(self) -> Type:
        """Return the result type. The operands are already bound."""
        return self.dtype

    def get_operand_type(self, field: str) -> Type | None:
        """Return the types that the operand `field` accepts, if they depend on another field."""
        return None


class GuardTest(Enum):
    TRUE = auto()
    NOT_TRUE = auto()
    MISSING = auto()
    PRESENT = auto()
    PARTIAL = auto()
    """The value is valid ISO 8601 text that lacks a component, and the `impute` rules complete it."""


class Guard(Struct, frozen=True, eq=False):
    """Selects the rows on which `value` passes `test`, among those that `parent` selects."""

    value: Expr
    test: GuardTest
    parent: Guard | None = None


class OperandRows(Enum):
    """The rows on which an operand is evaluated."""

    SAME = auto()
    WINDOW = auto()
    """All rows of the window's partitions."""
    RECORDS = auto()
    """The records of `Operand.records`."""
    OUTER = auto()
    """The left rows of the enclosing join."""


class Operand(NamedTuple):
    """`node` is evaluated on `rows`, and only where `guard` selects them."""

    node: Node
    guard: Guard | None = None
    rows: OperandRows = OperandRows.SAME
    records: Node | None = None


def guard_sequentially(nodes: list[Expr], test: GuardTest) -> list[Operand]:
    """Return `nodes` as operands that are each evaluated only where all those before it passed `test`."""
    operands, guard = [], None
    for node in nodes:
        operands.append(Operand(node, guard))
        guard = Guard(node, test, guard)
    return operands


# An operand's annotation gives the types that it accepts. A plain `Expr` also accepts a union type.
Text = Annotated[Expr, Type.STR]
Number = Annotated[Expr, Type.NUMBER]
Ordered = Annotated[Expr, Type.ANY]
Predicate = Annotated[Expr, Type.BOOL]


class Constant(Expr):
    """A literal. As the annotation of a field, it means that a string there is text and not a formula."""

    is_elementwise = True
    can_fail = False

    value: str | int | float | date | datetime | time | bool | None
    precision: int | None = None
    """The number of components that a datetime literal spells, if it omits its seconds."""

    def infer_type(self) -> Type:
        return Type.from_value(self.value)

    def validate(self) -> Iterator[Diagnostic]:
        if isinstance(self.value, int) and not -(2**63) <= self.value < 2**63:
            message = f"the integer {self.value} does not fit in 64 bits"
            yield self.make_diagnostic(Condition.INTEGER_OVERFLOW, message, hint="Write it as a float.")


class Identifier(Expr):
    """A column or, with a qualifier, a field of an input or intermediate."""

    name: str
    qualifier: str = ""

    def __str__(self) -> str:
        return f"{self.qualifier}.{self.name}" if self.qualifier else self.name


class ErrorExpr(Expr):
    """Replaces an expression that could not be parsed or bound. The binder reports its `diagnostics`."""

    diagnostics: tuple[Diagnostic, ...] = ()


def get_comparable_types(dtype: Type) -> Type:
    """Return the types that values of `dtype` can be compared with."""
    return dtype | Type.NUMBER if dtype & Type.NUMBER else dtype or Type.ANY
