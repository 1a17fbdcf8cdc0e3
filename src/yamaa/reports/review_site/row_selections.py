"""The rows behind a count: those that took a branch, failed a check, or caused an error or a warning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Diagnostic
from yamaa.engine.analysis.coverage import CoverageRows
from yamaa.engine.analysis.failing_rows import gather_batch_rows, unify_dtypes
from yamaa.engine.analysis.warnings import list_warning_rows
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import Executor
from yamaa.engine.joins.aggregation import capture_matches
from yamaa.engine.log import RowError
from yamaa.engine.vectors.batch import TEMPLATE_KEY, Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.reports.review_site.catalog import FULL_TABLE_ROW_LIMIT, Catalog, format_identifiers
from yamaa.reports.review_site.data_table import DataTable
from yamaa.runner.results import Run

BatchRows = tuple[Batch, pl.Series]
"""A batch of the engine, and indices into it."""


class RowSelection(NamedTuple):
    table: DataTable
    row_indices: pl.Series | None = None
    """None selects all rows."""
    description: str = ""


def identify_diagnostics(run: Run) -> dict[Diagnostic, str]:
    """Return an ID, for use in URLs, for each error and warning of `run` that is about rows."""
    ids, counts = {}, Counter[str]()
    for diagnostic in [*run.errors, *run.warning_diagnostics] if run.executor else []:
        if diagnostic.location and "records" in diagnostic.context:
            counts[prefix := f"{diagnostic.condition}:{diagnostic.location.path}"] += 1
            ids[diagnostic] = f"{prefix}:{counts[prefix]}"
    return ids


def select_diagnostic_rows(run: Run, diagnostic_id: str, catalog: Catalog) -> RowSelection | None:
    diagnostic = next((each for each, id in identify_diagnostics(run).items() if id == diagnostic_id), None)
    if not (diagnostic and (executor := run.executor)):
        return None
    for error in [*executor.log.errors, *list_warning_rows(executor)]:
        if (
            error.location == diagnostic.location
            and error.to_diagnostic(executor.plan.keys).message == diagnostic.message
        ):
            selection = _locate_rows(run, [(error.batch, error.row_indices)], catalog, error.context_columns)
            return selection._replace(description=diagnostic.message)
    return None


class BranchRowFinder:
    """Repeats a successful run on its inputs in memory, to keep the rows that its coverage only counted."""

    def __init__(self, run: Run) -> None:
        assert run.executor
        self._run, self._listener = run, CoverageRows(run.executor.plan)
        self._executor = Executor(run.executor.plan, [self._listener])
        self._executor.execution.functions = run.executor.execution.functions
        self._executor.run(run.input_frames)

    def select_rows(self, outcomes: Set[tuple[str, str]], catalog: Catalog) -> RowSelection:
        """Return the rows that took any of `outcomes`, each a `spec_path` and a `name` of the coverage table."""
        selection = _locate_rows(self._run, [*self._listener.find_rows(self._executor, outcomes)], catalog, {})
        return selection._replace(description="; ".join(f"Branch {name} of {path}" for path, name in sorted(outcomes)))


def _locate_rows(
    run: Run, selections: Sequence[BatchRows], catalog: Catalog, context_columns: Mapping[str, Vector]
) -> RowSelection:
    """Express `selections` as rows of the output, or else of one input, or else as a table of their own.

    The last applies to a failed run, to groups, and to rows that a later step merged or discarded.
    """
    assert run.plan
    selections = [(batch, rows) for batch, rows in selections if len(rows)]
    row_count = sum(len(rows) for _, rows in selections)
    table, parts = _find_table_rows(run, selections, catalog)
    if table and len(indices := pl.concat([pl.Series(dtype=pl.UInt32), *parts]).drop_nulls().unique()) == row_count:
        return RowSelection(table, indices.sort())
    frames = [pl.DataFrame(gather_batch_rows(*each, run.plan, context_columns)) for each in selections]
    table = DataTable(run.name, run.plan.loaded.output_path, pl.concat(unify_dtypes(frames), how="diagonal"))
    table.kind, table.subjects = "Intermediate", format_identifiers(table)
    return RowSelection(table)


def _find_table_rows(
    run: Run, selections: Sequence[BatchRows], catalog: Catalog
) -> tuple[DataTable | None, list[pl.Series]]:
    if all(TEMPLATE_KEY in batch.values for batch, _ in selections):
        table = catalog.outputs.get(run)
        return table, [_find_output_rows(run, *each) for each in selections] if table else []
    names = {name for batch, _ in selections for name in batch.get_record_numbers() or [""]}
    if len(names) > 1 or not (name := names.pop()) or any(batch.row_label != "record" for batch, _ in selections):
        return None, []
    numbers = [batch.get_record_numbers()[name].gather(rows) for batch, rows in selections]
    return catalog.get_input(run, name), [(each - 1).cast(pl.UInt32) for each in numbers]


def _find_output_rows(run: Run, batch: Batch, rows: pl.Series) -> pl.Series:
    """Match `rows` of `batch` to the output by their keys, or before those exist by their template and records."""
    assert run.plan and run.executor and run.executor.rows
    output, order = run.executor.rows, run.executor.order
    record_keys = [TEMPLATE_KEY, *(key for key in batch.values if key.endswith(nodes.RECORD_NUMBER))]
    for keys in record_keys, run.plan.keys:
        if all(key in batch.values and key in output.values for key in keys):
            selected = pl.DataFrame({key: batch.values[key].gather(rows) for key in keys})
            outputs = pl.DataFrame({key: output.values[key].take(order).series for key in keys})
            matches = outputs.with_row_index("#row").join(selected.cast(outputs.schema), keys, "semi", nulls_equal=True)
            if matches.height == len(rows):
                return matches["#row"]
    return rows.clear()


def find_failing_records(run: Run) -> dict[str, set[int]]:
    """Return, by input name, the indices of the records behind the first rows of each error."""
    records = defaultdict[str, set[int]](set)
    if not (executor := run.executor):
        return records
    for error in executor.log.errors:
        rows = error.row_indices.head(FULL_TABLE_ROW_LIMIT)
        for batch, indices in [(error.batch, rows), *_find_conflicting_records(error, rows, executor)]:
            for name, numbers in batch.get_record_numbers().items():
                records[name].update(numbers.gather(indices.head(FULL_TABLE_ROW_LIMIT)).drop_nulls() - 1)
    return records


def _find_conflicting_records(error: RowError, rows: pl.Series, executor: Executor) -> Iterator[BatchRows]:
    """Yield the records that were merged into `rows`, or that a failing lookup or aggregate matched for them."""
    record_sets: list[nodes.RecordSet] = [nodes.GroupRows(location=error.location)] if error.batch.group_rows else []
    for node in nodes.walk_plan(executor.plan):
        if type(node) is error.node_class and node.location == error.location:
            if isinstance(node, nodes.LookupField):
                record_sets = [node.lookup.match]
            elif isinstance(node, nodes.AggregateCall) and error.condition == node.ambiguity_condition:
                record_sets = [node.records]
    for records in record_sets:
        context = EvaluationContext(error.batch, executor.execution.with_new_log())
        batches, batch_numbers, group_numbers = capture_matches(records, context)
        for number, (batch, groups) in enumerate(batches):
            failing_groups = group_numbers.gather(rows).filter(batch_numbers.gather(rows) == number)
            yield batch, groups.numbers.is_in(failing_groups.implode()).arg_true()
