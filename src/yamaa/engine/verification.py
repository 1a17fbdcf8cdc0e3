"""One rule for each kind of verification."""

__lazy_modules__ = [
    "yamaa.compiler.metadata.iso8601",
    "yamaa.compiler.metadata.where_values",
    "yamaa.compiler.syntax.regex",
    "yamaa.engine.expressions.casts",
    "yamaa.engine.expressions.predicates",
    "yamaa.kernels.numbers",
    "yamaa.kernels.widths",
]

from copy import replace
from functools import singledispatch
from operator import methodcaller

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.metadata.iso8601 import INVALID_DATE_PATTERN, ISO_PATTERNS
from yamaa.compiler.metadata.where_values import ORDERING_OPERATORS, parse_where_value
from yamaa.compiler.model import checks
from yamaa.compiler.model.submission import ValueMetadata, WhereClause
from yamaa.compiler.plan.nodes import ColumnRef, LookupField
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.compiler.syntax.regex import translate_pattern
from yamaa.engine.context import EvaluationContext
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.log import CheckResult
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.supersets import collect_value_superset
from yamaa.engine.vectors.vector import Vector, compute_elementwise, get_polars_dtype
from yamaa.kernels.config import get_config
from yamaa.kernels.dtypes import get_language_type
from yamaa.kernels.numbers import divide_exactly
from yamaa.kernels.series import find_true_indices
from yamaa.kernels.widths import exceeds_decimals, exceeds_format, exceeds_length
from yamaa.types import Type


@singledispatch
def run_check(check: checks.Check, context: EvaluationContext, column: str) -> CheckResult:
    """Run `check` on the rows of `context`. `column` names the column of a column check."""
    raise NotImplementedError(type(check).__name__)


def _make_column_result(
    context: EvaluationContext, column: str, is_failing: Vector, message: str, **details: object
) -> CheckResult:
    failing_rows = find_true_indices(is_failing.true_mask) if is_failing.any() else pl.Series(dtype=pl.UInt32)
    columns = {column: context.batch.values[column]}
    return CheckResult(
        context.height,
        failing_rows,
        f"{column} {message}",
        columns,
        details={"column": column, **details},
        lists_values=True,
    )


def _evaluate_context_columns(context: EvaluationContext, values: list[Expr]) -> dict[str, Vector]:
    return {format_expression(value): context.evaluate(value) for value in values}


@run_check.register
def _check_not_missing(check: checks.NotMissing, context: EvaluationContext, column: str) -> CheckResult:
    checked = context.evaluate_predicate(check.when)
    failing_rows, total = find_true_indices(context.batch.values[column].null_mask & checked), int(checked.sum())
    message, details = f"{column} is missing", dict[str, object](column=column)
    if check.max_fraction is not None:
        details["denominator"] = total
        message = f"{column} exceeds `max_fraction` {check.max_fraction:g}: it is missing"
        failing_rows = (
            failing_rows
            if len(failing_rows) and len(failing_rows) / total > check.max_fraction
            else failing_rows.clear()
        )
    return CheckResult(context.height, failing_rows, message, details=details)


@run_check.register
def _check_allowed_values(check: checks.AllowedValues, context: EvaluationContext, column: str) -> CheckResult:
    values = context.batch.values[column]
    by_type: dict[Type, list[object]] = {}
    for constant in check.values:
        by_type.setdefault(constant.dtype, []).append(constant.value)
    constants = [Vector(pl.Series(members, dtype=get_polars_dtype(dtype))) for dtype, members in by_type.items()]
    allowed = pl.concat(
        [cast_vector(members, get_language_type(values.dtype))[0].series for members in constants]
    ).implode()
    return _make_column_result(
        context,
        column,
        values.map_expression(lambda x: ~x.is_in(allowed)),
        "has a value that is not in `allowed_values`",
    )


@run_check.register
def _check_in_range(check: checks.InRange, context: EvaluationContext, column: str) -> CheckResult:
    limits = {symbol: limit for symbol, limit in (("<", check.min), (">", check.max)) if limit is not None}
    violations = [
        compare_vectors(
            symbol,
            context.batch.values[column],
            Vector.repeat(limit, Constant(value=limit, location=check.location).infer_type(), context.height),
        )
        for symbol, limit in limits.items()
    ]
    message = " or ".join(f"{'below' if symbol == '<' else 'above'} {limit}" for symbol, limit in limits.items())
    return _make_column_result(
        context, column, compute_elementwise(lambda *items: pl.any_horizontal(items), *violations), f"is {message}"
    )


@run_check.register
def _check_max_length(check: checks.MaxLength, context: EvaluationContext, column: str) -> CheckResult:
    values, too_long = context.batch.values[column], Vector.repeat(False, Type.BOOL, context.height)
    if (collect_value_superset(values).str.len_bytes() > check.max).any():  # A character has at least one byte.
        (too_long,) = values.map_distinct(lambda text: [text.str.len_chars() > check.max])
    return _make_column_result(context, column, too_long, f"has more than {check.max} characters", max=check.max)


