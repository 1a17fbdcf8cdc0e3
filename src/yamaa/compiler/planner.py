"""Compiles a loaded specification to its plan: the binder, then each pass in order."""

__lazy_modules__ = ["yamaa.compiler.metadata.validation"]

from collections.abc import Callable, Iterable, Mapping

from yamaa.compiler.binder.context import Header
from yamaa.compiler.binder.specification import bind_specification
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader, cache_by_loader
from yamaa.compiler.metadata.validation import validate_metadata
from yamaa.compiler.passes.early_columns import schedule_early_columns
from yamaa.compiler.passes.join_strategy import choose_join_strategies
from yamaa.compiler.passes.pruning import prune_unused
from yamaa.compiler.passes.scheduling import schedule_operators
from yamaa.compiler.plan.nodes import LogicalPlan, Scan
from yamaa.diagnostics import Condition, Diagnostic, Error

_LOGICAL_PASSES = (prune_unused, schedule_operators, schedule_early_columns)
PASSES = (*_LOGICAL_PASSES, choose_join_strategies)
"""`choose_partitioning` follows on demand, because few runs are partitioned."""


def build_plan(
    loaded: LoadedSpec,
    study: LoadedProject | None,
    loader: SpecLoader,
    headers: Mapping[str, Header],
    passes: Iterable[Callable[[LogicalPlan], None]] = PASSES,
) -> tuple[LogicalPlan, list[Diagnostic]]:
    """Return the plan and its errors. Only a plan without errors can run."""
    plan = _bind_plan(loaded, study, loader, headers)
    for run_pass in passes:
        run_pass(plan)
    spec = loaded.spec
    if spec.submission or any(column.submission for column in spec.columns):
        plan.errors += validate_metadata(plan)
    plan.errors = list(dict.fromkeys(plan.errors))
    return plan, plan.errors


@cache_by_loader
def bind_without_schema(
    loaded: LoadedSpec, study: LoadedProject | None, loader: SpecLoader
) -> tuple[LogicalPlan, list[Diagnostic]]:
    """Like `build_plan`, but before any header is read, so that an input may have any field of any type.

    The plan is never executed, so it has no join strategies and no partitioning.
    """
    return build_plan(loaded, study, loader, {}, _LOGICAL_PASSES)


@cache_by_loader
def find_used_scans(
    loaded: LoadedSpec, study: LoadedProject | None, loader: SpecLoader
) -> tuple[dict[str, Scan], list[Diagnostic]]:
    """Return the inputs of `bind_without_schema` and its binding errors, without the cost of the other passes."""
    prune_unused(plan := _bind_plan(loaded, study, loader, {}))
    return plan.inputs, plan.errors


def _bind_plan(
    loaded: LoadedSpec, study: LoadedProject | None, loader: SpecLoader, headers: Mapping[str, Header]
) -> LogicalPlan:
    try:
        return bind_specification(loaded, study, loader, headers)
    except RecursionError:  # the loader limits the depth of one expression, but not of a chain of intermediates
        message, hint = "the chain of intermediates is too long", "Save one of them as a dataset of its own."
        raise Error(loaded.spec.make_diagnostic(Condition.INVALID_SIZE, message, "intermediates", hint)) from None
