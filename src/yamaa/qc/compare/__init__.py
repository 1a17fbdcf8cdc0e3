"""Compare two datasets, as PROC COMPARE and diffdf do."""

from collections.abc import Sequence

from yamaa.diagnostics import Error
from yamaa.formats.batching import parallel_map
from yamaa.qc.compare.comparer import Tolerance, compare_datasets, create_rules, parse_names, validate_column_names
from yamaa.qc.compare.datasets import LoadOptions, load_dataset
from yamaa.qc.compare.report import Comparison


def compare(
    a: object,
    b: object,
    *,
    keys: str | Sequence[str] = (),
    absolute: Tolerance = 0,
    relative: Tolerance = 0,
    exact: bool = False,
    ignore: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Comparison:
    """Return how two datasets differ. Each is a file of any input format, or a Polars, pandas or Arrow table.

    Rows are paired on `keys`, or else by position. Numbers may differ by floating-point error unless `exact`,
    and by the `absolute` or `relative` tolerance: one number, or one by column with `"*"` for the rest.
    The columns in `ignore` are excluded, and those in `text` are never read as numbers. A `missing`
    text in `b`, such as `NA`, is accepted where `a` has no value. A workbook of several sheets requires `sheet`.
    """
    rules = create_rules(absolute, relative, exact, ignore, text, missing)
    options = LoadOptions(parse_names(keys), encoding, sheet, exact, rules.ignore)
    dataset_a, dataset_b = parallel_map(lambda side: load_dataset(*side, options), [(a, "A"), (b, "B")])
    known_names = [*dataset_a.frame.columns, *dataset_b.frame.columns]
    if errors := validate_column_names(rules.column_names, known_names, "either dataset"):
        raise Error(*errors)
    return compare_datasets(dataset_a, dataset_b, options.keys, rules)
