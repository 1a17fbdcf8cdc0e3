"""Executes a relational plan from its inputs to its output."""

from collections.abc import Callable, Mapping, Set
from contextlib import AbstractContextManager, nullcontext
from copy import replace
from dataclasses import dataclass, field
from typing import get_args

import polars as pl

from yamaa.compiler.model.checks import Check
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.base import ExecutionPhase
from yamaa.engine.context import ExecutionContext, ExecutionListener
from yamaa.engine.expressions.registry import EVALUATION_RULES
from yamaa.engine.log import ExecutedCheck, ExecutionLog
from yamaa.engine.output import to_data_frame, to_encoded_data_frame
from yamaa.engine.pipeline import run_pipeline, run_standalone
from yamaa.engine.relations.registry import RELATION_RULES
from yamaa.engine.relations.sources import make_input_batch
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector

PhaseTimerFactory = Callable[[str], AbstractContextManager[object]]


def create_execution_context(plan: nodes.LogicalPlan) -> ExecutionContext:
    """Return a context with every rule and no data, in which the expressions and checks of `plan` can be evaluated."""
    return ExecutionContext(plan, EVALUATION_RULES, RELATION_RULES)


@dataclass(eq=False)
class Executor:
    """One run of a plan. If the run aborts, the results of its completed stages remain readable."""

    plan: nodes.LogicalPlan
    listeners: list[ExecutionListener] = field(default_factory=list)
    stop_on_error: bool = True
    """If false, errors are recorded and the run continues to its end."""
    deferred_checks: Set[Check] = frozenset()
    """The checks whose results are passed to the listeners but not recorded."""
    log: ExecutionLog = field(default_factory=ExecutionLog)
    order: pl.Series | None = None
    """The index in `rows` of each output row, or None if the output is all of `rows` in their order."""
    kept_rows: Batch | None = None
    """The `rows` that `output.filter` keeps, once every column is derived. The verifications run on these."""
    columns: dict[str, Vector] | None = None
    """The output, once the run has succeeded."""

    def __post_init__(self) -> None:
        self.execution = replace(
            create_execution_context(self.plan),
            log=self.log,
            listeners=self.listeners,
            stop_on_error=self.stop_on_error,
            deferred_checks=self.deferred_checks,
        )

    def run(self, inputs: Mapping[str, pl.DataFrame], time_phase: PhaseTimerFactory = nullcontext) -> None:
        """Raise `ExecutionAborted` at the end of the first stage that records an error."""
        plan, execution, batch = self.plan, self.execution, Batch(1)
        for phase in get_args(ExecutionPhase):
            with time_phase(phase):
                if phase == plan.union.phase:
                    self._run_setup(inputs)
                batch = run_pipeline((node for node in plan.pipeline if node.phase == phase), batch, execution)
            if phase == plan.union.phase:
                self.kept_rows, execution = batch, replace(execution, self_rows=batch)
        self.order, self.columns = batch.permutation, batch.values

    def _run_setup(self, inputs: Mapping[str, pl.DataFrame]) -> None:
        for name, scan in self.plan.inputs.items():
            self.execution.relations[scan] = make_input_batch(name, inputs[name])
        for relation in self.plan.setup:
            run_standalone(relation, self.execution)

    @property
    def rows(self) -> Batch | None:
        """The rows of the completed templates in construction order, with the internal columns."""
        return self.execution.self_rows

    @property
    def driver_batches(self) -> list[Batch]:
        return self.log.driver_batches

    @property
    def template_batches(self) -> list[Batch]:
        return self.log.template_batches

    @property
    def executed_checks(self) -> list[ExecutedCheck]:
        return self.log.checks

    @property
    def output(self) -> pl.DataFrame | None:
        return None if self.columns is None else to_data_frame(self.columns)

    def encode_output(self) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
        """Return the output with dictionary codes for its low-cardinality columns, and their dictionaries."""
        assert self.rows
        return to_encoded_data_frame({name: self.rows.values[name] for name in self.plan.output}, self.order)
