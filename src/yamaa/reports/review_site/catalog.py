"""Every input and dataset of a study, each once, with the subject of each row."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import replace
from functools import cached_property
from pathlib import Path

import polars as pl

from yamaa import formats
from yamaa.compiler.plan.nodes import Scan
from yamaa.diagnostics import Diagnostic, Error
from yamaa.kernels.casts import to_text
from yamaa.qc.explain import Explainer
from yamaa.reports.review_site.data_table import DataTable, find_subject_column
from yamaa.reports.review_site.page_models import PageModel
from yamaa.reports.review_site.variables import BranchCoverage, describe_variables
from yamaa.runner.inputs import make_scan_options
from yamaa.runner.results import Run

FULL_TABLE_ROW_LIMIT = 200
_LISTED_RECORD_LIMIT = 5
"""The most records that an explanation's tree lists under one value. Its source records are not limited by this."""
InputKey = tuple[str | None, str, Path | None]
"""The name of a dataset, and the name and file of one of its inputs."""


class Catalog:
    """The tables of `models`. Without `all_fields`, a large input has only the fields that its first reader uses."""

    def __init__(self, models: Sequence[PageModel], *, all_fields: bool = False) -> None:
        self.tables: dict[str, DataTable] = {}
        self.inputs: dict[InputKey, DataTable] = {}
        self.outputs: dict[Run, DataTable] = {}
        self.runs: dict[str, Run] = {}
        """By dataset name, including the runs that failed."""
        self._all_fields = all_fields
        self._files: dict[tuple[Path, object, object], DataTable] = {}
        self._pages = {each.run: model.file for model in models for each in model.specs}
        self._explainers: dict[Run, Explainer] = {}
        self._visited_runs: set[Run] = set()
        for model in models:
            for reviewed_spec in model.specs:
                self._add_run(reviewed_spec.run, model)
        self._assign_subjects()

    @cached_property
    def subjects(self) -> pl.Series:
        """Every subject, sorted."""
        subjects = [each.subjects.unique() for each in self.tables.values() if each.subjects is not None]
        return pl.concat([pl.Series(dtype=pl.String), *subjects]).drop_nulls().unique().sort()

    def get_explainer(self, run: Run) -> Explainer:
        if run not in self._explainers:
            self._explainers[run] = Explainer(run, _LISTED_RECORD_LIMIT, self.get_explainer)
        return self._explainers[run]

    def get_input(self, run: Run, name: str) -> DataTable | None:
        scan = run.plan.inputs.get(name) if run.plan else None
        return self.inputs.get((run.name, name, scan.path)) if scan else None

    def find_named_subjects(self, run: Run, diagnostic: Diagnostic) -> list[str]:
        """Return the subjects of the example rows of `diagnostic`."""
        subjects: list[object] = []
        for keys in _get_examples(diagnostic, "keys"):
            subjects.append(keys.get(find_subject_column([*keys]) or ""))
        for name, number in (each for records in _get_examples(diagnostic, "records") for each in records.items()):
            if isinstance(number, int) and (table := self.get_input(run, name)):
                subjects += table.get_subjects([number - 1])
        return [str(each) for each in subjects if each is not None and str(each) in self.subjects]

    def _add_run(self, run: Run, model: PageModel) -> None:
        if run in self._visited_runs:
            return
        self._visited_runs.add(run)
        self.runs.setdefault(run.name, run)
        if not (plan := run.plan):
            return
        for name, scan in plan.inputs.items():
            if producer := run.producers.get(name):
                self._add_run(producer, model)
            if table := (producer and self.outputs.get(producer)) or self._load_input(run, scan, model):
                self.inputs[run.name, name, scan.path] = table
        if run.frame is not None:
            frame = run.get_saved_rows()
            assert isinstance(frame, pl.DataFrame)
            table = DataTable(run.name, plan.loaded.output_path, frame, run, "Built", describe_variables(plan, frame))
            table.coverage, table.page = BranchCoverage(run), self._pages.get(run, "")
            self.outputs[run] = self._add_table(table, run.name)

    def _load_input(self, run: Run, scan: Scan, model: PageModel) -> DataTable | None:
        options = replace(make_scan_options(scan), includes_precision=False, projection=None, types={})
        if (key := (scan.path, options.sheet, options.encoding)) in self._files:
            return self._files[key]
        frame = run.inputs.get(scan.name)
        if frame is None or frame.height <= FULL_TABLE_ROW_LIMIT or self._all_fields:
            with suppress(Error):  # for example, a field that the run does not use has an unsupported type
                verbatim = formats.read_table(options)
                frame = verbatim if frame is None or frame.height == verbatim.height else frame
        if frame is None:
            return None
        name = model.format_relative_path(scan.path) + (f" ({options.sheet})" if options.sheet else "")
        self._files[key] = self._add_table(DataTable(name, scan.path, frame, page=self._pages.get(run, "")), name)
        return self._files[key]

    def _add_table(self, table: DataTable, name: str) -> DataTable:
        while name in self.tables:
            name += "_"
        table.name, self.tables[name] = name, table
        return table

    def _assign_subjects(self) -> None:
        """A raw input may identify subjects in its own way, so it takes the subjects of the rows built from it."""
        identifiers = {table: format_identifiers(table) for table in self.tables.values()}
        derived: dict[DataTable, pl.Series] = {}
        for run, output in self.outputs.items():
            assert run.executor and run.executor.rows
            if not (column := output.subject_column):
                continue
            batch = run.executor.rows
            for name, numbers in batch.get_record_numbers().items():
                table = self.get_input(run, name)
                if table and not table.run and table.subject_column != column and table not in derived:
                    subjects = _index_subjects(numbers.series.cast(pl.Int64), to_text(batch.values[column].series))
                    derived[table] = _look_up_subjects(pl.int_range(1, table.frame.height + 1, eager=True), subjects)
        aliases = _collect_aliases(derived.items(), identifiers)
        for table, own in identifiers.items():
            candidates = [derived.get(table), own]
            if table.run:
                candidates = [table.format_cells(None, [name]).to_series() for name in table.identifier_columns[-1:]]
            elif own is not None and aliases.height:
                candidates.insert(1, _look_up_subjects(own, aliases))
            if present := [each for each in candidates if each is not None]:
                table.subjects = pl.select(pl.coalesce(present)).to_series()


