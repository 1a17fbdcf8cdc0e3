"""Operations on dates and datetimes, computed in epoch units: days or seconds since 1970."""

from collections.abc import Callable

import polars as pl

from yamaa.compiler.model.ops import temporal
from yamaa.compiler.model.ops.temporal import DATETIME_COMPONENTS
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRule, EvaluationRules
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.expressions.partial_dates import (
    check_date_text,
    count_days_in_month,
    parse_partial_dates,
    strip_fraction_and_zone,
    to_epoch_days,
)
from yamaa.engine.vectors.union import CaseBranch, case_when, split_union
from yamaa.engine.vectors.vector import Vector, compute_elementwise, compute_elementwise_all, make_full_precision
from yamaa.kernels.casts import to_text
from yamaa.kernels.dtypes import DTYPES, FIRST_DAY, LAST_DAY
from yamaa.kernels.numbers import divide_exactly
from yamaa.kernels.series import make_constant_series
from yamaa.types import Type

SECONDS_PER_UNIT = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_MONTHS_PER_UNIT = {"month": 1, "year": 12}
_FLAGS = {"date": ["Y", "M", "D", None, None, None, None], "time": ["H", "H", "H", "H", "M", "S", None]}


def to_epoch_units(timestamp: pl.Expr, dtype: Type) -> pl.Expr:
    """Return the days since 1970 for a date, or the seconds for a datetime."""
    ticks, ticks_per_unit = timestamp.cast(pl.Int64), dtype.temporal.ticks_per_unit
    return ticks if ticks_per_unit == 1 else ticks // ticks_per_unit


def _from_epoch_units(count: pl.Expr, dtype: Type) -> pl.Expr:
    return (count * dtype.temporal.ticks_per_unit).cast(DTYPES[dtype])


def compute_date_difference(start: pl.Expr, end: pl.Expr, unit: str, closed: str = "right") -> pl.Expr:
    """Count the completed `unit`s from the earlier date. The result is negative if `end` precedes `start`."""
    days = to_epoch_units(end, Type.DATE) - to_epoch_units(start, Type.DATE)
    if (unit, closed) == ("day", "right"):
        return days
    if unit in ("month", "year"):
        earlier, later = pl.min_horizontal(start, end), pl.max_horizontal(start, end)
        months = (later.dt.year() - earlier.dt.year()).cast(pl.Int64) * 12 + later.dt.month() - earlier.dt.month()
        months -= (pl.min_horizontal(earlier.dt.day(), later.dt.days_in_month()) > later.dt.day()).cast(pl.Int64)
        count = months // 12 if unit == "year" else months
    else:
        count = days.abs() // 7 if unit == "week" else (days.abs() + (1 if closed == "both" else -1)).clip(0)
    return pl.when(days < 0).then(-count).when(days >= 0).then(count)


def add_months(date: pl.Expr, months: pl.Expr) -> pl.Expr:
    """Return the epoch day that is `months` after `date`, or the last day of that month if it is shorter.

    Outside the years 1 to 9999, the result is some day after `LAST_DAY`.
    """
    total = date.dt.year().cast(pl.Int64) * 12 + date.dt.month() - 1 + months
    year, month = total // 12, total % 12 + 1
    days = to_epoch_days(year, month, pl.min_horizontal(date.dt.day(), count_days_in_month(year, month)))
    return pl.when(~year.is_between(1, 9999)).then(LAST_DAY + 1).otherwise(days)


def _evaluate_study_day(node: temporal.StudyDay, context: EvaluationContext) -> Vector:
    return compute_elementwise(
        lambda start, end: compute_date_difference(start, end, "day") + (end >= start).cast(pl.Int64),
        *context.evaluate_all([node.reference, node.source]),
    )


def _evaluate_epoch_day(node: temporal.EpochDay, context: EvaluationContext) -> Vector:
    return compute_elementwise(lambda date: to_epoch_units(date, Type.DATE), context.evaluate(node.source))


