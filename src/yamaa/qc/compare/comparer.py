"""Compare two loaded datasets: pair their rows, then compare their cells and attributes."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, zip_longest

import polars as pl

from yamaa.diagnostics import Condition, Diagnostic, Error, suggest_similar_name
from yamaa.kernels.series import make_constant_series
from yamaa.qc.compare.cells import ColumnPair, ColumnResult, ComparisonOptions, format_cells, replace_empty_with_null
from yamaa.qc.compare.datasets import ComparedDataset
from yamaa.qc.compare.report import Comparison, DatasetSummary
from yamaa.qc.compare.rows import (
    NO_ROWS,
    RowPairing,
    RowPairs,
    complement_rows,
    find_hash_mismatches,
    find_mostly_equal_columns,
    pair_by_keys,
    pair_by_position,
)
from yamaa.qc.compare.sas_values import decode_sas_numbers
from yamaa.table import Table

type Tolerance = float | Mapping[str, float]
OTHER_COLUMNS = "*"
"""In a tolerance by column, this key stands for the columns that are not named."""
_THREADING_MIN_PAIRS = 5000
"""With fewer, most of the time is spent in Python, where threads only contend."""


@dataclass(frozen=True)
class ComparisonRules:
    """Which differences to tolerate. The fields are the keywords of `compare`."""

    absolute: Mapping[str, float] = field(default_factory=dict)
    relative: Mapping[str, float] = field(default_factory=dict)
    exact: bool = False
    ignore: Collection[str] = ()
    text: Collection[str] = ()
    missing: Collection[str] = ()

    @property
    def column_names(self) -> list[str]:
        return [name for name in (*self.ignore, *self.text, *self.absolute, *self.relative) if name != OTHER_COLUMNS]

    def get_column_options(self, name: str) -> ComparisonOptions:
        absolute, relative = (
            tolerances.get(name, tolerances.get(OTHER_COLUMNS, 0)) for tolerances in (self.absolute, self.relative)
        )
        return ComparisonOptions(absolute, relative, self.exact, name in self.text, self.missing)


def parse_names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def create_rules(
    absolute: Tolerance, relative: Tolerance, exact: bool, *name_lists: str | Sequence[str]
) -> ComparisonRules:
    """Validate and normalize the arguments of `compare`. `name_lists` are `ignore`, `text` and `missing`."""
    names = (dict.fromkeys(parse_names(names)) for names in name_lists)
    return ComparisonRules(normalize_tolerance(absolute), normalize_tolerance(relative), exact, *names)


def normalize_tolerance(tolerance: Tolerance) -> Mapping[str, float]:
    tolerances = tolerance if isinstance(tolerance, Mapping) else {OTHER_COLUMNS: tolerance}
    for value in tolerances.values():
        if not (isinstance(value, int | float) and 0 <= value < math.inf):
            message = f"a tolerance must be a finite number of 0 or more, not {value!r}"
            raise Error(Diagnostic(Condition.INVALID_TOLERANCE, message))
    return tolerances


def validate_column_names(names: Sequence[str], known_names: Sequence[str], owner: str) -> list[Diagnostic]:
    known = dict.fromkeys(known_names)
    return [
        Diagnostic(
            Condition.UNKNOWN_FIELD,
            f"{name} is not a column of {owner}",
            None,
            suggest_similar_name(name, known) or f"The columns are {', '.join(list(known)[:40])}.",
        )
        for name in names
        if name not in known
    ]


def compare_datasets(
    a: ComparedDataset, b: ComparedDataset, keys: Sequence[str] = (), rules: ComparisonRules | None = None
) -> Comparison:
    """Compare `a` and `b`, with rows paired on `keys`, or else by position."""
    rules = rules or ComparisonRules()
    if errors := [error for side in (a, b) for error in validate_column_names(keys, side.frame.columns, side.name)]:
        raise Error(*errors)
    a, b = decode_sas_numbers(a, b), decode_sas_numbers(b, a)
    names_a, names_b = dict.fromkeys(a.frame.columns), dict.fromkeys(b.frame.columns)
    columns = {
        name: ColumnPair(name, a, b, rules.get_column_options(name))
        for name in names_a
        if name in names_b and (name in keys or name not in rules.ignore)
    }
    pairs, repeated_rows = pair_rows(a, b, [columns[key] for key in keys])
    results = compare_columns(columns, pairs)
    differing = {name: result.differing for name, result in results.items() if result.differing}
    return Comparison(
        a=_summarize_dataset(a, keys, pairs.a, repeated_rows[0], {*names_b, *rules.ignore}),
        b=_summarize_dataset(b, keys, pairs.b, repeated_rows[1], {*names_a, *rules.ignore}),
        keys=list(keys),
        paired_rows=len(pairs),
        paired_columns=len(columns),
        differing_rows=pl.concat([NO_ROWS, *(row_pairs.a for row_pairs in differing.values())]).n_unique(),
        types={name: column.type_names for name, column in columns.items() if column.types_differ},
        labels=_compare_attributes(a.labels, b.labels, columns),
        formats=_compare_display_formats(a, b, columns),
        outside_cells=_compare_outside_cells(a, b),
        cells={name: len(row_pairs) for name, row_pairs in differing.items()},
        forgiven={name: result.tolerated_count for name, result in results.items() if result.tolerated_count},
        respelt={name: result.reformatted_count for name, result in results.items() if result.reformatted_count},
        notes=[*a.notes, *b.notes, *_describe_uncompared_details(a, b, columns)],
        list_differences=cache(partial(_list_differences, a, b, keys, differing)),
    )


def pair_rows(a: ComparedDataset, b: ComparedDataset, keys: Sequence[ColumnPair]) -> RowPairing:
    if not keys:
        return RowPairing(pair_by_position(min(len(a.frame), len(b.frame))))
    sides = zip(*map(ColumnPair.get_key_columns, keys), strict=True)
    return pair_by_keys(*([*chain(*side)] for side in sides))


def compare_columns(columns: Mapping[str, ColumnPair], pairs: RowPairs) -> dict[str, ColumnResult]:
    """Compare the cells of `pairs`. The columns that are mostly equal are compared only where a row hash differs."""
    hashable = {name: (column.a, column.b) for name, column in columns.items() if not column.special_values}
    mostly_equal = find_mostly_equal_columns(pairs, hashable)
    with ThreadPoolExecutor(pl.thread_pool_size() if len(pairs) >= _THREADING_MIN_PAIRS else 1) as pool:
        futures = {
            name: pool.submit(columns[name].compare_cells, pairs) for name in columns if name not in mostly_equal
        }
        mismatches = find_hash_mismatches(pairs, *zip(*mostly_equal.values(), strict=True)) if mostly_equal else pairs
        futures |= {name: pool.submit(columns[name].compare_cells, mismatches) for name in mostly_equal}
    return {name: futures[name].result() for name in columns}


def _compare_attributes(
    a: Mapping[str, str] | None, b: Mapping[str, str] | None, names: Collection[str]
) -> dict[str, tuple[str, str]]:
    if a is None or b is None:
        return {}
    return {name: (a.get(name, ""), b.get(name, "")) for name in names if a.get(name, "") != b.get(name, "")}


def _compare_display_formats(
    a: ComparedDataset, b: ComparedDataset, names: Collection[str]
) -> dict[str, tuple[str, str]]:
    """A format is optional outside SAS, so there its absence is no difference."""
    names = [name for name in names if all(side.is_sas or name in side.display_formats for side in (a, b))]
    formats_a, formats_b = (
        {name: code.upper().removesuffix(".").removesuffix(".0") + "." for name, code in side.display_formats.items()}
        for side in (a, b)
    )
    differing = _compare_attributes(formats_a, formats_b, names)
    return {name: (a.display_formats.get(name, ""), b.display_formats.get(name, "")) for name in differing}


def _compare_outside_cells(a: ComparedDataset, b: ComparedDataset) -> dict[str, tuple[str, str]]:
    """Pair the cells in reading order, since a footer moves with the number of rows."""
    if a.outside_cells is None or b.outside_cells is None:
        return {}
    cells = zip_longest(a.outside_cells.items(), b.outside_cells.items(), fillvalue=("", ""))
    return {
        " / ".join(dict.fromkeys(filter(None, [cell_a, cell_b]))): (text_a or "", text_b or "")
        for (cell_a, text_a), (cell_b, text_b) in cells
        if text_a != text_b
    }


def _describe_uncompared_details(a: ComparedDataset, b: ComparedDataset, names: Collection[str]) -> Iterator[str]:
    for letter, side, other_letter, other in ("A", a, "B", b), ("B", b, "A", a):
        if side.labels and any(side.labels.values()) and other.labels is None:
            yield f"Labels were not compared, because {other_letter} cannot store any."
        if side.outside_cells and other.outside_cells is None:
            yield f"Cells outside the table in {letter} were not compared: {', '.join(side.outside_cells)}."
        for name, zone in side.time_zones.items():
            if name in names and zone != other.time_zones.get(name):
                yield f"{name} has the time zone {zone} in {letter}, and was compared in UTC."


def _summarize_dataset(
    dataset: ComparedDataset,
    keys: Sequence[str],
    paired_rows: pl.Series,
    repeated_rows: pl.Series,
    shared_names: Collection[str],
) -> DatasetSummary:
    def make_table(rows: pl.Series) -> Table:
        return Table(lambda: _prepend_keys(dataset, keys, rows, {"row": rows + 1}))

    only_columns = [name for name in dataset.frame.columns if name not in shared_names]
    only_rows = make_table(complement_rows(paired_rows, len(dataset.frame)))
    return DatasetSummary(dataset.name, *dataset.frame.shape, only_columns, only_rows, make_table(repeated_rows))


def _prepend_keys(
    dataset: ComparedDataset, keys: Sequence[str], rows: pl.Series, columns: Mapping[str, pl.Series]
) -> pl.DataFrame:
    """Return the keys of `rows`, then `columns`. A key that has the name of one of those is renamed."""
    key_columns = {
        f"key {key}" if key in columns else key: format_cells(dataset, key, rows)
        if key in dataset.special_values
        else replace_empty_with_null(dataset.frame[key][rows])
        for key in keys
    }
    return pl.DataFrame(key_columns | dict(columns))


def _list_differences(
    a: ComparedDataset,
    b: ComparedDataset,
    keys: Sequence[str],
    differing: Mapping[str, RowPairs],
    name: str | None,
    limit: int | None,
) -> pl.DataFrame:
    """Return at most `limit` differing cells of the column `name`. Without a name, return the empty table."""
    rows_a, rows_b = (NO_ROWS, NO_ROWS) if name is None else (differing[name].a[:limit], differing[name].b[:limit])
    names = make_constant_series(name, pl.String, len(rows_a))
    text_a, text_b = (names, names) if name is None else (format_cells(a, name, rows_a), format_cells(b, name, rows_b))
    columns = {"row_a": rows_a + 1, "row_b": rows_b + 1, "column": names, "a": text_a, "b": text_b}
    return _prepend_keys(a, keys, rows_a, columns)
