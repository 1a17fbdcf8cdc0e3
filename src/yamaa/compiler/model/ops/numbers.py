"""Operations on numbers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.syntax.node import Constant, Number
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type


class Cut(Operation, keyword="cut"):
    """The label of the interval that holds the source. With `closed: left`, a break starts its interval."""

    return_type = Type.STR
    source: Number
    breaks: list[float]
    labels: list[str]
    closed: Literal["left", "right"] = "left"
    missing: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if any(low >= high for low, high in pairwise(self.breaks)):
            yield self.make_diagnostic(Condition.INVALID_FIELD_TYPE, "`breaks` must be strictly increasing", "breaks")
        if len(self.labels) != len(self.breaks) + 1:
            message = (
                f"`labels` needs one more than `breaks`: expected {len(self.breaks) + 1}, found {len(self.labels)}"
            )
            yield self.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "labels")


class Round(Operation, keyword="round_half_away_from_zero"):
    """Round to `digits` decimals, with halves away from zero, as SAS does."""

    return_type = Type.FLOAT
    source: Number
    digits: int


class Decimal(Operation, keyword="str_decimal"):
    """Write a number with exactly `decimals` decimals, right-aligned in at least `width` characters."""

    return_type = Type.STR
    source: Number
    decimals: int
    width: int | None = None
    missing: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        yield from self.validate_minimum(0, "decimals")
        yield from self.validate_minimum(1, "width")
        yield from self.validate_text_length("decimals", "width")
