"""Explains many cells of one run together."""

from collections.abc import Callable, Sequence
from functools import cache

from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.engine.executor import Executor
from yamaa.qc.explain.builder import ExplanationBuilder
from yamaa.qc.explain.rules import explain_node
from yamaa.qc.explain.tree import Explanation
from yamaa.runner.results import Run

DEFAULT_LISTED = 10


class Explainer:
    """Explains cells of `run`, listing up to `listed` records for each lookup, aggregate or window.

    Request many rows in one call: the cost is per call, and the explanations share their common parts. Explainers of
    several runs share those of their upstream runs through `get_producer`.
    """

    def __init__(
        self, run: Run, listed: int = DEFAULT_LISTED, get_producer: Callable[[Run], Explainer] | None = None
    ) -> None:
        if run.partitioned_run or run.unchanged:
            message = f"this run of {run.name} did not keep its rows in memory"
            hint = "Explain its specification or project, or a run with parts=1."
            raise Error(Diagnostic(Condition.ROWS_NOT_KEPT, message, None, hint))
        if not (executor := run.executor) or (run.errors and not executor.log.errors):
            raise Error(*run.errors)
        if run.errors:
            functions, executor = executor.execution.functions, Executor(executor.plan, stop_on_error=False)
            executor.execution.functions = functions
            executor.run(run.input_frames)
        get_explainer = get_producer or cache(lambda producer: Explainer(producer, listed))
        self.plan = executor.plan
        self.builder = ExplanationBuilder(run, executor, listed, explain_node, lambda each: get_explainer(each).builder)

    def cells(self, column: str, rows: Sequence[int]) -> list[Explanation]:
        """Return an explanation of `column` for each of `rows`, which are 0-based indices into the output."""
        builder = self.builder
        cells = builder.add_cells(column, rows)
        builder.expand_pending()
        batch_rows = [row for row, _ in cells]
        builder.annotator.add_check_notes(cells, lambda node: builder.evaluate_rows(node, builder.output, batch_rows))
        return [cell for _, cell in cells]
