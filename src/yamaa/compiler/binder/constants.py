"""Decides before a run whether the constants that a derivation returns convert to its declared type."""

import math
import re
from collections.abc import Iterator

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.choice import Case, Flag
from yamaa.compiler.model.ops.records import Source
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import NON_FINITE_SPELLINGS, NUMBER_PATTERN, Type

_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,19})")
_TYPED_LITERAL = re.compile(r"(?i)(?:DATE|DATETIME|TIME) *('.*')")


def is_convertible(constant: Constant, dtype: Type) -> bool:
    """Whether the value of `constant` converts to the column type `dtype`. A missing value does not."""
    if not constant.infer_type() & dtype.descriptor.convertible_from:
        return False
    if dtype is Type.STR:
        return True
    text = str(constant.value)
    if dtype not in Type.NUMBER:
        return bool(dtype.chronological.parse_text(text))
    if not re.fullmatch(NUMBER_PATTERN, text):
        return text in NON_FINITE_SPELLINGS
    if dtype is Type.FLOAT:
        return math.isfinite(float(text))
    number = int("".join(match.groups())) if (match := _INTEGER.fullmatch(text)) else float(text)
    return number % 1 == 0 and -(2**63) <= number < 2**63


def validate_returned_constants(written: Expr, unconvertible: Constant | None, dtype: Type) -> Iterator[Diagnostic]:
    """Yield an error for each handler or flag value of the unbound `written` that cannot convert to `dtype`.

    `unconvertible` would replace any of them, so if it is set, only it is validated.
    """
    for field, constant in [("unconvertible", unconvertible)] if unconvertible else _list_returned_constants(written):
        if constant and constant.value is not None and not is_convertible(constant, dtype):
            literal = _TYPED_LITERAL.fullmatch(str(constant.value))
            hint = f"`{field}` takes a value, not a formula: write {literal[1]}." if literal else None
            message = f"`{field}` is {constant.value!r}, which cannot be converted to {dtype}"
            yield Diagnostic(Condition.CONVERSION_FAILED, message, constant.location, hint)


def _list_returned_constants(node: Expr) -> Iterator[tuple[str, Constant | None]]:
    fields = node.handlers if isinstance(node, Operation) else ()
    match node:
        case Case():
            for branch in node.branches:
                yield from _list_returned_constants(branch.value)
        case Flag():
            fields = ("true_value", "false_value", *fields)
        case Source():
            fields = ("absent", *fields)
    yield from ((field, getattr(node, field)) for field in fields)