def _evaluate_time_of_day(node: temporal.TimeOfDay, context: EvaluationContext) -> Vector:
    return compute_elementwise(
        lambda timestamp: to_epoch_units(timestamp, Type.DATETIME) % SECONDS_PER_UNIT["day"],
        context.evaluate(node.source),
    )


def _evaluate_to_time(node: temporal.ToTime, context: EvaluationContext) -> Vector:
    return compute_elementwise(lambda timestamp: timestamp.dt.time(), context.evaluate(node.source))


def _evaluate_difference(node: temporal.Difference, context: EvaluationContext) -> Vector:
    ends = context.evaluate_all([node.start, node.end])
    if node.temporal_type is Type.DATE:
        return compute_elementwise(
            lambda start, end: compute_date_difference(start, end, node.unit, node.closed), *ends
        )
    seconds = compute_elementwise(
        lambda start, end: to_epoch_units(end, node.temporal_type) - to_epoch_units(start, node.temporal_type), *ends
    )
    return (
        seconds
        if node.unit == "second"
        else compute_elementwise(lambda x: divide_exactly(x, pl.lit(SECONDS_PER_UNIT[node.unit])), seconds)
    )


def _dispatch_on_source_type[N: temporal.ToDate | temporal.Precision | temporal.Impute](
    rule: Callable[[N, EvaluationContext, Vector, Type], Vector],
) -> EvaluationRule:
    """Return a rule that evaluates `source`, and applies `rule` to the values of each type that it has."""

    def evaluate(node: N, context: EvaluationContext) -> Vector:
        source = context.evaluate(node.source)
        if not node.source.dtype.is_union:
            return rule(node, context, source, node.source.dtype)
        branches = []
        for dtype, member in split_union(source).items():
            mask = ~member.null_mask | source.null_mask if dtype is Type.STR else ~member.null_mask
            branches.append(CaseBranch(mask, rule(node, context.with_mask(mask), member, dtype)))
        return case_when(branches, node.dtype)

    return evaluate


def _evaluate_to_date(node: temporal.ToDate, context: EvaluationContext, source: Vector, source_type: Type) -> Vector:
    def parse_dates(text: pl.Series) -> pl.DataFrame:
        date = _from_epoch_units(to_epoch_days(*map(pl.col, DATETIME_COMPONENTS[:3])), Type.DATE)
        return parse_partial_dates(strip_fraction_and_zone(text), 3).select_seq(
            date, ~pl.col("valid"), pl.col("known") < 3
        )

    if source_type is Type.DATETIME:
        return compute_elementwise(lambda timestamp: timestamp.dt.date(), source).with_precision(source.precision)
    date, invalid, partial = source.map_distinct(parse_dates)
    check_date_text(node, context, source, invalid)
    context.count_handler(node, "partial", partial)
    return date


def _count_collected_parts(source: Vector, dtype: Type) -> Vector:
    """Return the number of components of each value of `source` that were not imputed."""
    precision, component_count = source.precision or make_full_precision(source.height), dtype.temporal.component_count
    return compute_elementwise(
        lambda value, parts: pl.when(value.is_not_null()).then(
            parts.fill_null(component_count).clip(0, component_count)
        ),
        source,
        precision,
    )


def _evaluate_precision(
    node: temporal.Precision, context: EvaluationContext, source: Vector, source_type: Type
) -> Vector:
    precision_names = Vector(pl.Series(["none", *DATETIME_COMPONENTS]))
    if source_type is not Type.STR:
        return context.apply_handlers(
            node,
            precision_names.take(_count_collected_parts(source, node.temporal_type).series),
            missing=source.null_mask,
        )
    known = pl.col("known").clip(0, node.temporal_type.temporal.component_count)
    parts, invalid = source.map_distinct(lambda text: parse_partial_dates(text, 0).select_seq(known, ~pl.col("valid")))
    check_date_text(node, context, source, invalid)
    return context.apply_handlers(node, precision_names.take(parts.series), missing=source.null_mask, invalid=invalid)


