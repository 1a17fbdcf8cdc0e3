"""The pages and fragments that the server computes on request from the tables of one build."""

import json
import re
from copy import replace
from functools import cache
from threading import Lock
from typing import Any

import polars as pl
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from yamaa.reports.review_site.catalog import Catalog
from yamaa.reports.review_site.data_table import DataTable
from yamaa.reports.review_site.distributions import summarize_column
from yamaa.reports.review_site.explanation_encoding import ExplanationEncoder
from yamaa.reports.review_site.markup import render_template
from yamaa.reports.review_site.row_selections import BranchRowFinder, RowSelection, select_diagnostic_rows
from yamaa.reports.review_site.table_queries import QueryError, parse_numbers, query_rows
from yamaa.reports.review_site.timeline import build_timeline

_PAGE_ROW_COUNT = 100
_SUBJECT_TABLE_ROW_LIMIT = 25
_SUBJECT_SEARCH_LIMIT = 20
_ROW_SET_LIMIT, _TOTAL_SOURCE_ROW_LIMIT = 1_000, 20_000
"""The most rows that an explanation traces for one aggregate or window, and for all of them together."""
_FILTER_PREFIX = "filter."
_NUMBER_PATTERN = re.compile(r"[1-9][0-9]{0,9}")


class DataViews:
    """Each public method answers one route, and raises `HTTPException` for invalid `parameters`."""

    def __init__(self, catalog: Catalog, title: str) -> None:
        self._catalog, self._title = catalog, title
        self._engine_lock = Lock()
        """Explanations and replays fill the memos of the run's batches, which are not thread-safe."""
        self._get_branch_row_finder = cache(BranchRowFinder)

    def render_table(self, parameters: QueryParams) -> bytes:
        table, rows, description = self._select_rows(parameters)
        selected_count = table.frame.height if rows is None else len(rows)
        filters = {
            name.removeprefix(_FILTER_PREFIX): text
            for name, text in parameters.items()
            if name.startswith(_FILTER_PREFIX) and text
        }
        sort, descending, error = parameters.get("sort", ""), parameters.get("order") == "desc", ""
        try:
            rows = query_rows(table.frame, rows, filters, sort, descending=descending)
        except QueryError as query_error:
            rows, error = pl.Series(dtype=pl.UInt32), str(query_error)
        page_count = max(1, -(-len(rows) // _PAGE_ROW_COUNT))
        page_number = _parse_number(parameters.get("page", "1"), "page")
        offset = (min(page_number, page_count) - 1) * _PAGE_ROW_COUNT
        return render_template(
            "table.html",
            title=self._title,
            catalog=self._catalog,
            table=_display_rows(table, rows.slice(offset, _PAGE_ROW_COUNT), 1),
            parameters={name: text for name, text in parameters.items() if text and name != "page"},
            description=description,
            view={"filters": filters, "sort": sort, "descending": descending},
            error=error,
            selected_count=selected_count,
            row_count=len(rows),
            offset=offset,
            page_number=min(page_number, page_count),
            page_count=page_count,
        )

    def render_subject(self, parameters: QueryParams) -> bytes:
        subject = parameters.get("id", "")
        tables = sorted(self._catalog.tables.values(), key=lambda table: not table.run)
        selections = [(table, table.find_subject_rows([subject])) for table in tables if table.subjects is not None]
        if not (present := [(table, rows) for table, rows in selections if len(rows)]):
            raise HTTPException(404, f"No input or dataset has the subject {subject}.")
        return render_template(
            "subject.html",
            title=self._title,
            subject=subject,
            tables=[
                (_display_rows(table, rows.head(_SUBJECT_TABLE_ROW_LIMIT), number), len(rows))
                for number, (table, rows) in enumerate(present, 1)
            ],
            absent_tables=[table.name for table, rows in selections if not len(rows)],
            timeline=build_timeline(present),
        )

    def search_subjects(self, parameters: QueryParams) -> dict[str, Any]:
        subjects = self._catalog.subjects
        for word in parameters.get("words", "").split():
            subjects = subjects.filter(subjects.str.contains(f"(?i){pl.escape_regex(word)}"))
        return {"subjects": subjects.head(_SUBJECT_SEARCH_LIMIT).to_list(), "count": len(subjects)}

    def explain_cell(self, parameters: QueryParams) -> dict[str, Any]:
        """Return the HTML of a column's details, and with `record` the encoded explanation of its cell."""
        table, name = self._get_table(parameters.get("table", "")), parameters.get("column", "")
        if name not in table.frame:
            raise HTTPException(404, f"{table.name} has no column {name}.")
        variable = table.variables.get(name)
        encoder = ExplanationEncoder(self._catalog, _ROW_SET_LIMIT, _TOTAL_SOURCE_ROW_LIMIT)
        summary, list_index = None, 0
        if "record" not in parameters:
            summary = variable.summary if variable else summarize_column(parse_numbers(table.frame[name]))
        elif table.run:
            rows = _parse_records(parameters["record"], table).head(1).to_list()
            with self._engine_lock:
                list_index = encoder.encode_cell(self._catalog.get_explainer(table.run).cells(name, rows)[0])
        details = render_template("column.html", table=table, name=name, variable=variable, summary=summary)
        return {"details": details.decode(), "texts": [*encoder.texts], "lists": encoder.lists, "root": list_index}

    def _get_table(self, name: str) -> DataTable:
        if name not in self._catalog.tables:
            raise HTTPException(404, f"This build has no table {name}.")
        return self._catalog.tables[name]

    def _select_rows(self, parameters: QueryParams) -> RowSelection:
        name = parameters.get("name", "")
        if "issue" in parameters:
            with self._engine_lock:
                run = self._catalog.runs.get(name)
                selection = run and select_diagnostic_rows(run, parameters["issue"], self._catalog)
            if not selection:
                raise HTTPException(404, f"In this build, {name} has no such error or warning.")
            return selection
        table = self._get_table(name)
        if "branch" in parameters:
            outcomes = {(each.path, each.name) for each in table.coverage.branches} if table.coverage else set()
            if not (outcomes := outcomes & _parse_outcomes(parameters["branch"])):
                raise HTTPException(404, f"In this build, {name} has no such branch.")
            with self._engine_lock:
                return self._get_branch_row_finder(table.run).select_rows(outcomes, self._catalog)
        if "records" in parameters:
            return RowSelection(table, _parse_records(parameters["records"], table), "Selected records")
        if subject := parameters.get("subject"):
            return RowSelection(table, table.find_subject_rows([subject]), f"Subject {subject}")
        return RowSelection(table)


def _display_rows(table: DataTable, rows: pl.Series, number: int) -> DataTable:
    """Return a copy of `table` that displays `rows`, with its key columns first."""
    names = dict.fromkeys([*(table.keys or table.identifier_columns), *table.frame.columns])
    frame = pl.DataFrame([table.frame[name] for name in names])
    return replace(table, frame=frame, row_indices=rows.to_list(), id=f"table-{number}")


def _parse_number(text: str, parameter: str) -> int:
    if not _NUMBER_PATTERN.fullmatch(text):
        raise HTTPException(400, f"`{parameter}` must be a positive integer, but is {text!r}.")
    return int(text)


def _parse_records(text: str, table: DataTable) -> pl.Series:
    """Convert comma-separated record numbers to row indices."""
    numbers = [_parse_number(each, "record") for each in text.split(",")]
    if max(numbers) > table.frame.height:
        raise HTTPException(404, f"{table.name} has no record {max(numbers)}.")
    return pl.Series(numbers, dtype=pl.UInt32) - 1


def _parse_outcomes(text: str) -> set[tuple[str, str]]:
    try:
        return {(path, name) for path, name in json.loads(text)}
    except ValueError, TypeError, RecursionError:
        raise HTTPException(400, "`branch` must be a JSON list of pairs of a path and a name.") from None
