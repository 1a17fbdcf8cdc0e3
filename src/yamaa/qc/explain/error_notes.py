"""Adds the errors of a failed run to the explanations of the values and rules that caused them."""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.checks import RowCount
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.engine.executor import Executor
from yamaa.engine.log import RowError
from yamaa.engine.vectors.batch import Batch
from yamaa.qc.explain.tree import RowExplanations
from yamaa.runner.results import Run


class ErrorAnnotator:
    """`run` is the original run, and `executor` is the execution that continued past its errors."""

    def __init__(self, run: Run, executor: Executor) -> None:
        assert run.executor
        self._executor, self._has_failed = executor, bool(run.errors)
        self._reported = list(zip(run.executor.log.errors, run.errors, strict=False))
        self._errors = list(executor.log.errors)

    def add_errors(self, errors: Iterable[RowError]) -> None:
        """Keep `errors` from a re-evaluation. After a successful run, they are on rows that it never evaluated."""
        if self._has_failed:
            self._errors += errors

    def add_error_notes(self, node: Expr, batch: Batch, items: RowExplanations) -> None:
        """Annotate the `items` on which `node` fails, and the others if `node` stopped the run on another row."""
        for error in self._errors:
            if error.batch is batch and _is_raised_by(error, node):
                note = f"The run stops here: {error.message} [{error.condition}]"
                for item in (item for row, item in items if row in error.row_indices and note not in item.notes):
                    item.notes.append(note)
        for diagnostic in (diagnostic for error, diagnostic in self._reported if _is_raised_by(error, node)):
            note = f"This rule stops the run: {diagnostic.message} [{diagnostic.condition}]"
            for item in (item for _, item in items if not item.notes):
                item.notes += [note, *diagnostic.examples[:1]]

    def add_check_notes(self, cells: RowExplanations, evaluate: Callable[[Expr], list[Any]]) -> None:
        """Annotate the `cells` whose row or group fails a check. `evaluate` computes an expression on their rows."""
        batch, executed_checks = self._executor.kept_rows, self._executor.executed_checks
        check_by_groups = {each.result.groups: each.check for each in executed_checks if each.batch is batch}
        for error in self._errors:
            if isinstance(check := check_by_groups.get(error.batch), RowCount):
                row_keys = [evaluate(key) for key in check.group_by]
                group_keys = [error.batch.values[format_expression(key)] for key in check.group_by]
                failing_groups = set(zip(*(key.gather(error.row_indices) for key in group_keys), strict=True)) or {()}
                is_failing = [tuple(key[i] for key in row_keys) in failing_groups for i in range(len(cells))]
            elif error.batch is batch and error.phase != "derivation":
                failing_rows = error.row_indices if batch.permutation is None else batch.permutation[error.row_indices]
                is_failing = [row in failing_rows for row, _ in cells]
            else:
                continue
            for _, cell in compress(cells, is_failing):
                subject = "This row's group" if check else "This row"
                cell.notes.append(f"{subject} fails a check: {error.message} [{error.condition}]")


def _is_raised_by(error: RowError, node: Expr) -> bool:
    """Match by location. A cast has the location of its operand, so the node class distinguishes the two."""
    match node:
        case nodes.Cast(unconvertible=None):
            return error.node_class is nodes.Cast and error.location == node.location
        case nodes.Cast(unconvertible=Expr() as handler):
            return error.location == handler.location
        case nodes.LoweredOperation(value=inner) | nodes.LookupField(field=inner) | nodes.GroupValue(field=inner):
            locations = [node.location, inner.location]
        case _:
            locations = [node.location]
    return error.node_class is not nodes.Cast and error.location in locations