def _evaluate_imputation_flag(node: temporal.ImputationFlag, context: EvaluationContext) -> Vector:
    flags = [None if flag == "S" and not node.seconds_collected else flag for flag in _FLAGS[node.part]]
    return Vector(pl.Series(flags)).take(
        _count_collected_parts(context.evaluate(node.source), node.source.dtype).series
    )


def _evaluate_shift(node: temporal.Shift, context: EvaluationContext) -> Vector:
    amount_expression, dtype = node.days or node.amount, node.temporal_type
    assert amount_expression
    source, amount = context.evaluate_all([node.source, amount_expression])
    per_day, max_offset = dtype.temporal.units_per_day, 10**13

    def to_offset(x: pl.Expr, unit: int) -> pl.Expr:
        if amount_expression.dtype is Type.INT:
            return x.clip(-max_offset, max_offset) * unit
        size = (x * unit).abs().clip(0, max_offset)
        return ((size.floor() + (size - size.floor() >= 0.5 - 2.0**-26).cast(pl.Float64)) * x.sign()).cast(pl.Int64)

    def move(timestamp: pl.Expr, x: pl.Expr) -> pl.Expr:
        if node.unit in _MONTHS_PER_UNIT:
            return add_months(timestamp, to_offset(x, _MONTHS_PER_UNIT[node.unit]))
        return to_epoch_units(timestamp, dtype) + to_offset(x, SECONDS_PER_UNIT[node.unit or "second"])

    shifted = compute_elementwise(move, source.to_range_encoded(), amount)
    is_in_range = compute_elementwise(
        lambda x: x.is_between(FIRST_DAY * per_day, (LAST_DAY + 1) * per_day - 1), shifted
    )
    message = "the result is outside the years 1 to 9999"
    context.record_error(
        ~is_in_range.series,
        Condition.CONVERSION_FAILED,
        node,
        message,
        {node.source: source, amount_expression: amount},
    )
    return compute_elementwise(
        lambda x, ok: _from_epoch_units(pl.when(ok).then(x), dtype), shifted, is_in_range
    ).with_precision(source.precision)


def _evaluate_impute(node: temporal.Impute, context: EvaluationContext, source: Vector, source_type: Type) -> Vector:
    dtype = node.temporal_type
    result, invalid = source, Vector.repeat(False, Type.BOOL, context.height)
    if source_type is not dtype:
        encoded = source if source_type is Type.STR else source.to_range_encoded()
        filled, known, invalid, impossible, *period = encoded.map_distinct(lambda values: _impute_parts(values, node))
        known = known if source_type is Type.STR else _count_collected_parts(source, source_type)
        check_date_text(node, context, source, invalid)
        message, hint = "`day` is after the last day of the month", "Use `day: last`, or an earlier day."
        context.record_error(
            impossible, Condition.INVALID_CALENDAR_DATE, node, message, {node.source: source}, hint, lists_values=True
        )
        bounded = _clamp_to_bounds(node, context.with_mask(~period[0].null_mask), filled, *period) if period else filled
        result = compute_elementwise(lambda x: _from_epoch_units(x, dtype), bounded).with_precision(known)
    if node.fallback:
        fallback = (
            context.with_mask(source.null_mask)
            .evaluate(node.fallback)
            .with_precision(Vector.repeat(0, Type.INT, context.height))
        )
        result = case_when([CaseBranch(source.null_mask, fallback), CaseBranch(None, result)], dtype)
    return context.apply_handlers(node, result, missing=source.null_mask, invalid=invalid)