def format_identifiers(table: DataTable) -> pl.Series | None:
    """Return the table's own identifier of each row's subject, such as `01/001` for a site and a number."""
    if not (columns := table.identifier_columns):
        return None
    cells = table.format_cells(None, columns)
    return cells.to_series() if len(columns) == 1 else cells.select(pl.concat_str(pl.all(), separator="/")).to_series()


def _collect_aliases(
    derived: Iterable[tuple[DataTable, pl.Series]], identifiers: dict[DataTable, pl.Series | None]
) -> pl.DataFrame:
    """Map raw identifiers, with and without their site, to the subjects that were derived from them."""
    keys, values = [pl.Series(dtype=pl.String)], [pl.Series(dtype=pl.String)]
    for table, subjects in derived:
        if (own := identifiers[table]) is not None:
            keys += [own, table.format_cells(None, table.identifier_columns[-1:]).to_series()]
            values += [subjects, subjects]
    return _index_subjects(pl.concat(keys), pl.concat(values))


def _index_subjects(keys: pl.Series, subjects: pl.Series) -> pl.DataFrame:
    """Return each of `keys` that occurs with exactly one subject, and that subject."""
    pairs = pl.DataFrame({"key": keys, "subject": subjects}).drop_nulls().unique()
    return pairs.filter(pl.col("key").is_unique())


def _look_up_subjects(keys: pl.Series, index: pl.DataFrame) -> pl.Series:
    return keys.to_frame("key").join(index, on="key", how="left", maintain_order="left")["subject"]


def _get_examples(diagnostic: Diagnostic, name: str) -> list[dict[str, object]]:
    examples = diagnostic.context.get(name)
    return [each for each in examples if isinstance(each, dict)] if isinstance(examples, list) else []
