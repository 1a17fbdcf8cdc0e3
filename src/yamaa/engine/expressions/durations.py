"""ISO 8601 durations."""

import re

import polars as pl

from yamaa.compiler.model.ops import temporal
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.temporal import SECONDS_PER_UNIT, add_months, compute_date_difference, to_epoch_units
from yamaa.engine.vectors.vector import Vector, compute_elementwise, compute_elementwise_all
from yamaa.kernels.casts import to_text
from yamaa.kernels.distinct import map_in_python
from yamaa.kernels.numbers import ALL_DIGITS, format_decimals
from yamaa.kernels.series import evaluate_on_series, replace_where, set_null_where
from yamaa.types import Type

_AMOUNT = r"([0-9]{1,2000}(?:[.,][0-9]{1,2000}(?=[A-Z]\Z))?)"
_DURATION = re.compile(
    rf"(-?)P(?=.)(?:{_AMOUNT}W|(?:{_AMOUNT}D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?)"
)
_UNITS = (7 * SECONDS_PER_UNIT["day"], *reversed(SECONDS_PER_UNIT.values()))


def _evaluate_duration_value(node: temporal.DurationValue, context: EvaluationContext) -> Vector:
    def parse_durations(text: pl.Series) -> list[pl.Series]:
        values = map_in_python(text, lambda value: _parse_duration(value, SECONDS_PER_UNIT[node.unit]), pl.Float64())
        return [values, values.is_null() & text.is_not_null()]

    source = context.evaluate(node.source)
    result, invalid = source.map_distinct(parse_durations)
    if not node.invalid:
        message = "the text is not a duration in weeks, days, hours, minutes and seconds"
        hint = "Correct the data, or set `invalid` to a replacement value."
        context.record_error(
            invalid, Condition.INVALID_DURATION_TEXT, node, message, {node.source: source}, hint, lists_values=True
        )
    return context.apply_handlers(node, result, invalid=invalid)


def _parse_duration(text: str, unit_seconds: int) -> float | None:
    """Sum the components exactly and round once, so that PT1.1H is exactly 3960 seconds. None if `text` is invalid."""
    if not (match := _DURATION.fullmatch(text)):
        return None
    total, scale = 0, 1
    for amount, seconds in zip(match.groups()[1:], _UNITS, strict=True):
        if amount:
            integer_part, _, fraction = amount.replace(",", ".").partition(".")
            scale = 10 ** len(fraction)
            total = total * scale + int(integer_part + fraction) * seconds
    try:
        return (-1.0 if match[1] else 1.0) * (total / scale) / unit_seconds + 0.0  # -0 + 0 is 0
    except OverflowError:
        return None


def _evaluate_duration_text(node: temporal.DurationText, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    result, is_infinite = source.map_distinct(
        lambda values: _format_durations(values, SECONDS_PER_UNIT[node.unit], node.decimals)
    )
    context.record_error(
        is_infinite,
        Condition.CONVERSION_FAILED,
        node,
        "the duration in seconds exceeds the float range",
        {node.source: source},
    )
    return result


def _format_durations(values: pl.Series, unit_seconds: int, decimals: int) -> list[pl.Series]:
    (size,) = evaluate_on_series(
        values if values.dtype == pl.Float64 else values.cast(pl.Int128), pl.first().abs() * unit_seconds
    )
    is_infinite = size.cast(pl.Float64).is_infinite()
    size = set_null_where(size, is_infinite)
    digits = format_decimals(size, min(decimals, ALL_DIGITS)) if size.dtype == pl.Float64 else to_text(size)
    integer_part, fraction = digits.str.splitn(".", 2).struct.unnest()
    seconds, day = integer_part.cast(pl.Int128, strict=False), SECONDS_PER_UNIT["day"]
    exceeds_int128 = seconds.is_null() & integer_part.is_not_null()
    days, day_seconds = evaluate_on_series(
        seconds, (pl.first() // day).cast(pl.String), (pl.first() % day).cast(pl.Int64)
    )
    days = replace_where(
        days, exceeds_int128, integer_part, lambda rest: map_in_python(rest, lambda s: str(int(s) // day), pl.String())
    )
    day_seconds = replace_where(
        day_seconds, exceeds_int128, integer_part, lambda rest: map_in_python(rest, lambda s: int(s) % day, pl.Int64())
    )
    parts = pl.DataFrame(
        {"D": days, "H": day_seconds // 3600, "M": day_seconds // 60 % 60, "S": day_seconds % 60}
    ).cast(pl.String)
    parts = parts.with_columns(
        pl.col("S") + ("." + fraction).str.strip_chars_end("0").str.strip_suffix(".").fill_null(""), negative=values < 0
    )
    d, h, m, s = (_format_component(pl.col(name), name) for name in "DHMS")
    text = pl.concat_str(_format_prefix(pl.col("negative")), d, pl.lit("T"), h, m, s)
    return [parts.select(text.str.strip_suffix("T").replace(["P", "-P"], "PT0S")).to_series(), is_infinite]


def _format_prefix(is_negative: pl.Expr) -> pl.Expr:
    return pl.when(is_negative).then(pl.lit("-P")).otherwise(pl.lit("P"))


def _format_component(amount: pl.Expr, designator: str) -> pl.Expr:
    """Return `amount` followed by `designator`, or empty text if it is zero."""
    digits = amount.cast(pl.String)
    return pl.when(digits == "0").then(pl.lit("")).otherwise(digits + designator)


def _evaluate_calendar_duration(node: temporal.CalendarDuration, context: EvaluationContext) -> Vector:
    def format_duration(is_negative: pl.Expr, months: pl.Expr, days: pl.Expr) -> pl.Expr:
        components = map(_format_component, (months // 12, months % 12, days), "YMD", strict=True)
        return pl.concat_str(_format_prefix(is_negative), *components).replace("P", "P0D")

    is_negative, earlier, later = compute_elementwise_all(
        lambda start, end: [
            end < start,
            pl.when(end < start).then(end).otherwise(start),
            pl.when(end < start).then(start).otherwise(end),
        ],
        *context.evaluate_all([node.start, node.end]),
    )
    months = compute_elementwise(lambda start, end: compute_date_difference(start, end, "month"), earlier, later)
    days = compute_elementwise(
        lambda start, end, count: to_epoch_units(end, Type.DATE) - add_months(start, count), earlier, later, months
    )
    signs = Vector(pl.Series([False, True])).take(is_negative.series.cast(pl.UInt32))
    return compute_elementwise(format_duration, signs, months.to_range_encoded(), days.to_range_encoded())


RULES: EvaluationRules = {
    temporal.DurationValue: _evaluate_duration_value,
    temporal.CalendarDuration: _evaluate_calendar_duration,
    temporal.DurationText: _evaluate_duration_text,
}
