"""Traversal of a plan's relations and expressions."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.plan.expressions import ColumnRef, Lookup, OuterReference
from yamaa.compiler.plan.logical_plan import LogicalPlan
from yamaa.compiler.syntax.node import Constant, Expr, Node


def walk_plan(*roots: LogicalPlan | Node, descend: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yield each relation and expression under `roots` once: a node, then its inputs, then its children.

    The inputs and children of a node for which `descend` returns False are skipped.
    """
    pending = [node for root in roots for node in ([root] if isinstance(root, Node) else [*root.setup, root.root])]
    pending.reverse()
    visited: set[Node] = set()
    while pending:
        if (node := pending.pop()) not in visited:
            visited.add(node)
            yield node
            if descend is None or descend(node):
                pending += reversed(node.get_inputs() + node.get_children())


def find_column_references(node: Node) -> list[str]:
    """Return the names of the output columns that `node` reads, in order of first appearance."""
    return list(dict.fromkeys(child.name for child in node.walk() if isinstance(child, ColumnRef)))


def find_reachable_columns(roots: Iterable[str], reads: Mapping[str, Iterable[str]]) -> set[str]:
    """Return `roots` and every column that they read, directly or transitively."""
    pending = [*(reached := set(roots))]
    while pending:
        targets = set(reads.get(pending.pop(), ())) - reached
        reached |= targets
        pending += targets
    return reached


def has_outer_reference(*roots: Node) -> bool:
    """Whether any of `roots`, inside a join, reads the left row."""
    return any(isinstance(node, OuterReference) for root in roots for node in root.walk())


def unwrap_outer_references(value: Expr, classes: tuple[type[Expr], ...]) -> Expr | None:
    """Rewrite `value`, part of a join filter, as an expression on the left row.

    Returns None unless it consists of outer references, constants and operations of `classes`.
    """
    if isinstance(value, OuterReference):
        return value.value
    if not isinstance(value, classes):
        return value if isinstance(value, Constant) else None
    operands = {each: unwrap_outer_references(each, classes) for each in value.get_children() if isinstance(each, Expr)}
    if not all(operands.values()):
        return None
    fields = vars(value).items()
    return value.replace(
        **{name: operands[field] for name, field in fields if isinstance(field, Expr)},
        **{name: [operands[each] for each in field] for name, field in fields if isinstance(field, list)},
    )


def has_window(root: Node) -> bool:
    """Whether `root` has a window function over the current rows. One over a lookup's records does not count."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, WindowFunction):
            return True
        if isinstance(node, Lookup):
            pending += [*(term.left for term in node.match.key), node.match.between, node.nearest]
        elif node:
            pending += node.get_children()
    return False
