"""Limits the depth of expressions, so that every recursive pass fits in Python's default recursion limit."""

from yamaa.compiler.syntax.node import Expr, Node
from yamaa.compiler.syntax.operators import Arithmetic
from yamaa.diagnostics import Condition, Diagnostic, Error

MAX_EXPRESSION_DEPTH = 110
"""A pass may use up to eight stack frames for each level, and four for each link of an arithmetic chain."""


def validate_expression_depth(root: Node) -> None:
    """Raise if an expression under `root` is too deep. A link of a chain such as `A + B + C` is half a level."""
    pending: list[tuple[Node, float]] = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_EXPRESSION_DEPTH:
            message = f"the expression exceeds the limit of {MAX_EXPRESSION_DEPTH} levels of nesting"
            hint = "Derive a part of it in a column of its own."
            raise Error(Diagnostic(Condition.INVALID_SIZE, message, node.location, hint))
        for child in node.get_children():
            is_link = isinstance(node, Arithmetic) and child is node.left and isinstance(child, Arithmetic)
            pending.append((child, depth + (0.5 if is_link else isinstance(node, Expr))))
