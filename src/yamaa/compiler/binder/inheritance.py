"""Decides which columns a derived row copies from its source row, and which it derives by their own rule."""

from collections.abc import Iterable, Iterator, Mapping, Set

from msgspec import Struct, field

from yamaa.compiler.model.ops.choice import Case
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.model.spec import RowTemplate, Specification
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import ErrorExpr, Expr, Node, OperandRows


class Inheritance(Struct):
    inherited_columns: dict[RowTemplate, set[str]] = field(default_factory=dict)
    """For each derived template, the columns whose own rule does not apply. A copy has its source row's values."""
    finished_windows: dict[str, int] = field(default_factory=dict)
    """For each window that is derived before all rows exist, the index of the first template that it does not see."""


def find_inheritance(
    spec: Specification,
    rules: Mapping[str, Expr | None],
    used: Set[str],
    source_reads: Mapping[RowTemplate, Iterable[str]],
) -> Inheritance:
    """`rules` has each column's own derivation. The output needs `used`, and each template reads `source_reads`."""
    reads = {name: nodes.find_column_references(rule) if rule else [] for name, rule in rules.items()}
    windows = {name for name, rule in rules.items() if rule and _reads_other_rows(rule)}
    # Every column of a calculated history is derived with the window that closes its cycle.
    upstream = nodes.find_reachable_columns(windows, reads)
    windows |= {name for name in upstream if name in nodes.find_reachable_columns(reads.get(name, []), reads)}
    record_columns = {name for name, rule in rules.items() if not rule or _reads_record(rule)}
    used, inheritance = nodes.find_reachable_columns(used, reads), Inheritance()
    declared = [str(column.name) for column in spec.columns]
    for index, template in enumerate(spec.rows):
        if template not in source_reads:
            continue
        overridden = {name for earlier in spec.rows[:index] for name in earlier.derivations}
        copied = set() if template.is_summary else record_columns | overridden
        listed = declared[: declared.index(template.after) + 1] if template.after else []
        finished = windows & {*record_columns, *template.derivations, *set(listed).difference(spec.keys)}
        required = [*source_reads[template], *used & (copied.difference(template.derivations) | finished)]
        for name in windows & nodes.find_reachable_columns(required, reads):
            inheritance.finished_windows.setdefault(name, index)
        inheritance.inherited_columns[template] = {*record_columns, *copied, *inheritance.finished_windows}
    return inheritance


def _reads_other_rows(rule: Expr) -> bool:
    return any(
        isinstance(node, WindowFunction | nodes.WindowPartition)
        or (
            isinstance(node, nodes.JoinCondition)
            and isinstance(nodes.split_pipeline(node.relation)[0], nodes.SelfReference)
        )
        for node in _walk_current_row(rule)
    )


def _reads_record(rule: Expr) -> bool:
    return any(isinstance(node, nodes.FieldRef | nodes.GroupRows | ErrorExpr) for node in _walk_current_row(rule))


def _walk_current_row(rule: Expr) -> Iterator[Node]:
    """Yield the parts of `rule` that are evaluated on the output rows, and not on the records of a join."""
    pending: list[tuple[Node, int]] = [(rule, 0)]
    visited: set[Node] = set()
    while pending:
        node, depth = pending.pop()
        if node in visited:
            continue
        visited.add(node)
        if not depth:
            yield node
        if isinstance(node, Case) and isinstance(node.branches[0].when, nodes.TemplateTest):
            pending.append((node.branches[-1].value, depth))  # what the rows of any other template read
            continue
        for operand in node.get_operands():
            is_joined = isinstance(operand.records, nodes.JoinCondition)
            pending.append((operand.node, depth + is_joined - (operand.rows is OperandRows.OUTER)))
