"""Cell-level lineage. `explain` explains one cell, and an `Explainer` many cells of one run."""

from collections.abc import Mapping

import polars as pl

from yamaa.api.project import Project, load
from yamaa.api.project_run import ProjectRun
from yamaa.api.specification import PathLike, Spec
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.describe import descriptions
from yamaa.describe.lines import format_lines
from yamaa.diagnostics import Condition, Diagnostic, Error, format_count, suggest_similar_name
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.log import format_value
from yamaa.engine.vectors.vector import ConstantVector
from yamaa.qc.explain.explainer import DEFAULT_LISTED, Explainer
from yamaa.qc.explain.tree import Explanation, Record
from yamaa.runner.results import Run
from yamaa.runner.timing import PhaseTimer
from yamaa.table import format_cell

__all__ = ["Explainer", "Explanation", "Record", "explain"]


def explain(
    source: PathLike | Spec | Project | Run | ProjectRun,
    column: str,
    where: Mapping[str, object] | None = None,
    *,
    row: int | None = None,
    listed: int = DEFAULT_LISTED,
) -> Explanation:
    """Explain `column`, or in a project `DATASET.COLUMN`, on the one row whose columns have the values in `where`.

    `row` chooses among several such rows, from 1. `listed` limits the records shown behind one value. Nothing is saved.
    """
    dataset, _, column = column.rpartition(".")
    run = _get_run(source, dataset, column)
    explainer = Explainer(run, listed)
    if dataset and dataset != run.name:
        raise Error(Diagnostic(Condition.UNKNOWN_SPECIFICATION_NAME, f"this is {run.name}, not {dataset}"))
    _require_column(column, explainer.plan)
    row_index, keys = _choose_row(explainer, where or {}, row)
    (cell,) = explainer.cells(column, [row_index])
    rule = format_lines(descriptions.describe_column(explainer.plan, column)).splitlines()
    failure_note = "The run failed, so a value that depends on an error is provisional:"
    cell.notes[:0] = [f"On the row {keys}.", *rule, *(f"{failure_note} {error.headline}" for error in run.errors[:1])]
    return cell


def _get_run(source: PathLike | Spec | Project | Run | ProjectRun, dataset: str, column: str) -> Run:
    found = source if isinstance(source, Spec | Project | Run | ProjectRun) else load(source)
    if isinstance(found, Run):
        return found
    if isinstance(found, ProjectRun):
        return found[
            dataset or _find_dataset(column, {n: [*run.plan.columns] for n, run in found.runs.items() if run.plan})
        ]
    if isinstance(found, Spec):
        return found.run_with_working_datasets()
    datasets = [node for node, _ in found.create_runners(None, PhaseTimer())]
    declared = {node.name: [str(each.name) for each in node.loaded.spec.columns] for node in datasets if node.loaded}
    return found.run_dataset(dataset or _find_dataset(column, declared))


def _find_dataset(column: str, declared: dict[str, list[str]]) -> str:
    datasets = [name for name, columns in declared.items() if column in columns]
    if not datasets:
        known = [name for columns in declared.values() for name in columns]
        raise Error(
            Diagnostic(
                Condition.UNKNOWN_FIELD, f"no dataset has a column {column}", None, suggest_similar_name(column, known)
            )
        )
    if datasets[1:]:
        hint = f"Write {' or '.join(f'{dataset}.{column}' for dataset in datasets)}."
        raise Error(Diagnostic(Condition.AMBIGUOUS_COLUMN, f"several datasets have a column {column}", None, hint))
    return datasets[0]


def _require_column(name: str, plan: LogicalPlan) -> None:
    if name in plan.columns:
        return
    if any(column.name == name for column in plan.loaded.spec.columns):
        hint = "Add it to output.columns."
        raise Error(
            Diagnostic(Condition.UNKNOWN_FIELD, f"{name} is never derived, because nothing reads it", None, hint)
        )
    raise Error(
        Diagnostic(
            Condition.UNKNOWN_FIELD, f"{plan.name} has no column {name}", None, suggest_similar_name(name, plan.columns)
        )
    )


def _choose_row(explainer: Explainer, where: Mapping[str, object], row: int | None) -> tuple[int, str]:
    """Return the output index and the formatted keys of the row that `where` and `row` select."""
    plan, batch, order = explainer.plan, explainer.builder.output.batch, explainer.builder.tracer.executor.order
    matching, criteria = pl.repeat(True, batch.height, eager=True), []
    for name, value in where.items():
        _require_column(name, plan)
        values, text = batch.values[name], value if isinstance(value, str) else format_cell(value)
        text = (
            text and text.encode(errors="backslashreplace").decode()
        )  # a command-line argument may not be valid UTF-8
        expected, _ = cast_vector(ConstantVector(pl.Series([text]), batch.height), plan.columns[name].type)
        matching &= values.null_mask if value in (None, "") else compare_vectors("=", values, expected).true_mask
        criteria.append(f"{name}={format_value(value)}")
        if not matching.any():
            message = f"{plan.name} has no row with {' and '.join(criteria)}"
            raise Error(Diagnostic(Condition.NO_SUCH_ROW, message), *explainer.builder.run.errors)
    row_indices = (matching if order is None else matching.gather(order)).arg_true()
    if (row is not None and not 1 <= row <= len(row_indices)) or not len(row_indices):
        message = f"{plan.name} has {format_count(len(row_indices), 'such row' if where else 'row')}"
        raise Error(
            Diagnostic(Condition.NO_SUCH_ROW, message, None, "Rows count from 1." if len(row_indices) else None)
        )
    example_indices = row_indices[(row or 1) - 1 :].head(5)
    batch_rows = example_indices if order is None else order.gather(example_indices)
    formatted_keys = tuple(
        keys for keys, _ in explainer.builder.identify_rows(explainer.builder.output, batch_rows.to_list())
    )
    if row is None and len(row_indices) > 1:
        hint = f"Give values for more of the keys ({', '.join(plan.keys)}), or the number of one of these rows."
        raise Error(
            Diagnostic(Condition.AMBIGUOUS_ROW, f"{len(row_indices):,} rows match", None, hint, examples=formatted_keys)
        )
    return example_indices[0], formatted_keys[0]