@run_check.register
def _check_pattern(check: checks.Matches, context: EvaluationContext, column: str) -> CheckResult:
    unmatched = context.batch.values[column].map_expression(
        lambda x: ~x.str.contains(translate_pattern(check.pattern).rust_pattern)
    )
    return _make_column_result(context, column, unmatched, f"does not match {check.pattern}")


@run_check.register
def _check_iso8601_form(check: checks.Iso8601FormatCheck, context: EvaluationContext, column: str) -> CheckResult:
    malformed = context.batch.values[column].map_expression(
        lambda x: ~x.str.contains(f"^(?:{ISO_PATTERNS[check.form]})$") | x.str.contains(INVALID_DATE_PATTERN)
    )
    return _make_column_result(context, column, malformed, f"is not a valid ISO 8601 {check.form}")


@run_check.register
def _check_numeric_width(check: checks.NumericWidthCheck, context: EvaluationContext, column: str) -> CheckResult:
    def is_too_wide(numbers: pl.Series) -> list[pl.Series]:
        if check.field == "display_format":
            return [exceeds_format(numbers, check.max_width, check.decimals)]
        return [(exceeds_length if check.field == "length" else exceeds_decimals)(numbers, check.max_width)]

    values, too_wide = context.batch.values[column], Vector.repeat(False, Type.BOOL, context.height)
    if values.dtype == pl.Int64:  # No integer is wider than both extremes.
        numbers = collect_value_superset(values)
        if is_too_wide(pl.Series([numbers.min(), numbers.max()], dtype=pl.Int64))[0].any():
            (too_wide,) = values.map_distinct(is_too_wide)
    elif check.max_width == 1 or (distinct := _find_distinct_floats(context, values)) is None:
        (too_wide,) = values.map_distinct(is_too_wide)  # `unique` merges 0 and -0, which differ at that width.
    elif len(wide_numbers := distinct.filter(is_too_wide(distinct)[0])):
        too_wide = values.map_expression(lambda x: x.is_in(wide_numbers.implode()))
    message = f"is wider than its {check.field} {check.declared}"
    return _make_column_result(context, column, too_wide, message, **{check.field: check.declared})


def _find_distinct_floats(context: EvaluationContext, values: Vector) -> pl.Series | None:
    """Return a superset of the distinct `values` for all width checks of a column, or None if few values repeat."""

    def find_distinct() -> pl.Series | None:
        numbers, sample_rows = collect_value_superset(values), get_config().encoding_sample_rows
        is_varied = len(numbers) > sample_rows and numbers.head(sample_rows).n_unique() > sample_rows * 3 // 4
        return None if is_varied else numbers.unique()

    return context.memoize(("distinct", values), find_distinct)


def _evaluate_where_clause(clause: WhereClause, values: Vector) -> pl.Series:
    if not clause.is_ordered:
        return values.map_expression(methodcaller("is_in", clause.values)).true_mask != clause.is_exclusion
    bound = pl.lit(parse_where_value(clause.values[0], get_language_type(values.dtype)), values.dtype)
    return values.map_expression(lambda x: ORDERING_OPERATORS[clause.comparator](x, bound)).true_mask


def get_entry_mask(entry: ValueMetadata, batch: Batch) -> pl.Series:
    """Return the mask of the rows to which the value-level `entry` applies."""
    if entry not in batch.memo:
        mask = pl.repeat(True, batch.height, eager=True)
        for clause in entry.clauses:
            mask &= _evaluate_where_clause(clause, batch.values[clause.column])
        batch.memo[entry] = mask
    cached: pl.Series = batch.memo[entry]
    return cached


def _count_matching_entries(check: checks.ValueLevelCheck, batch: Batch) -> pl.Series:
    return pl.DataFrame({entry.id: get_entry_mask(entry, batch) for entry in check.entries}).sum_horizontal()


@run_check.register
def _check_entries_disjoint(check: checks.DisjointEntriesCheck, context: EvaluationContext, column: str) -> CheckResult:
    failing_rows = (_count_matching_entries(check, context.batch) > 1).arg_true()
    entry_ids = ", ".join(
        entry.id for entry in check.entries if get_entry_mask(entry, context.batch).gather(failing_rows).any()
    )
    message = f"more than one value-level entry of {column} ({entry_ids}) applies"
    return CheckResult(
        context.height,
        failing_rows,
        message,
        _evaluate_context_columns(context, check.selector_columns),
        details={"column": column},
    )


