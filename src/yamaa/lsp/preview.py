"""Runs a specification in memory to show one column. Only this module reads records or calls a project's functions."""

from yamaa.diagnostics import Error, format_count
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.symbols import Symbol
from yamaa.runner.graph import DependencyGraph
from yamaa.runner.graph_runner import GraphRunner
from yamaa.runner.options import RunSettings
from yamaa.runner.results import Run

PREVIEW_ROW_COUNT = 10


def preview_column(snapshot: Snapshot, column: Symbol) -> str:
    """Return the first values of `column` and its rows per branch, or the errors of the run. Nothing is saved."""
    try:
        run = _run_specification(snapshot, column)
    except Error as error:
        return str(error)
    assert run.plan and run.executor and run.coverage
    if not (rows := run.executor.kept_rows) or column.name not in run.plan.columns:
        return f"{column.name} is not derived, because the output does not depend on it."
    names, order = list(dict.fromkeys([*run.plan.keys, column.name])), run.executor.order
    index = None if order is None else order.head(PREVIEW_ROW_COUNT)
    columns = [[name, *rows.values[name].take(index).series.head(PREVIEW_ROW_COUNT).to_list()] for name in names]
    lines = [f"{run.name}.{column.name}: {format_count(rows.height, 'row')}", *_format_columns(columns)]
    steps = run.plan.get_derivations(column.name).values()
    paths = tuple(path + suffix for step in steps if (path := step.location.path) for suffix in ".[(")
    branches = [row for row in run.coverage.to_pylist() if f"{row['spec_path']}.".startswith(paths)]
    if branches:
        keys = ("kind", "name", "rows", "of")
        lines += ["", *_format_columns([[key, *(row[key] for row in branches)] for key in keys])]
    return "\n".join(lines)


def _run_specification(snapshot: Snapshot, column: Symbol) -> Run:
    """Producers are built first, so that their unsaved edits reach the values."""
    graph, project = DependencyGraph(snapshot.loader), snapshot.find_project(column.path)
    node = graph.add_spec(column.path, project.path if project else None)
    graph.add_upstream(include_unrecorded=True)
    runs = GraphRunner(graph, RunSettings(coverage=True)).run_graph([node])
    if errors := next((run.errors for run in runs.values() if run.errors), None):
        raise Error(*errors)
    return runs[node]


def _format_columns(columns: list[list[object]]) -> list[str]:
    texts = [["" if value is None else str(value) for value in column] for column in columns]
    padded = [[text.ljust(max(map(len, column))) for text in column] for column in texts]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
