"""Description rules for operations on dates, datetimes and ISO 8601 text."""

from calendar import month_name

from yamaa.compiler.model.ops import temporal
from yamaa.compiler.syntax.node import Constant
from yamaa.describe.lines import BULLET, RUN_STOPS, Line, describe_handler, join_words
from yamaa.describe.renderer import ExpressionRenderer, Sentences, describe_expression, register_source_rule
from yamaa.diagnostics import format_count
from yamaa.types import Type

DATE_FORMAT_PHRASES = {
    "iso": "ISO 8601, whole or partial (kept as it is)",
    "ddmonyyyy": "DDMONYYYY (04MAR2001)",
    "dd_mon_yyyy": "DD-MON-YYYY (4-Mar-2001, also with slashes, blanks or no separator; "
    "UN, UK or UNK is an unknown day or month)",
    "mdy_slash": "MM/DD/YYYY",
    "dmy_slash": "DD/MM/YYYY",
    "yyyymmdd": "YYYYMMDD",
    "monyyyy": "MONYYYY (MAR2001 gives 2001-03)",
}
_DAY_COUNT_PHRASES = {
    "right": "{end} minus {start}, so the same day gives 0",
    "both": "{end} minus {start} plus 1, so the same day gives 1",
    "neither": "{end} minus {start} minus 1, but 0 for the same day",
}
_COMPLETED_UNIT_NOTES = {
    "month": "A month is complete on the same day of the month, or on the last day of a shorter month.",
    "year": "A year is complete on the anniversary, which for 29 February is 28 February outside leap years.",
}


def _describe_invalid_text(handler: Constant | None) -> str:
    return f"Text that is not a valid ISO 8601 date, whole or partial: {describe_handler(handler)}."


@describe_expression.register
def _describe_study_day(node: temporal.StudyDay, renderer: ExpressionRenderer) -> Sentences:
    source, reference = renderer(node.source), renderer(node.reference)
    yield f"Compute the study day of {source}, with {reference} as day 1."
    yield f"That is {source} minus {reference} in days, plus 1 unless {source} is earlier; there is no day 0."
    yield renderer.describe_missing(node.source, node.reference)


@register_source_rule
def _describe_epoch_day(node: temporal.EpochDay, renderer: ExpressionRenderer) -> Sentences:
    yield f"Count the days from 1970-01-01, which is 0, to {renderer(node.source)}."


@register_source_rule
def _describe_time_of_day(node: temporal.TimeOfDay, renderer: ExpressionRenderer) -> Sentences:
    yield f"Take the time of {renderer(node.source)}, in seconds since midnight."


@register_source_rule
def _describe_to_time(node: temporal.ToTime, renderer: ExpressionRenderer) -> Sentences:
    yield f"Take the time part of {renderer(node.source)}."


@register_source_rule
def _describe_to_date(node: temporal.ToDate, renderer: ExpressionRenderer) -> Sentences:
    yield f"Take the date part of {renderer(node.source)}."
    if Type.STR in node.source.dtype:
        yield f"A partial date: no value. {_describe_invalid_text(None)}"


@register_source_rule
def _describe_precision(node: temporal.Precision, renderer: ExpressionRenderer) -> Sentences:
    parts = join_words(
        (f'"{part}"' for part in temporal.DATETIME_COMPONENTS[: node.temporal_type.temporal.component_count]), "or"
    )
    yield f"Name the finest part of {renderer(node.source)} that was collected."
    yield f'That is {parts}, counting up to the first unknown part; without a year, "none".'
    yield _describe_invalid_text(node.invalid) if Type.STR in node.source.dtype else ""


@register_source_rule
def _describe_imputation_flag(node: temporal.ImputationFlag, renderer: ExpressionRenderer) -> Sentences:
    yield f"Flag what was imputed in the {node.part} of {renderer(node.source)}."
    if node.part == "date":
        yield 'The whole date: "Y". Month and day: "M". Only the day: "D".'
    else:
        seconds = '"S"' if node.seconds_collected else "no value, as seconds are not collected"
        yield f'The whole time: "H". Minutes and seconds: "M". Only the seconds: {seconds}.'
    yield "Nothing imputed: no value."


@describe_expression.register
def _describe_difference(node: temporal.Difference, renderer: ExpressionRenderer) -> Sentences:
    start, end = renderer(node.start), renderer(node.end)
    if node.type == "datetime":
        yield f"Compute the time from {start} to {end} in {node.unit}s, without rounding."
    elif node.unit == "day":
        yield f"Count the days from {start} to {end}: {_DAY_COUNT_PHRASES[node.closed].format(start=start, end=end)}."
    else:
        yield f"Count the completed {node.unit}s from {start} to {end}."
        yield _COMPLETED_UNIT_NOTES.get(node.unit, "")
    if node.type == "date" and (node.unit, node.closed) != ("day", "right"):
        yield f"If {end} is earlier: count in the same way from {end} to {start}, and add a minus sign."
    yield renderer.describe_missing(node.start, node.end)


