"""Decides from the plan which floats are computed, and so may differ from the decimal number that they stand for."""

from functools import cached_property

from yamaa.compiler.model.ops.choice import Branch
from yamaa.compiler.model.ops.numbers import Round
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr, Node
from yamaa.types import Type

_ROUNDING_FUNCTIONS = ("ROUND", "SIGNIF", "CEIL", "FLOOR", "TRUNC")
_SELECTING_FUNCTIONS = ("ABS", "NULLIF", "MIN", "MAX", "ONLY", "FIRST")


class FloatOrigins:
    def __init__(self, plan: nodes.LogicalPlan) -> None:
        self._plan = plan
        self._exact_nodes: set[Node] = set()

    def is_computed(self, *values: Expr) -> bool:
        """Return whether one of `values` can be the unrounded result of arithmetic, here or in a linked input."""
        pending, visited = list[Node](values), set[Node]()
        while pending:
            node = pending.pop()
            is_float = isinstance(node, Branch) or (isinstance(node, Expr) and Type.FLOAT in node.dtype)
            if not is_float or node in visited or node in self._exact_nodes:
                continue
            visited.add(node)
            match node:
                case Round():
                    pass
                case operators.Call() if node.function in _ROUNDING_FUNCTIONS:
                    pass
                case operators.Call() | nodes.AggregateCall() if node.function not in _SELECTING_FUNCTIONS:
                    return True
                case operators.Arithmetic() | nodes.FunctionCall():
                    return True
                case nodes.FieldRef(relation=nodes.Scan() as scan):
                    if scan.producer:
                        return True
                case nodes.ColumnRef() | nodes.FieldRef(relation=nodes.SelfReference()):
                    pending += self._values_by_key.get(node.name, [])
                case nodes.FieldRef():
                    pending += self._values_by_key.get(node.key, [])
                case _:
                    pending += node.get_children()
        self._exact_nodes |= visited
        return False

    @cached_property
    def _values_by_key(self) -> dict[str, list[Expr]]:
        """The derivations of each column and derived field."""
        values: dict[str, list[Expr]] = {}
        for node in nodes.walk_plan(self._plan):
            if isinstance(node, nodes.NamedExpr):
                values.setdefault(node.key, []).append(node.value)
        return values