def find_imputed_rows(node: temporal.Impute, source: Vector) -> pl.Series:
    """Return the mask of the partial dates in `source` that `node` completes. Only these rows evaluate its bounds."""
    if node.source.dtype is node.temporal_type:
        return make_constant_series(False, pl.Boolean, source.height)
    source = cast_vector(source, Type.STR)[0] if node.source.dtype.is_union else source
    (period_start,) = source.map_distinct(lambda values: [_impute_parts(values, node)["start"]])
    return ~period_start.null_mask


def _impute_parts(values: pl.Series, node: temporal.Impute) -> pl.DataFrame:
    """Impute the unknown components. If `node` has bounds, also return the period that each partial date covers."""
    parts = parse_partial_dates(to_text(values), node.temporal_type.temporal.component_count)
    year, month, day = map(pl.col, DATETIME_COMPONENTS[:3])

    def to_timestamp(month: pl.Expr, day: pl.Expr, time: str | None) -> pl.Expr:
        days = to_epoch_days(year, month, day)
        if node.temporal_type.temporal.units_per_day == 1:
            return days
        clock = [
            pl.col(name).fill_null(last * (time == "last"))
            for name, last in zip(DATETIME_COMPONENTS[3:], (23, 59, 59), strict=True)
        ]
        return ((days * 24 + clock[0]) * 60 + clock[1]) * 60 + clock[2]

    imputed_month, last_month = month.fill_null(pl.lit(node.month, pl.Int64)), month.fill_null(12)
    length, filled = pl.col("length"), pl.col("filled")
    imputed_day = day.fill_null(
        length if node.day == "last" else pl.lit(1 if node.day == "first" else node.day, pl.Int64)
    )
    parts = parts.with_columns(length=count_days_in_month(year, imputed_month))
    parts = parts.with_columns(
        filled=pl.when(imputed_day <= length).then(to_timestamp(imputed_month, imputed_day, node.time))
    )
    partial = filled.is_not_null() & (pl.col("known") < node.temporal_type.temporal.component_count)
    start = to_timestamp(month.fill_null(1), day.fill_null(1), "first")
    end = to_timestamp(last_month, day.fill_null(count_days_in_month(year, last_month)), "last")
    period = {"start": pl.when(partial).then(start), "end": pl.when(partial).then(end)}
    bounded = node.not_before or node.not_after
    return parts.select(filled, "known", ~pl.col("valid"), impossible=imputed_day > length, **period if bounded else {})


def _clamp_to_bounds(
    node: temporal.Impute, context: EvaluationContext, filled: Vector, start: Vector, end: Vector
) -> Vector:
    def keep_within_period(bound: pl.Expr, start: pl.Expr, end: pl.Expr) -> pl.Expr:
        return pl.when(to_epoch_units(bound, node.temporal_type).is_between(start, end)).then(
            to_epoch_units(bound, node.temporal_type)
        )

    lower, upper = (
        compute_elementwise(keep_within_period, context.evaluate(bound), start, end)
        if bound
        else Vector.repeat(None, Type.INT, context.height)
        for bound in (node.not_before, node.not_after)
    )
    result, crossed = compute_elementwise_all(
        lambda x, low, high: [pl.min_horizontal(pl.max_horizontal(x, low), high), low > high], filled, lower, upper
    )
    if node.not_before and node.not_after:
        context.count_handler(node, "crossed_bounds", crossed)
    return result


RULES: EvaluationRules = {
    temporal.StudyDay: _evaluate_study_day,
    temporal.EpochDay: _evaluate_epoch_day,
    temporal.TimeOfDay: _evaluate_time_of_day,
    temporal.Difference: _evaluate_difference,
    temporal.ToDate: _dispatch_on_source_type(_evaluate_to_date),
    temporal.ToTime: _evaluate_to_time,
    temporal.Precision: _dispatch_on_source_type(_evaluate_precision),
    temporal.ImputationFlag: _evaluate_imputation_flag,
    temporal.Shift: _evaluate_shift,
    temporal.Impute: _dispatch_on_source_type(_evaluate_impute),
}
