"""The forms of `date_text`, translated to regular expressions on upper-case text with the groups y, m and d."""

import re
from collections.abc import Iterator
from typing import Literal, get_args

from yamaa.compiler.syntax.regex import format_character_class
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation, suggest_similar_name

DateForm = Literal["iso", "ddmonyyyy", "dd_mon_yyyy", "mdy_slash", "dmy_slash", "yyyymmdd", "monyyyy"]
"""The named forms. Any other form is a picture."""

MONTH_NAMES = (
    "JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE", "JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER",
    "DECEMBER",
)  # fmt: skip
UNKNOWN_PART = "UNKN|UNK|UN|UK"

_ABBREVIATIONS = "|".join(name[:3] for name in MONTH_NAMES)
_YEAR, _MONTH, _DAY, _MONTH_NAME = "(?<y>[0-9]{4})", "(?<m>[0-9]{2})", "(?<d>[0-9]{2})", f"(?<m>{_ABBREVIATIONS})"
_NAMED_FORMS = {
    "ddmonyyyy": f"{_DAY}{_MONTH_NAME}{_YEAR}",
    "dd_mon_yyyy": f"(?:(?<d>[0-9]{{1,2}}|{UNKNOWN_PART})[-/ ]?)?(?<m>{_ABBREVIATIONS}|{UNKNOWN_PART})[-/ ]?{_YEAR}",
    "mdy_slash": f"{_MONTH}/{_DAY}/{_YEAR}",
    "dmy_slash": f"{_DAY}/{_MONTH}/{_YEAR}",
    "yyyymmdd": f"{_YEAR}{_MONTH}{_DAY}",
    "monyyyy": f"{_MONTH_NAME}{_YEAR}",
}
_PART_PATTERNS = {
    "yyyy": "[0-9]{4}",
    "yy": "[0-9]{2}",
    "month": f"{'|'.join(MONTH_NAMES)}|SEPT|{_ABBREVIATIONS}",
    "mon": _ABBREVIATIONS,
    "mm": "[0-9]{2}",
    "dd": "[0-9]{2}",
}
_NUMERIC_PARTS = {"yyyy", "yy", "mm", "dd"}
_TOKEN = re.compile("|".join([*_PART_PATTERNS, "."]), re.DOTALL)
_PICTURE_HINT = "A picture has yyyy or yy, then optionally mm, mon or month, and dd, in any order: mm-dd-yyyy."


def validate_form(form: str, location: SourceLocation) -> Iterator[Diagnostic]:
    if form in get_args(DateForm):
        return
    tokens = _TOKEN.findall(form.lower())
    parts = "".join(sorted(token[0] for token in tokens if token in _PART_PATTERNS))
    has_other_letters = any(re.match(r"\w", token, re.ASCII) for token in tokens if token not in _PART_PATTERNS)
    if has_other_letters or parts not in ("y", "my", "dmy"):
        message = f"{form} is neither a picture nor one of {', '.join(get_args(DateForm))}"
        hint = suggest_similar_name(form, get_args(DateForm)) if has_other_letters else None
        yield Diagnostic(Condition.VALUE_NOT_PERMITTED, message, location, hint or _PICTURE_HINT)


def has_two_digit_year(form: str) -> bool:
    return "yy" in _TOKEN.findall(form.lower())


def translate_form(form: str) -> str:
    """Return the pattern of `form`, a picture or any named form but `iso`. A part that it lacks has no group."""
    if form in _NAMED_FORMS:
        return _NAMED_FORMS[form]
    tokens, fragments = _TOKEN.findall(form.lower()), []
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token not in _PART_PATTERNS:
            fragments.append(format_character_class([(ord(token), ord(token))]))
            continue
        allows_one_digit = token in ("mm", "dd") and _NUMERIC_PARTS.isdisjoint([previous, following])
        fragments.append(f"(?<{token[0]}>{'[0-9]{1,2}' if allows_one_digit else _PART_PATTERNS[token]}|{UNKNOWN_PART})")
    return "".join(fragments)
