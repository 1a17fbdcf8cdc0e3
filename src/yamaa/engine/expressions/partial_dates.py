"""Partial ISO 8601 dates: text in which components may be unknown."""

from functools import cache

import polars as pl

from yamaa.compiler.metadata.iso8601 import INVALID_DATE_PATTERN
from yamaa.compiler.model.ops import temporal
from yamaa.compiler.model.ops.temporal import DATETIME_COMPONENTS
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import replace_where, set_null_where

_TIME = "(?:T(?:[01][0-9]|2[0-3]|-)(?::(?:[0-5][0-9]|-)){0,2})?"
_PARTIAL_DATE_PATTERN = rf"\A(?:[0-9]{{4}}|-)(?:-(?:0[1-9]|1[0-2]|-)(?:-(?:0[1-9]|[12][0-9]|3[01]|-){_TIME})?)?\z"
"""A hyphen stands for an unknown component."""
_HAS_UNKNOWN_PART_PATTERN = r"\A(?:[-T:0-9]*[-T:])?-"
_UNKNOWN_TAIL_PATTERN = r"(?:\A|[-T:])-.*"
_COMPONENT_SLICES = ((0, 4), (5, 2), (8, 2), (11, 2), (14, 2), (17, 2))
_AMOUNT = "[0-9]+(?:[.,][0-9]+)?"
_DURATION = r"\A-?P(?:nW|(?:nY)?(?:nM)?(?:nD)?(?:T(?:nH)?(?:nM)?(?:nS)?)?)\z".replace("n", _AMOUNT)
_ZONE_PATTERN = r"(T.*[0-9-])(?:Z|[+-](?:[01][0-9]|2[0-3]):[0-5][0-9])\z"
_FRACTION_PATTERN = r"(T[^:]+:[^:]+:[0-9]{2})[.,][0-9]+\z"


def is_partial_date(text: pl.Series) -> pl.Series:
    """Return whether each text is a valid date with at least one known component, or null for null."""
    return text.str.contains(_PARTIAL_DATE_PATTERN) & ~text.str.contains(INVALID_DATE_PATTERN)


def parse_partial_dates(text: pl.Series, component_count: int = len(DATETIME_COMPONENTS)) -> pl.DataFrame:
    """Return the first `component_count` components (null from the first unknown one), `valid`, and `known`.

    `known` counts all leading components that are known.
    """
    valid = is_partial_date(text)
    text = set_null_where(text, ~valid)
    has_unknown_part = text.str.contains(_HAS_UNKNOWN_PART_PATTERN)
    known_text = replace_where(text, has_unknown_part, text, lambda rest: rest.str.replace(_UNKNOWN_TAIL_PATTERN, ""))
    return pl.DataFrame({"text": known_text, "valid": valid}).select_seq(_build_part_expressions(component_count))


@cache
def _build_part_expressions(component_count: int) -> list[pl.Expr]:
    text = pl.col("text").str  # Each component has a fixed offset. Slicing is faster than capture groups.
    components = [
        text.slice(*offset_and_width).cast(pl.Int64, strict=False).alias(name)
        for name, offset_and_width in zip(DATETIME_COMPONENTS, _COMPONENT_SLICES, strict=True)
    ]
    return [*components[:component_count], pl.col("valid"), (text.len_bytes() // 3).cast(pl.Int64).alias("known")]


def strip_fraction_and_zone(text: pl.Series) -> pl.Series:
    """Remove `Z` or an offset after a time, and a fraction after its seconds."""
    return replace_where(
        text,
        text.str.contains("T.*[.,Z+-]"),
        text,
        lambda rest: rest.str.replace(_ZONE_PATTERN, "${1}").str.replace(_FRACTION_PATTERN, "${1}"),
    )


def count_days_in_month(year: pl.Expr, month: pl.Expr) -> pl.Expr:
    return _get_month_start(year, month).dt.days_in_month().cast(pl.Int64)


def to_epoch_days(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Days since 1970. Unlike `pl.date`, this does not raise on 30 February."""
    return _get_month_start(year, month).cast(pl.Int64) + day - 1


def _get_month_start(year: pl.Expr, month: pl.Expr) -> pl.Expr:
    return pl.date(year.clip(1, 9999), month.clip(1, 12), 1)


def check_date_text(
    node: temporal.ToDate | temporal.Precision | temporal.Impute,
    context: EvaluationContext,
    source: Vector,
    invalid: Vector,
) -> None:
    """Record an error on the `invalid` rows, unless `node` has an `invalid` handler."""
    if getattr(node, "invalid", None) or not invalid.any():
        return
    context_columns: dict[Expr | str, Vector] = {node.source: source}
    is_span = invalid.true_mask & source.map_distinct(lambda text: [_is_duration_or_interval(text)])[0].true_mask
    hint = (
        "Correct the data, or set `invalid` to a replacement value."
        if "invalid" in node.handlers
        else "Correct the data, or use date_text first."
    )
    if not isinstance(node, temporal.ToDate):
        (is_dated,) = source.map_distinct(lambda text: [is_partial_date(strip_fraction_and_zone(text))])
        context.record_error(
            invalid.true_mask & is_dated.true_mask,
            Condition.INVALID_DATE_TEXT,
            node,
            "the text has a fraction of a second or a time zone",
            context_columns,
            "Use to_date for its date, or remove that suffix with str_replace.",
            lists_values=True,
        )
    context.record_error(
        is_span,
        Condition.INTERVAL_OR_DURATION_TEXT,
        node,
        "the text is a duration or an interval",
        context_columns,
        hint,
        lists_values=True,
    )
    context.record_error(
        invalid.true_mask & ~is_span,
        Condition.INVALID_DATE_TEXT,
        node,
        "the text is not an ISO 8601 date",
        context_columns,
        hint,
        lists_values=True,
    )


def _is_duration_or_interval(text: pl.Series) -> pl.Series:
    def is_duration(part: pl.Series) -> pl.Series:
        return part.str.contains(_DURATION) & ~part.str.contains("[PT]\\z|[.,][0-9]+[A-Z].")

    start, end = text.str.splitn("/", 2).struct.unnest()
    dated_start, dated_end = map(is_partial_date, (start, end))
    return is_duration(text) | (dated_start & (dated_end | is_duration(end))) | (is_duration(start) & dated_end)