@run_check.register
def _check_entry_matched(check: checks.EntryMatchedCheck, context: EvaluationContext, column: str) -> CheckResult:
    entry = check.entries[0]
    unmatched, details = not get_entry_mask(entry, context.batch).any(), {"column": column, "entry": entry.id}
    message = f"the value-level entry {entry.id} of {column} applies"
    return CheckResult(1, pl.Series(dtype=pl.UInt32), message, failing_unit_count=int(unmatched), details=details)


@run_check.register
def _check_entry_rows(check: checks.RestrictedCheck, context: EvaluationContext, column: str) -> CheckResult:
    index, values = (
        ((_count_matching_entries(check, context.batch) == 0) == check.outside).arg_true(),
        context.batch.values[column],
    )
    result = run_check(
        check.check, EvaluationContext(Batch(len(index), {column: values.take(index)}), context.execution), column
    )
    return replace(
        result,
        failing_rows=index.gather(result.failing_rows),
        context_columns=dict.fromkeys(result.context_columns, values),
    )


@run_check.register
def _check_unique(check: checks.Unique, context: EvaluationContext, column: str) -> CheckResult:
    columns = _evaluate_context_columns(context, check.columns)
    return find_duplicate_rows(context.batch, columns, f"the value of {', '.join(columns)} is not unique")


def find_duplicate_rows(batch: Batch, columns: dict[str, Vector], message: str) -> CheckResult:
    """Find the rows that share their combination of `columns` with another row, ordered by combination."""
    ids = batch.get_group_ids(list(columns.values()))
    if ids.is_unique:
        return CheckResult(batch.height, pl.Series(dtype=pl.UInt32))
    first_rows, combination = ids.factorize()
    failing_rows = combination.numbers.is_duplicated().arg_true()
    combination = combination.take(failing_rows)
    grouped_rows = Vector(failing_rows).take(combination.arg_sort()).series
    return CheckResult(
        len(first_rows),
        grouped_rows,
        message,
        columns,
        combination.numbers.n_unique(),
        details={"columns": list(columns)},
    )


@run_check.register
def _check_all_or_none(check: checks.AllOrNone, context: EvaluationContext, column: str) -> CheckResult:
    columns = _evaluate_context_columns(context, check.columns)
    is_partial = compute_elementwise(
        lambda *items: pl.any_horizontal(items) & ~pl.all_horizontal(items), *(v.null_mask for v in columns.values())
    )
    message = f"some but not all of {', '.join(columns)} have a value"
    return CheckResult(
        context.height, is_partial.true_mask.arg_true(), message, columns, details={"columns": list(columns)}
    )


@run_check.register
def _check_assertion(check: checks.Assert, context: EvaluationContext, column: str) -> CheckResult:
    failing_rows = (context.evaluate_predicate(check.when) & ~context.evaluate_predicate(check.require)).arg_true()
    unlogged = EvaluationContext(context.batch, context.execution.with_new_log())
    references: list[Expr] = [node for node in check.require.walk() if isinstance(node, ColumnRef | LookupField)]
    return CheckResult(
        context.height,
        failing_rows,
        "the assertion `require` is not true",
        _evaluate_context_columns(unlogged, references) if len(failing_rows) else {},
    )


@run_check.register
def _check_row_count(check: checks.RowCount, context: EvaluationContext, column: str) -> CheckResult:
    keys = _evaluate_context_columns(context, check.group_by)
    first_rows, groups = context.batch.get_group_ids(list(keys.values())).factorize()
    groups.size = groups.size if keys else 1
    flags = {"counted": context.evaluate_predicate(check.filter), "bound": context.evaluate_predicate(check.when)}
    totals = groups.aggregate(flags, count=pl.col("counted").sum(), size=pl.len(), bound=pl.col("bound").any())
    count, size = (totals[name].series.fill_null(0).cast(pl.Int64) for name in ("count", "size"))
    fraction = compute_elementwise(lambda count, size: divide_exactly(count, size.clip(1)), count, size).series
    outside = count < 0
    for values, low, high in ((count, check.min, check.max), (fraction, check.min_fraction, check.max_fraction)):
        outside |= (values < low if low is not None else False) | (values > high if high is not None else False)
    failing_rows = (outside & totals["bound"].series.fill_null(not check.when)).arg_true()
    details = (
        {"count": count, "denominator": size}
        if {check.min_fraction, check.max_fraction} != {None}
        else {"count": count}
    )
    failing_details = {name: values.gather(failing_rows).to_list() for name, values in details.items()}
    batch = Batch(groups.size, {name: values.take(first_rows) for name, values in keys.items()}, "group")
    return CheckResult(
        groups.size,
        failing_rows,
        "the row count is outside the bounds of `row_count`",
        batch.values | {"the row count": Vector(count), "the group size": Vector(size)},
        groups=batch,
        details={f"{name}s": items for name, items in failing_details.items()}
        if keys
        else {name: items[0] for name, items in failing_details.items() if items},
    )
