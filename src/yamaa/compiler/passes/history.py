"""Finds the dependency cycles that are calculated history: those that a row closes by reading earlier rows."""

from collections.abc import Mapping, Set

from yamaa.compiler.model.ops.windows import RowValue, WindowFunction
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Node

HISTORY_HINT = (
    "A cycle is allowed only through row_value with a negative offset, among columns that are not keys and that no "
    "template derives. All of its windows need the same group_by and order_by, and no filter. It cannot contain an "
    "aggregate or a function, or supply a value to a lookup."
)


def find_history_groups(plan: nodes.LogicalPlan, steps: Mapping[str, nodes.NamedExpr | None]) -> list[set[str]]:
    """Return each strongly connected set of `steps` that can be calculated row by row in the order of one window."""
    lagging = [name for name, step in steps.items() if step and any(map(_is_backward_read, step.walk()))]
    if not lagging:
        return []
    reads = {name: nodes.find_column_references(step) for name, step in steps.items() if step}
    readers: dict[str, list[str]] = {}
    for name, columns in reads.items():
        for column in columns:
            readers.setdefault(column, []).append(name)
    cycles: list[set[str]] = []
    for name in lagging:
        if not any(name in cycle for cycle in cycles):
            upstream = nodes.find_reachable_columns(reads[name], reads)
            cycles.append(upstream & nodes.find_reachable_columns(readers.get(name, []), readers))
    return [cycle for cycle in cycles if cycle and _is_history(cycle, plan, steps)]


def find_current_row_references(step: nodes.NamedExpr) -> list[str]:
    """Return the columns that `step` reads other than through a backward `row_value`."""
    reached = nodes.walk_plan(step, descend=lambda node: not _is_backward_read(node))
    return [node.name for node in reached if isinstance(node, nodes.ColumnRef)]


def _is_backward_read(node: Node) -> bool:
    return isinstance(node, RowValue) and node.offset < 0


def _is_history(cycle: Set[str], plan: nodes.LogicalPlan, steps: Mapping[str, nodes.NamedExpr | None]) -> bool:
    orderings = set()
    for name in cycle:
        column = plan.columns[name]
        if name in plan.keys or not column.step or column.step is not steps[name]:
            return False
        for node in nodes.walk_plan(column.step, descend=lambda node: not isinstance(node, nodes.LookupField)):
            if isinstance(node, nodes.AggregateCall | nodes.FunctionCall):
                return False
            if isinstance(node, nodes.LookupField) and _reads_any(node, cycle):
                return False
            if isinstance(node, WindowFunction):
                window = node.resolved_window
                if not _is_backward_read(node) or window.filter or _reads_any(window, cycle):
                    return False
                order = tuple((repr(term.variable), term.direction, term.nulls_last) for term in window.order_by)
                orderings.add((frozenset(map(repr, window.group_by)), order))
    return len(orderings) == 1


def _reads_any(node: Node, columns: Set[str]) -> bool:
    return not columns.isdisjoint(nodes.find_column_references(node))
