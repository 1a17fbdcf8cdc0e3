"""The base class of relations, and the nodes that define and read a relation's fields."""

from typing import Literal

from yamaa.compiler.model.ops.base import OrderTerm
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.diagnostics import SourceLocation
from yamaa.types import Type

RECORD_NUMBER = "#"
"""The name of the field that numbers an input's records from 1. No identifier can have this name."""
TEMPLATE_NUMBER = "#template"
"""The key of the number of the template that built each output row."""

Schema = dict[str, Type]
Ordering = tuple[OrderTerm | str, ...]
"""Sort terms, most significant first. A string is the key of an ascending record number or template number."""
ExecutionPhase = Literal["derivation", "output_keys", "verification", "output"]


class NamedExpr(Node):
    """Evaluate `value` on each row and store the result under `key`."""

    name: str
    key: str
    value: Expr


class Relation(Node):
    """An ordered table with typed fields. `get_inputs()` returns its inputs and `get_children()` its expressions."""

    name: str = ""
    phase: ExecutionPhase = "derivation"
    """The phase under which its execution is timed."""
    is_barrier: bool = False
    """Whether the run aborts after this node if an error has been recorded."""

    @property
    def schema(self) -> Schema:
        """The fields that are known to exist."""
        raise NotImplementedError

    @property
    def ordering(self) -> Ordering:
        """The order of its records. Records that tie keep the order of the input."""
        raise NotImplementedError

    def resolve_field(self, name: str, location: SourceLocation) -> FieldRef | None:
        """Return a reference to the field `name`, or None if there is no such field."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name})"


class FieldRef(Expr, references=("relation",)):
    """A field of the current record. On a row that merges several records, their single distinct value."""

    is_elementwise = True
    can_fail = False
    """But on a row that merges several records, it fails if their values differ."""

    relation: Relation
    name: str
    key: str
    """The key under which the engine stores the field."""

    def __str__(self) -> str:
        return f"{self.relation.name}.{self.name}"
