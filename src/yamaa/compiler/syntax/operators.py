"""The nodes of formulas and predicates."""

__lazy_modules__ = ["yamaa.compiler.syntax.regex"]

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from yamaa.compiler.syntax.node import Constant, Expr, Number, Predicate, Text
from yamaa.compiler.syntax.regex import validate_pattern
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type


class Signature(NamedTuple):
    min_arguments: int
    max_arguments: int | None
    return_type: Type | None
    """None if it depends on the arguments."""


FUNCTIONS = {
    **dict.fromkeys(["CEIL", "FLOOR", "TRUNC", "SQRT", "LN", "LOG10", "EXP"], Signature(1, 1, Type.FLOAT)),
    **dict.fromkeys(["NORM_CDF", "NORM_INV"], Signature(1, 1, Type.FLOAT)),
    **dict.fromkeys(["MOD", "NULLIF"], Signature(2, 2, None)),
    **dict.fromkeys(["COALESCE", "GREATEST", "LEAST"], Signature(1, None, None)),
    "ABS": Signature(1, 1, None),
    "POWER": Signature(2, 2, Type.FLOAT),
    "ROUND": Signature(1, 2, Type.FLOAT),
    "SIGNIF": Signature(2, 2, Type.FLOAT),
}

REDUCERS = {
    "COUNT": Type.INT,
    "STR_JOIN": Type.STR,
    **dict.fromkeys(["SUM", "MIN", "MAX", "ONLY"]),
    **dict.fromkeys(["MEAN", "VARIANCE", "STDDEV", "QUANTILE", "MEDIAN", "Q1", "Q3", "GEOMEAN"], Type.FLOAT),
}
"""Each reducer's result type; None if it is the argument's type."""


def unite_types(*operands: Expr | None) -> Type:
    return reduce(or_, (operand.dtype for operand in operands if operand), Type.NULL)


def _promote_numeric_types(*operands: Expr) -> Type:
    return Type.FLOAT if Type.FLOAT in unite_types(*operands) else Type.INT


class NumericExpr(Expr):
    """An operator or function on numbers. It fails on overflow or outside its domain."""

    is_elementwise = True
    can_fail = True


class Arithmetic(NumericExpr):
    """`left + right`, and likewise `-`, `*` and `/`."""

    operator: str
    left: Number
    right: Number

    def infer_type(self) -> Type:
        return Type.FLOAT if self.operator == "/" else _promote_numeric_types(self.left, self.right)


class IntervalArithmetic(Expr):
    """`source + amount DAYS`, and likewise `-` and other units. The binder lowers it to `shift`."""

    operator: str
    source: Expr
    amount: Expr
    unit: str


class UnaryArithmetic(NumericExpr):
    """`-operand` or `+operand`."""

    operator: str
    operand: Number

    def infer_type(self) -> Type:
        return _promote_numeric_types(self.operand)


class Call(NumericExpr):
    """One of `FUNCTIONS`, on numbers."""

    function: str
    arguments: list[Number]

    def infer_type(self) -> Type:
        return FUNCTIONS[self.function].return_type or _promote_numeric_types(*self.arguments)

    def validate(self) -> Iterator[Diagnostic]:
        if self.function in ("ROUND", "SIGNIF") and len(self.arguments) == 2:
            digits = self.arguments[1]
            if not (isinstance(digits, Constant) and isinstance(digits.value, int)):
                yield digits.make_diagnostic(
                    Condition.INVALID_EXPRESSION, f"the digits of {self.function} must be an integer literal"
                )
            elif self.function == "SIGNIF" and digits.value < 1:
                yield digits.make_diagnostic(
                    Condition.INVALID_EXPRESSION, f"the digits of SIGNIF must be 1 or more, but are {digits.value}"
                )


class SelectionCall(Expr):
    """COALESCE, GREATEST or LEAST, which the binder lowers to the equivalent operation."""

    function: str
    arguments: list[Expr]


class ReducerCall(Expr):
    """One of `REDUCERS`, inside an aggregate. `COUNT(X.*)` has the name `*` as its argument."""

    function: str
    argument: Expr


class BooleanExpr(Expr):
    """A node that is true, false or unknown."""

    is_elementwise = True
    can_fail = False
    """A comparison fails only on a union type, which it gets from a lookup that can fail itself."""

    def infer_type(self) -> Type:
        return Type.BOOL


class Comparison(BooleanExpr):
    """`left = right`, and likewise `<>`, `<`, `<=`, `>` and `>=`."""

    operator: str
    left: Expr
    right: Expr


class LogicalExpr(BooleanExpr):
    """`AND` or `OR` over two or more operands, all of which are evaluated."""

    operator: str
    operands: list[Predicate]


class Not(BooleanExpr):
    """`NOT operand`. `IS NOT NULL`, `NOT IN`, `NOT BETWEEN` and `NOT LIKE` are parsed to this node too."""

    operand: Predicate


class IsMissing(BooleanExpr):
    """`operand IS NULL`."""

    operand: Expr


class In(BooleanExpr):
    """`operand IN (items)`."""

    operand: Expr
    items: list[Expr]


class Between(BooleanExpr):
    """`operand BETWEEN lower AND upper`, inclusive."""

    operand: Expr
    lower: Expr
    upper: Expr


class Like(BooleanExpr):
    """`operand LIKE pattern`."""

    can_fail = True

    operand: Text
    pattern: Text
    escape: str = ""

    def validate(self) -> Iterator[Diagnostic]:
        if isinstance(self.pattern, Constant) and self.escape and isinstance(text := self.pattern.value, str):
            trailing = len(text) - len(text.rstrip(self.escape))
            if trailing % 2:
                yield self.pattern.make_diagnostic(
                    Condition.INVALID_EXPRESSION, "the LIKE pattern ends with its escape character"
                )


class Contains(BooleanExpr):
    """`str_contains(operand, 'pattern')`."""

    operand: Text
    pattern: str

    def validate(self) -> Iterator[Diagnostic]:
        return validate_pattern(self.pattern, self.location, Condition.INVALID_EXPRESSION)
