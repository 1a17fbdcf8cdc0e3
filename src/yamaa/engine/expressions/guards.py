"""Lazy evaluation of operands, driven by the guards that a node declares in `get_operands`."""

__lazy_modules__ = ["yamaa.engine.expressions.temporal"]

from collections.abc import Callable
from typing import Any

import polars as pl

from yamaa.compiler.syntax.node import Expr, Guard, GuardTest, Node
from yamaa.engine.context import EvaluationContext
from yamaa.engine.expressions.temporal import find_imputed_rows
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_constant_series

_TESTS: dict[GuardTest, Callable[[Any, Vector], pl.Series]] = {
    GuardTest.TRUE: lambda _, values: values.true_mask,
    GuardTest.NOT_TRUE: lambda _, values: ~values.true_mask,
    GuardTest.MISSING: lambda _, values: values.null_mask,
    GuardTest.PRESENT: lambda _, values: ~values.null_mask,
    GuardTest.PARTIAL: lambda node, values: find_imputed_rows(node, values),  # The lambda defers the import.
}


class GuardMasks:
    """Computes the mask of each guard of `node` once. `get_values` returns the values that a guard tests.

    If `get_values` returns None, the values are unknown and the guard selects none of the `height` rows.
    """

    def __init__(self, node: Node, height: int, get_values: Callable[[Expr], Vector | None]) -> None:
        self._node, self._height, self._get_values = node, height, get_values
        self._masks: dict[Guard | None, pl.Series | None] = {None: None}

    def get_mask(self, guard: Guard | None) -> pl.Series | None:
        """Return the mask of the rows that pass `guard` and its ancestors; None if every row does."""
        pending, ancestor = [], guard
        while ancestor and ancestor not in self._masks:  # A loop, because a case can have thousands of branches.
            pending.append(ancestor)
            ancestor = ancestor.parent
        for link in reversed(pending):
            values, parent_mask = self._get_values(link.value), self._masks[link.parent]
            mask = (
                apply_guard_test(self._node, link, values)
                if values
                else make_constant_series(False, pl.Boolean, self._height)
            )
            mask = mask if parent_mask is None else mask & parent_mask
            self._masks[link] = None if mask.all() else mask
        return self._masks[guard]


def apply_guard_test(node: Node, guard: Guard, values: Vector) -> pl.Series:
    """Return the mask of the `values` that pass the test of `guard`, a guard of `node`. Its parent is ignored."""
    return _TESTS[guard.test](node, values)


def evaluate_operands(node: Expr, context: EvaluationContext) -> list[Vector]:
    """Evaluate the operands of the elementwise `node` in order, each on the rows that its guard selects."""
    results: list[Vector] = []
    values_by_node: dict[Node, Vector] = {}
    masks = GuardMasks(node, context.height, values_by_node.__getitem__)
    for operand in node.get_operands():
        assert isinstance(operand.node, Expr)
        results.append(context.with_mask(masks.get_mask(operand.guard)).evaluate(operand.node))
        values_by_node[operand.node] = results[-1]
    return results
