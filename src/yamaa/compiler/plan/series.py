"""The expressions that give the number of copies of an expanded record, and the value of each copy."""

from typing import ClassVar

from yamaa.compiler.syntax.node import Constant, Expr

SECONDS_PER_UNIT = {"minute": 60, "hour": 3600, "day": 86400, "week": 604800}

HOURS_BY_FREQUENCY = {
    "ONCE": 0,
    **dict.fromkeys(("QD", "QAM", "QPM", "QHS", "QN"), 24),
    "BID": 12,
    "TID": 8,
    "QID": 6,
    "QH": 1,
    "QOD": 48,
    "QW": 168,
    "EVERY WEEK": 168,
    **{f"Q{hours}H": hours for hours in range(2, 97)},
    **{f"Q{days}D": 24 * days for days in range(2, 92)},
    **{f"Q{weeks}W": 168 * weeks for weeks in range(2, 53)},
    **{f"EVERY {weeks} WEEKS": 168 * weeks for weeks in range(2, 53)},
}
"""The hours between two doses. A frequency without a fixed interval, such as PRN or QM, has no entry."""


class DateRange(Expr):
    """The dates or datetimes from `start` to `end`, at intervals of `every` units or of a dosing `frequency`."""

    is_elementwise: ClassVar[bool] = True

    start: Expr
    end: Expr
    every: Expr | None = None
    unit: str = "day"
    frequency: Expr | None = None


class RangeLength(DateRange):
    """The number of values in the range. It reports the range's errors."""

    can_fail = True


class RangeElement(DateRange):
    """The value at `index`, from 1."""

    can_fail = False

    index: Expr


class ListElement(Expr):
    """The element of `values` at `index`, from 1."""

    is_elementwise = True
    can_fail = False

    values: list[Constant]
    index: Expr
