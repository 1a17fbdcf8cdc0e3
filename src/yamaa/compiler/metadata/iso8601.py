"""Regular expressions for the ISO 8601 data types of Define-XML.

A valid value matches its entry in `ISO_PATTERNS` and contains no match of `INVALID_DATE_PATTERN`.
"""

_YEAR, _MONTH, _DAY = "[0-9]{4}", "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])"
_HOUR, _MINUTE = "([01][0-9]|2[0-3])", "[0-5][0-9]"
_SECOND, _ZONE = rf"{_MINUTE}(\.[0-9]+)?", f"(Z|[+-]{_HOUR}:{_MINUTE})?"
_COUNT = "[0-9]+([.,][0-9]+)?"
_NOT_DIVISIBLE_BY_FOUR = "([02468][1235679]|[13579][01345789])"


def _build_truncated_patterns(prefix: str, unknown: str) -> dict[str, str]:
    """Return the patterns that may end after any component. `unknown` is an alternative for each component."""
    year, month, day, hour, minute, second = (
        f"({component}{unknown})" for component in (_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND)
    )
    date, time = f"{year}(-{month}(-{day})?)?", f"{hour}(:{minute}(:{second})?)?{_ZONE}"
    return {f"{prefix}Date": date, f"{prefix}Time": time, f"{prefix}Datetime": f"{date}|{year}-{month}-{day}T{time}"}


_DATE, _TIME = f"{_YEAR}-{_MONTH}-{_DAY}", f"{_HOUR}:{_MINUTE}:{_SECOND}{_ZONE}"
_DURATION = f"-?P({_COUNT}W|({_COUNT}Y)?({_COUNT}M)?({_COUNT}D)?(T({_COUNT}H)?({_COUNT}M)?({_COUNT}S)?)?)"

ISO_PATTERNS = {"date": _DATE, "time": _TIME, "datetime": f"{_DATE}T{_TIME}", "durationDatetime": _DURATION}
ISO_PATTERNS |= _build_truncated_patterns("partial", "") | _build_truncated_patterns("incomplete", "|-")
ISO_PATTERNS["intervalDatetime"] = "/".join([f"({ISO_PATTERNS['partialDatetime']}|{_DURATION})"] * 2)

INVALID_DATE_PATTERN = "|".join(
    [
        "(^|/)0000",
        "-(02-3|(04|06|09|11)-31)",
        f"([0-9][0-9]{_NOT_DIVISIBLE_BY_FOUR}|{_NOT_DIVISIBLE_BY_FOUR}00)-02-29",
        f"^[-:T]*{_ZONE}$",  # no component is known
        "[PT]($|/)",  # a duration without a count
        "[.,][0-9]+[YMDH][^/]",  # a fraction before the last count
        "P.*P",  # an interval of two durations
    ]
)
