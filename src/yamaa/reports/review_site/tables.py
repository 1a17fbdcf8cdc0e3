"""The input and output tables of a page. Small tables are shown in full, large ones for a sample of subjects."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import replace
from pathlib import Path

import polars as pl

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.qc.compare import compare
from yamaa.reports.review_site.catalog import FULL_TABLE_ROW_LIMIT, Catalog, format_identifiers
from yamaa.reports.review_site.data_table import DataTable
from yamaa.reports.review_site.explanation_encoding import ExplanationEncoder
from yamaa.reports.review_site.page_models import PageModel
from yamaa.reports.review_site.row_selections import find_failing_records
from yamaa.reports.review_site.sampling import Sample
from yamaa.reports.review_site.variables import describe_variables

_DISPLAYED_PER_EXPLAINED_CELL = 5
"""A cell takes much less space than its explanation, so a page may display more cells than it explains."""


class PageTables:
    """All tables of one page. Without `sample`, only column names and row counts are displayed."""

    def __init__(self, model: PageModel, catalog: Catalog, sample: Sample | None) -> None:
        self.inputs = _load_input_tables(model, catalog, bool(sample))
        self.outputs = [*_iter_output_tables(model, catalog, bool(sample))]
        self.all = [*self.inputs, *self.outputs]
        for number, table in enumerate(self.all, 1):
            table.id = f"table-{number}"
        self.catalog, self.sample, self.is_sampled = catalog, sample, False
        self.explanations = ExplanationEncoder(catalog, FULL_TABLE_ROW_LIMIT)
        self.cell_list_indices: dict[str, dict[int, tuple[int, ...]]] = {}
        """By table ID and record number, the index into `explanations.lists` of each column's explanation."""

    @property
    def displayed_subjects(self) -> list[str]:
        return sorted({each for table in self.all for each in table.get_subjects(table.row_indices) if each})

    @property
    def requested_cell_count(self) -> int:
        """The most cells that the requested subjects have in one output. They are kept whatever the page's size."""
        requested = self.sample.requested if self.sample else []
        return max((len(each.find_subject_rows(requested)) * each.frame.width for each in self.outputs), default=0)

    def select_rows(self, cell_limit: int) -> None:
        """Select the rows of each table, and encode the explanations of about `cell_limit` cells of each output."""
        if not (sample := self.sample):
            return
        self.explanations = ExplanationEncoder(self.catalog, FULL_TABLE_ROW_LIMIT)
        self.is_sampled = any(
            table.frame.height > min(FULL_TABLE_ROW_LIMIT, _count_rows(table, cell_limit)) for table in self.all
        )
        for table in self.outputs:
            rows = self._select_table_rows(table, sample, (row for row, _ in table.differing_cells), cell_limit)
            if table.run and rows:
                explained_count = max(_count_rows(table, cell_limit), len(table.find_subject_rows(sample.requested)))
                rows, explainer = rows[:explained_count], self.catalog.get_explainer(table.run)
                columns = [
                    [*map(self.explanations.encode_cell, explainer.cells(name, rows))] for name in table.variables
                ]
                self.cell_list_indices[table.id] = {
                    row + 1: cells for row, cells in zip(rows, zip(*columns, strict=True), strict=True)
                }
        for table in self.inputs:
            self._select_table_rows(table, sample, self.explanations.cited_rows[table.name], cell_limit)

    def _select_table_rows(
        self, table: DataTable, sample: Sample, required_rows: Iterable[int], cell_limit: int
    ) -> list[int]:
        """Set `table.row_indices`, and return them by priority. The requested subjects are never truncated."""
        requested_rows = table.find_subject_rows(sample.requested).to_list()
        row_limit = max(_count_rows(table, cell_limit * _DISPLAYED_PER_EXPLAINED_CELL), len(requested_rows))
        rows = [*requested_rows, *sorted({*table.failing_rows, *required_rows})]
        if self.is_sampled and table.subjects is not None:
            rows += [row for each in sample.subjects for row in table.find_subject_rows([each]).head(row_limit + 1)]
        else:
            rows += range(min(table.frame.height, FULL_TABLE_ROW_LIMIT))
        rows = [*dict.fromkeys(rows)]
        table.note = "More rows belong to the sample than fit here." * (len(rows) > row_limit)
        table.row_indices = sorted(rows[:row_limit])
        return rows[:row_limit]


def _count_rows(table: DataTable, cell_count: int) -> int:
    return max(1, cell_count // max(table.frame.width, 1))


def _load_input_tables(model: PageModel, catalog: Catalog, include_data: bool) -> list[DataTable]:
    """A small input is shown verbatim, and a large one with only the fields that the plan reads."""
    tables: dict[tuple[str, str], DataTable] = {}
    for run in (reviewed_spec.run for reviewed_spec in model.specs):
        failing_records = find_failing_records(run)
        for name, scan in run.plan.inputs.items() if run.plan else ():
            source, frame = catalog.get_input(run, name), run.inputs.get(name)
            if not include_data:
                frame = None if frame is None else frame.select(frame[n] for n in frame.columns if n in scan.projection)
            elif source and (frame is None or frame.height <= FULL_TABLE_ROW_LIMIT):
                frame = source.frame
            if source and frame is not None:
                table = replace(source, title=name, frame=frame, kind="Input", variables={}, failing_rows=set())
                tables.setdefault((source.name, name), table).failing_rows |= failing_records.get(name, set())
    for file in model.case.inputs if model.case and include_data and not tables else []:
        with suppress(Error):
            tables[str(file), ""] = _read_table(file, "Input")
    return [*tables.values()]


def _read_table(file: Path, kind: str) -> DataTable:
    table = DataTable(file.stem.upper(), file, formats.read_table(formats.ScanOptions(file)), kind=kind)
    table.subjects = format_identifiers(table)
    return table


def _iter_output_tables(model: PageModel, catalog: Catalog, include_data: bool) -> Iterator[DataTable]:
    """Yield the expected and the built outputs. If they are equal, one table represents both."""
    expected_tables: dict[str, DataTable] = {}
    for file in (each for each in model.case.expected if each.suffix != ".xml") if model.case and include_data else []:
        with suppress(Error):
            expected_tables[file.name] = _read_table(file, "Expected")
    for reviewed_spec in model.specs:
        run, plan = reviewed_spec.run, reviewed_spec.run.plan
        if not (plan and (reviewed_spec.document or not run.errors)):
            continue
        built = replace(catalog.outputs[run]) if run in catalog.outputs else None
        if expected := expected_tables.pop(plan.loaded.output_path.name, None):
            expected.title, expected.variables = plan.name, built.variables if built else describe_variables(plan, None)
            if built and model.succeeded and not model.errors:
                # The reader parses empty text as missing, whereas the built frame distinguishes them.
                frame = expected.frame.with_columns(each for each in built.frame if each.dtype == pl.String)
                expected, built = replace(built, file=expected.file, frame=frame, kind="Expected"), None
            elif built:
                _mark_differences(expected, built, plan.keys)
        yield from filter(None, [expected, built])
    yield from expected_tables.values()


def _mark_differences(expected: DataTable, built: DataTable, keys: list[str]) -> None:
    with suppress(Error):  # for example, the expected file lacks a key column
        comparison = compare(expected.file, built.frame, keys=keys)
        cells = comparison.differences.to_pylist()
        for table, side, row_column in (expected, comparison.a, "row_a"), (built, comparison.b, "row_b"):
            table.differing_cells = {(cell[row_column] - 1, cell["column"]) for cell in cells}
            table.failing_rows = {each["row"] - 1 for each in side.only_rows.to_pylist()}
