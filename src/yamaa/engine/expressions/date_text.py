"""`date_text`: dates in named forms and pictures, as ISO 8601 text."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from yamaa.compiler.model.ops import temporal
from yamaa.compiler.syntax.date_forms import MONTH_NAMES, UNKNOWN_PART, has_two_digit_year, translate_form
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.partial_dates import is_partial_date
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import set_null_where
from yamaa.kernels.strings import change_ascii_case

_MONTH_NUMBERS = {name[:length]: str(number) for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, None)}
_TWO_DIGIT_YEAR = r"\A(?:[0-9]{1,2}|[A-Za-z]{2,9})(?:[-/. ](?:[0-9]{1,2}|[A-Za-z]{2,9}),?[-/. ]|[A-Za-z]{3})[0-9]{2}\z"
_HANDLER_HINT = "or set `invalid` to a replacement value."


class _Failure(NamedTuple):
    mask: pl.Series
    message: str
    hint: str


def _evaluate_date_text(node: temporal.DateText, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    result, invalid, is_ambiguous, has_shape = source.map_distinct(lambda text: _parse_forms(text, node))
    context.record_error(
        is_ambiguous,
        Condition.AMBIGUOUS_DATE_TEXT,
        node,
        f"the forms {' and '.join(node.forms)} read the text as different dates",
        {node.source: source},
        "List only the forms that this field uses, or choose between them with a `case`.",
        lists_values=True,
    )
    if not node.invalid and invalid.any():
        for cause, message, hint in _list_failures(node, source, has_shape):
            mask = invalid.true_mask & cause
            context.record_error(
                mask, Condition.INVALID_DATE_TEXT, node, message, {node.source: source}, hint, lists_values=True
            )
    return context.apply_handlers(node, result, invalid=invalid)


def _list_failures(node: temporal.DateText, source: Vector, has_shape: Vector) -> Iterator[_Failure]:
    """Yield the causes of invalid text, the most specific first. A row reports the first whose mask selects it."""
    forms = " or ".join(node.forms)
    message = f"the text has the form {forms}, but that date does not exist"
    yield _Failure(has_shape.true_mask, message, f"Correct the data or the order of day and month, {_HANDLER_HINT}")
    if node.century_start is None:
        has_short_year = source.map_expression(lambda text: text.str.contains(_TWO_DIGIT_YEAR)).true_mask
        hint = "Add a picture with yy, such as dd-mon-yy, to `forms`, and set `century_start`, such as 1950."
        yield _Failure(has_short_year, "the text has a two-digit year", hint)
    is_padded = source.map_expression(lambda text: text != text.str.strip_chars()).true_mask
    yield _Failure(is_padded, "the text starts or ends with white space", "Remove it with str_replace.")
    hint = f"Add its picture to `forms`, such as mm-dd-yyyy, dd mon yyyy or mm/yyyy, {_HANDLER_HINT}"
    yield _Failure(~source.null_mask, f"the text is not a date in the form {forms}", hint)


def _parse_forms(text: pl.Series, node: temporal.DateText) -> pl.DataFrame:
    """Return the ISO 8601 text, and masks of the invalid values, the ambiguous ones and those with a form's shape."""
    upper = change_ascii_case(text, upper=True)
    shaped = [text if form == "iso" else _convert_to_iso(upper, form, node.century_start) for form in node.forms]
    if "mdy_slash" in node.forms and len(node.forms) > 1:
        # mdy_slash reads no unknown part, but it states that the month is first: 03/UN/2020 may not be day 3.
        shaped.append(_convert_to_iso(upper, "mm/dd/yyyy", None))
    readings = [set_null_where(iso, ~is_partial_date(iso)) for iso in shaped]
    frame = pl.DataFrame({f"reading{index}": iso for index, iso in enumerate(readings)})
    result = pl.coalesce(frame.columns[: len(node.forms)])
    converted = [iso for form, iso in zip(node.forms, shaped, strict=False) if form != "iso"]
    is_wholly_unknown = pl.any_horizontal(False, *(iso.eq_missing("") for iso in converted))
    return frame.select(
        result=result,
        invalid=result.is_null() & text.is_not_null() & ~is_wholly_unknown,
        is_ambiguous=pl.any_horizontal(pl.col(name) != result for name in frame.columns),
        has_shape=pl.any_horizontal(result.is_not_null(), *(iso.is_not_null() for iso in converted)),
    )


def _convert_to_iso(text: pl.Series, form: str, century_start: int | None) -> pl.Series:
    """The result is null where `text` lacks the shape of `form`, and empty where every part is unknown."""
    groups = text.str.extract_groups(rf"\A{translate_form(form)}\z").struct.unnest()
    year = pl.col("y")
    if century_start and has_two_digit_year(form):
        offset = (year.cast(pl.Int64, strict=False) - century_start) % 100
        year = pl.coalesce((offset + century_start).cast(pl.String), year)
    month, day = (
        pl.col(part).replace(_MONTH_NUMBERS).str.zfill(2) if part in groups else pl.lit(None, pl.String)
        for part in "md"
    )
    iso_text = pl.concat_str(year, month.fill_null("-"), day.fill_null("-"), separator="-")
    return groups.select(iso_text.str.replace_all(UNKNOWN_PART, "-").str.strip_chars_end("-")).to_series()


RULES: EvaluationRules = {
    temporal.DateText: _evaluate_date_text,
}
