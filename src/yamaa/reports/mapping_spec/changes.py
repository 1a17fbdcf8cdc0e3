"""Compares two versions of the sheets, to describe the changes and to mark the changed rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

from yamaa.describe.lines import BULLET, Line, add_heading, format_lines, indent_lines, join_words, quote_text
from yamaa.reports.mapping_spec.impact import RuleId, RuleImpact
from yamaa.reports.mapping_spec.rule_tables import RULE_ROW_KIND
from yamaa.reports.mapping_spec.sheets import Cell, Row, Sheet

RowKey = tuple[str, str, str, int]
"""A row's kind, dataset and name, and its occurrence number among rows that share all three."""
RowValues = dict[str, Cell]

_DERIVED_COLUMNS = ("Variable Order", "Used by")


class Change(NamedTuple):
    kind: str
    """The `row_kind` of its sheet."""
    dataset: str
    name: str
    lines: list[Line]
    """A bullet line, followed by its details."""


def describe_changes(before: Sequence[Sheet], after: Sequence[Sheet]) -> Iterator[Change]:
    old_sheets = {sheet.title: sheet for sheet in before}
    pairs = [(old_sheets.get(sheet.title), sheet) for sheet in after]
    unchanged = {id(sheet) for pair in pairs if pair[0] == pair[1] for sheet in pair}
    old, new = (_index_rows([each for each in sheets if id(each) not in unchanged]) for sheets in (before, after))
    added_or_removed = {dataset for row_kind, dataset, _, _ in old.keys() ^ new.keys() if row_kind == "dataset"}
    for key in new | old:
        if old.get(key) == new.get(key):
            continue
        row_kind, dataset, name, _ = key
        if dataset in added_or_removed and row_kind != "dataset":
            continue
        subject = _format_row_name(row_kind, dataset, name)
        if row_kind == RULE_ROW_KIND and (key in old) != (key in new):
            row = new.get(key) or old[key]
            values = ", ".join(f"{column} {quote_text(format_lines(cell))}" for column, cell in row.items() if cell)
            yield Change(*key[:3], [Line(f"{subject}: {'added' if key in new else 'removed'}, with {values}.", BULLET)])
        elif key not in new:
            yield Change(*key[:3], [Line(f"{subject}: removed.", BULLET)])
        elif key not in old:
            rules = [line for cell in new[key].values() if isinstance(cell, list) and name for line in cell]
            yield Change(*key[:3], [Line(f"{subject}: added.", BULLET), *indent_lines(rules)])
        else:
            for column in _find_changed_columns(old[key], new[key]):
                cells = old[key].get(column, ""), new[key].get(column, "")
                yield Change(*key[:3], [*_describe_cell_change(f"{subject}: {column}", *cells)])
    old_orders, new_orders = (
        _list_row_orders(filter(new.__contains__, old)),
        _list_row_orders(filter(old.__contains__, new)),
    )
    for (row_kind, dataset), new_order in new_orders.items():
        if old_orders[row_kind, dataset] != new_order:
            text = f"{dataset}: the order of the {row_kind}s is now {join_words(new_order)}."
            yield Change("dataset", dataset, "", [Line(text, BULLET)])


def _list_row_orders(keys: Iterable[RowKey]) -> dict[tuple[str, str], list[str]]:
    """Return the row names by kind and dataset, for the kinds whose order has a meaning."""
    orders = defaultdict(list)
    for row_kind, dataset, name, _ in keys:
        if row_kind in ("variable", "template", RULE_ROW_KIND):
            orders[row_kind, dataset].append(name)
    return orders


def describe_stale_methods(impact: RuleImpact) -> Iterator[Line]:
    for each in impact.stale_methods:
        subject = f"{each.dataset}.{each.variable}" + f", value level {each.value_level}" * bool(each.value_level)
        yield Line(f"{subject}: the rule changed, but the author's method still says {quote_text(each.text)}", BULLET)


def mark_changed_rows(
    sheets: Sequence[Sheet], before: Sequence[Sheet], after: Sequence[Sheet], impact: RuleImpact, heading: str
) -> None:
    """Add a column `heading` to `sheets` that marks each row that is new, changed, or reads a rule that changed."""
    old, new = _index_rows(before), _index_rows(after)
    for key, _, row in _iter_keyed_rows(sheets):
        causes = impact.causes.get(RuleId(row.dataset, row.name), []) if key[0] == "variable" else []
        if key not in old:
            mark = "New"
        elif key in new and _find_changed_columns(old[key], new[key]):
            mark = "Changed"
        else:
            names = join_words(str(cause).removeprefix(f"{row.dataset}.") for cause in causes)
            mark = f"Changed through {names}" * bool(causes)
        row.changed = bool(mark)
        row.cells.append(mark)
    for sheet in sheets:
        if sheet.row_kind:
            sheet.columns.append(heading)


def _iter_keyed_rows(sheets: Sequence[Sheet]) -> Iterator[tuple[RowKey, Sheet, Row]]:
    occurrences = Counter[tuple[str, str, str]]()
    for sheet in sheets:
        for row in sheet.rows if sheet.row_kind else []:
            occurrences[key := (sheet.row_kind, row.dataset, row.name)] += 1
            yield (*key, occurrences[key]), sheet, row


def _index_rows(sheets: Sequence[Sheet]) -> dict[RowKey, RowValues]:
    return {
        key: dict(zip(sheet.columns, row.cells, strict=True)) | row.hidden_values
        for key, sheet, row in _iter_keyed_rows(sheets)
    }


def _find_changed_columns(old: RowValues, new: RowValues) -> list[str]:
    columns = (name for name in old | new if name not in _DERIVED_COLUMNS) if old != new else ()
    return [name for name in columns if format_lines(old.get(name, "")) != format_lines(new.get(name, ""))]


def _format_row_name(row_kind: str, dataset: str, name: str) -> str:
    if row_kind == "variable":
        return f"{dataset}.{name}"
    return dataset + f", {row_kind} {name}" * bool(name) if dataset else f"{row_kind.capitalize()} {name}"


def _describe_cell_change(subject: str, old_cell: Cell, new_cell: Cell) -> Iterator[Line]:
    if isinstance(old_cell, str) and isinstance(new_cell, str):
        old_cell, new_cell = (quote_text(text) if text else "empty" for text in (old_cell, new_cell))
        yield Line(f"{subject} was {old_cell} and is now {new_cell}.", BULLET)
        return
    yield Line(f"{subject} changed.", BULLET)
    old, new = ([Line(cell)] if isinstance(cell, str) else cell for cell in (old_cell, new_cell))
    for marker, lines, other_lines in (("Was:", old, new), ("Now:", new, old)):
        unchanged = {(line.marker, line.text) for line in other_lines}
        changed_lines = [replace(line, depth=0) for line in lines if (line.marker, line.text) not in unchanged]
        # If the lines were only reordered, show them all, because their order is the change.
        yield from indent_lines(
            add_heading(marker, changed_lines)
            if changed_lines
            else add_heading(marker, lines)
            if len(old) == len(new)
            else []
        )