@describe_expression.register
def _describe_impute(node: temporal.Impute, renderer: ExpressionRenderer) -> Sentences:
    yield f"Read {renderer(node.source)} as a {node.type}, imputing what it lacks:"
    day = f"the {node.day} day of the month" if isinstance(node.day, str) else f"day {node.day}"
    if isinstance(node.day, int) and node.day > 28:
        day += f" (if the month is shorter, {RUN_STOPS})"
    rules = [
        f"A whole {node.type}: kept as it is{', without any time' * (node.type == 'date')}.",
        f"Day unknown: {day if node.day else 'no value'}.",
        f"Month unknown, even if a day is given: {f'{month_name[node.month]}, {day}' if node.month else 'no value'}.",
        "Year unknown: no value.",
    ]
    if node.source.dtype is Type.DATE and node.time:
        rules = ["The date: kept as it is."]
    if node.time:
        rules.insert(1, f"Unknown parts of the time: those of {'00:00:00' if node.time == 'first' else '23:59:59'}.")
    for bound, side in ((node.not_before, "before"), (node.not_after, "after")):
        if bound:
            period = "lies within the collected period (such as the known month or year)"
            rules.append(
                f"If the imputed value is {side} {renderer(bound)}, and {renderer(bound)} {period}: {renderer(bound)}."
            )
    if node.not_before and node.not_after:
        rules.append(f"If those two limits cross, {renderer(node.not_after)} wins.")
    yield from (Line(rule, BULLET, 1) for rule in rules)
    yield "A limit with no value is ignored." if node.not_before or node.not_after else ""
    yield _describe_invalid_text(node.invalid) if Type.STR in node.source.dtype else ""
    yield renderer.describe_missing(
        node.source, result=f"{renderer(node.fallback)}, as a wholly imputed value" if node.fallback else "no value"
    )


@describe_expression.register
def _describe_shift(node: temporal.Shift, renderer: ExpressionRenderer) -> Sentences:
    amount = node.days or node.amount
    assert amount
    rounding = ", to the nearest second" * (Type.FLOAT in amount.dtype and node.type == "datetime")
    unit = (node.unit or "day") + "s" * (renderer(amount) not in ("1", "-1"))
    yield f"Add {renderer(amount)} {unit} to {renderer(node.source)}{rounding}."
    if node.unit in ("month", "year"):
        yield "If the resulting month lacks that day: its last day."
    yield renderer.describe_missing(node.source, amount)


@register_source_rule
def _describe_date_text(node: temporal.DateText, renderer: ExpressionRenderer) -> Sentences:
    yield f"Rewrite the date in {renderer(node.source)} as ISO 8601 text."
    phrases = (DATE_FORMAT_PHRASES.get(form, form.upper()) for form in node.forms)
    yield f"It may be typed as {join_words(phrases, 'or')}."
    if pictures := [form.upper() for form in node.forms if form not in DATE_FORMAT_PHRASES]:
        yield f"In {join_words(pictures)}, an unknown part is UN, UK, UNK or UNKN."
    if node.century_start:
        yield f"A two-digit year is from {node.century_start} to {node.century_start + 99}."
    if pictures and len(node.forms) > 1:
        yield f"If two of these forms give different dates, {RUN_STOPS}."
    yield f"Any other text, or a date that does not exist: {describe_handler(node.invalid)}."


@describe_expression.register
def _describe_dtc(node: temporal.Dtc, renderer: ExpressionRenderer) -> Sentences:
    parts = (
        f"the {name} {renderer(part)}"
        for name, part in zip(temporal.DATETIME_COMPONENTS, node.components, strict=False)
    )
    yield f"Build ISO 8601 text from {join_words(parts)}."
    if node.placeholders:
        yield 'It ends after the last part that has a value; an earlier part with no value is written as "-".'
    else:
        yield "It ends before the first part that has no value."
    yield f"A part out of range, or text that is not 2 digits (4 for the year): {describe_handler(node.invalid)}."
    yield "If all parts are missing: no value." if node.placeholders else renderer.describe_missing(node.year)


@register_source_rule
def _describe_duration_value(node: temporal.DurationValue, renderer: ExpressionRenderer) -> Sentences:
    yield f"Turn the ISO 8601 duration in {renderer(node.source)} into a number of {node.unit}s."
    yield f"Other text, or a duration with years or months: {describe_handler(node.invalid)}."


@register_source_rule
def _describe_duration_text(node: temporal.DurationText, renderer: ExpressionRenderer) -> Sentences:
    yield f"Write {renderer(node.source)}, a number of {node.unit}s, as an ISO 8601 duration."
    yield 'It has days, hours, minutes and seconds, without the parts that are zero; zero itself is "PT0S".'
    if Type.FLOAT in node.source.dtype:
        yield f"The seconds are rounded to {format_count(node.decimals, 'decimal')}, half away from zero."


@describe_expression.register
def _describe_calendar_duration(node: temporal.CalendarDuration, renderer: ExpressionRenderer) -> Sentences:
    start, end = renderer(node.start), renderer(node.end)
    yield f"Write the time from {start} to {end} as an ISO 8601 duration: completed years and months, then days."
    yield _COMPLETED_UNIT_NOTES["month"]
    yield f'The same day: "P0D". If {end} is earlier: count from {end} to {start}, and add a minus sign.'
    yield renderer.describe_missing(node.start, node.end)
