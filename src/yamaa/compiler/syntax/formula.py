"""A precedence-climbing parser for formulas and predicates."""

import math
import re
from collections.abc import Iterable
from typing import NoReturn

from yamaa.compiler.syntax import operators as op
from yamaa.compiler.syntax.calls import ArgumentReader, FormulaKind, NamedCall, Token, unquote_text
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Identifier
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.types import MINUTE_PRECISION, Type

MAX_LENGTH = 100_000
MAX_NESTING = 50
MAX_OPERATORS = 200
"""The limit on arithmetic operators in one value. `AND`, `OR` and `IN` take any number of operands."""

_TOKEN = re.compile(
    r"""\s*(?:(?P<date>[0-9]{4}-(?:0[1-9]|1[0-2])-[0-3][0-9]\b(?!\.))
      | (?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
      | (?P<text>'(?:[^']|'')*+')
      | (?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*(?:\.\*)?)
      | (?P<symbol><>|!=|<=|>=|==|\|\||&&|\*\*|\S))""",
    re.VERBOSE,
)
_NAME = re.compile(r"[A-Za-z]\w{0,99}(\.[A-Za-z]\w{0,99})?")
_RESERVED = {"AND", "BETWEEN", "FALSE", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "TRUE"}
_COMPARISONS = {"=": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_TEMPORAL_TYPES = {str(dtype).upper(): dtype.chronological for dtype in Type.CHRONOLOGICAL}
_INTERVAL_UNIT = re.compile("(second|minute|hour|day|week|month|year)s?")
_QUOTE_TEXT_HINT = "Text needs single quotes inside the YAML quotes, as in \"'HIGH'\"."
_SPLIT_HINT = "Derive a part of it in a column of its own."
_TOKEN_HINTS = {
    "==": "Compare with a single =.",
    "&&": "Write AND.",
    "&": "Write AND.",
    "||": "Write OR; to join text, use str_template.",
    "|": "Write OR.",
    "%": "Use MOD(x, y).",
    "^": "Use POWER(x, y).",
    "**": "Use POWER(x, y).",
    '"': "Put text in single quotes.",
    "'": "Close the quote; a quote inside text is written twice.",
    ".": "Write a number with digits on both sides of its point; a missing value is NULL.",
    "\N{LEFT SINGLE QUOTATION MARK}": "Replace the curly quotes with straight ones.",
    "\N{LEFT DOUBLE QUOTATION MARK}": "Replace the curly quotes with straight ones.",
}


def parse_formula(source: LocatedStr, kind: FormulaKind = "formula") -> Expr:
    """The syntax tree of `source`, or an ErrorExpr if it cannot be parsed."""
    if kind == "formula" and source.upper() in _RESERVED - {"TRUE", "FALSE", "NULL"}:  # a lone OR is a column
        return Identifier(name=str(source), location=source.location)
    if kind == "formula" and _NAME.fullmatch(source) and source.upper() not in _RESERVED:  # fast path
        qualifier, name = split_name(str(source))
        return Identifier(name=name, qualifier=qualifier, location=source.locate_substring(0, len(source)))
    try:
        return _Parser(source, kind).parse_expression()
    except Error as error:
        return ErrorExpr(location=source.location, diagnostics=tuple(error.errors))


def tokenize_formula(source: str) -> list[Token]:
    """The tokens of any text, and then one of the kind `end`."""
    return [*map(_make_token, _TOKEN.finditer(source.rstrip())), Token("end", "", len(source.rstrip()))]


def _make_token(match: re.Match[str]) -> Token:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "name" and text.isascii() and text.upper() in _RESERVED:
        return Token("symbol", text.upper(), match.start(kind))
    return Token(kind, text, match.start(kind))


def split_name(text: str) -> tuple[str, str]:
    """The qualifier, if any, and the name. The name may contain dots, as column names from R do."""
    head, dot, tail = text.partition(".")
    return (head, tail) if dot else ("", head)


def make_unknown_function_error(
    name: str, kind: FormulaKind, location: SourceLocation, other_names: Iterable[str] = ()
) -> Diagnostic:
    """The error for a call of `name`. Its hint may suggest one of `other_names`."""
    function = name.upper()
    synonym = {"AVG": "MEAN", "LOG": "LN", "SD": "STDDEV"}.get(function, function)
    hint = suggest_similar_name(synonym.lower(), [*list_functions(kind), *other_names])
    if function in ("MIN", "MAX"):
        hint = "Use LEAST or GREATEST across columns, or the aggregate operation across records."
    elif function in op.REDUCERS:
        hint = f'To reduce records, write aggregate: "{function}(...)".'
    message = f"{function} is not a function that this {kind} can call"
    return Diagnostic(Condition.PROHIBITED_FUNCTION, message, location, hint)


def list_functions(kind: FormulaKind) -> list[str]:
    return [*op.FUNCTIONS, *{"aggregate": op.REDUCERS, "predicate": ["STR_CONTAINS"]}.get(kind, [])]


def _is_boolean(node: Expr) -> bool:
    return isinstance(node, op.BooleanExpr) or (isinstance(node, Constant) and isinstance(node.value, bool))


class _Parser:
    def __init__(self, source: LocatedStr, kind: FormulaKind) -> None:
        if len(source) > MAX_LENGTH:
            message = f"the formula has {len(source):,} characters, but the limit is {MAX_LENGTH:,}"
            raise Error(Diagnostic(Condition.INVALID_SIZE, message, source.location))
        self.source, self.kind = source, kind
        self.tokens = tokenize_formula(source)
        self.token_index = self.nesting_depth = self.operator_count = 0
        self.next_token = self.tokens[0]

    def parse_expression(self) -> Expr:
        node = self.parse_or()
        if self.next_token.kind != "end":
            self.raise_unexpected_token()
        return self.require_predicate(node) if self.kind == "predicate" else self.require_value(node)

    def parse_or(self) -> Expr:
        self.nesting_depth += 1
        if self.nesting_depth > MAX_NESTING:
            message = f"the formula exceeds the limit of {MAX_NESTING} levels of nesting"
            self.raise_syntax_error(message, condition=Condition.INVALID_SIZE)
        start, alternatives = self.next_token, [self.parse_and()]
        while self.accept_symbol("OR"):
            alternatives.append(self.parse_and())
        self.nesting_depth -= 1
        return self.make_logic_node("OR", alternatives, start)

    def parse_and(self) -> Expr:
        start, operands = self.next_token, [self.parse_not()]
        while self.accept_symbol("AND"):
            operands.append(self.parse_not())
        return self.make_logic_node("AND", operands, start)

    def make_logic_node(self, operator: str, operands: list[Expr], start: Token) -> Expr:
        if len(operands) == 1:
            return operands[0]
        return op.LogicalExpr(
            operator=operator, operands=[*map(self.require_predicate, operands)], location=self.locate_from(start)
        )

    def parse_not(self) -> Expr:
        start, not_count = self.next_token, 0
        while self.accept_symbol("NOT"):
            not_count += 1
        outer_count, self.operator_count = self.operator_count, 0
        node = self.parse_comparison()
        self.operator_count = 0 if _is_boolean(node) else outer_count + self.operator_count
        node = self.require_predicate(node) if not_count else node
        return op.Not(operand=node, location=self.locate_from(start)) if not_count % 2 else node

    def parse_comparison(self) -> Expr:
        start, left = self.next_token, self.parse_sum()
        if operator := self.accept_symbol(*_COMPARISONS):
            right = self.require_value(self.parse_sum())
            return op.Comparison(
                operator=_COMPARISONS[operator],
                left=self.require_value(left),
                right=right,
                location=self.locate_from(start),
            )
        node: Expr
        if self.accept_symbol("IS"):
            negated = self.accept_symbol("NOT")
            self.expect_symbol("NULL")
            node = op.IsMissing(operand=self.require_value(left), location=self.locate_from(start))
        elif (negated := self.accept_symbol("NOT")) or self.next_token.text in ("IN", "BETWEEN", "LIKE"):
            node = self.parse_membership(self.require_value(left), start)
        else:
            return left
        return op.Not(operand=node, location=node.location) if negated else node

    def parse_membership(self, left: Expr, start: Token) -> Expr:
        if self.accept_symbol("IN"):
            if not (items := self.parse_arguments()):
                self.raise_syntax_error("IN requires at least one value", self.locate_from(start))
            return op.In(operand=left, items=items, location=self.locate_from(start))
        if self.accept_symbol("BETWEEN"):
            lower = self.require_value(self.parse_sum())
            self.expect_symbol("AND")
            return op.Between(
                operand=left, lower=lower, upper=self.require_value(self.parse_sum()), location=self.locate_from(start)
            )
        self.expect_symbol("LIKE")
        pattern, escape = self.require_value(self.parse_sum()), ""
        if self.next_token.kind == "name" and self.next_token.text.upper() == "ESCAPE":
            self.consume_token()
            if self.next_token.kind != "text" or len(escape := unquote_text(self.consume_token().text)) != 1:
                self.raise_syntax_error("ESCAPE takes one character in quotes", self.locate_from(start))
        return op.Like(operand=left, pattern=pattern, escape=escape, location=self.locate_from(start))

    def parse_sum(self) -> Expr:
        start, node = self.next_token, self.parse_product()
        while operator := self.accept_symbol("+", "-"):
            node = self.make_arithmetic_node(operator, node, self.parse_product(), start)
            if self.next_token.kind == "name" and (unit := _INTERVAL_UNIT.fullmatch(self.next_token.text.lower())):
                self.consume_token()
                node = op.IntervalArithmetic(
                    operator=operator,
                    source=node.left,
                    amount=node.right,
                    unit=unit[1],
                    location=self.locate_from(start),
                )
        return node

    def parse_product(self) -> Expr:
        start, node = self.next_token, self.parse_factor()
        while operator := self.accept_symbol("*", "/"):
            node = self.make_arithmetic_node(operator, node, self.parse_factor(), start)
        return node

    def make_arithmetic_node(self, operator: str, left: Expr, right: Expr, start: Token) -> op.Arithmetic:
        self.operator_count += 1
        if self.operator_count > MAX_OPERATORS:
            message = f"the formula exceeds the limit of {MAX_OPERATORS} arithmetic operators"
            self.raise_syntax_error(message, hint=_SPLIT_HINT, condition=Condition.INVALID_SIZE)
        return op.Arithmetic(
            operator=operator,
            left=self.require_value(left),
            right=self.require_value(right),
            location=self.locate_from(start),
        )

    def parse_factor(self) -> Expr:
        start = self.next_token
        if not (sign := self.accept_symbol("+", "-")):
            return self.parse_primary()
        if self.next_token.kind == "number":  # the sign is part of the number, so that -2**63 does not overflow
            return self.make_number_literal(sign + self.consume_token().text, start)
        return op.UnaryArithmetic(
            operator=sign, operand=self.require_value(self.parse_primary()), location=self.locate_from(start)
        )

    def parse_primary(self) -> Expr:
        token = self.next_token
        if self.accept_symbol("("):
            node = self.parse_or()
            self.expect_symbol(")")
            return node
        if keyword := self.accept_symbol("TRUE", "FALSE", "NULL"):
            return Constant(value={"TRUE": True, "FALSE": False}.get(keyword), location=self.locate_from(token))
        if token.kind in ("symbol", "end"):
            self.raise_unexpected_token()
        self.consume_token()
        if token.kind == "date":
            hint = f"Write DATE '{token.text}' for a date, or put spaces around each minus sign."
            self.raise_syntax_error(
                f"{token.text} looks like a date but would be a subtraction", self.locate_from(token), hint
            )
        if token.kind == "number":
            return self.make_number_literal(token.text, token)
        if token.kind == "text":
            return Constant(value=unquote_text(token.text), location=self.locate_from(token))
        if token.text.upper() in _TEMPORAL_TYPES and self.next_token.kind == "text":
            text = unquote_text(self.consume_token().text)
            if not (value := _TEMPORAL_TYPES[token.text.upper()].parse_text(text)):
                self.raise_syntax_error(
                    f"'{text}' is not a valid {token.text.lower()} in ISO 8601 form", self.locate_from(token)
                )
            precision = MINUTE_PRECISION if "T" in text and text.count(":") == 1 else None
            return Constant(value=value, precision=precision, location=self.locate_from(token))
        if self.next_token[:2] == ("symbol", "("):
            return self.parse_call(token)
        qualifier, name = split_name(token.text)
        context = self.tokens[max(self.token_index - 3, 0) : self.token_index + 1]
        if name == "*" and [other.text.upper() for other in context] != ["COUNT", "(", token.text.upper(), ")"]:
            self.raise_syntax_error(f"{token.text} is allowed only as the argument of COUNT", self.locate_from(token))
        return Identifier(name=name, qualifier=qualifier, location=self.locate_from(token))

    def make_number_literal(self, text: str, start: Token) -> Expr:
        if text.lstrip("+-").isdigit():
            digits = text.lstrip("+-").lstrip("0")[:30] or "0"  # a longer integer overflows as well
            return Constant(value=-int(digits) if text[0] == "-" else int(digits), location=self.locate_from(start))
        value = float(text) + 0.0  # -0 + 0 is 0
        return Constant(value=value if math.isfinite(value) else None, location=self.locate_from(start))

    def parse_call(self, token: Token) -> Expr:
        function = token.text.upper()
        next_texts = [each.text for each in self.tokens[self.token_index : self.token_index + 2]]
        if function == "COUNT" and next_texts == ["(", "*"]:
            hint = "Write COUNT(EX.*) to count the records of EX, or COUNT(1)."
            self.raise_syntax_error("COUNT(*) does not name the dataset to count", hint=hint)
        if function not in list_functions(self.kind):
            return self.parse_named_call(token)
        arguments, location = self.parse_arguments(), self.locate_from(token)
        default = op.Signature(2, 2, None) if function == "STR_CONTAINS" else op.Signature(1, 1, None)
        min_count, max_count, _ = op.FUNCTIONS.get(function, default)
        if not min_count <= len(arguments) <= (max_count or len(arguments)):
            expected_count = min_count if min_count == max_count else f"{min_count} or {max_count or 'more'}"
            condition = Condition.INVALID_EXPRESSION if function in op.REDUCERS else Condition.PROHIBITED_FUNCTION
            self.raise_syntax_error(
                f"{function} takes {expected_count} argument(s), not {len(arguments)}", location, None, condition
            )
        if function == "STR_CONTAINS":
            if not (isinstance(pattern := arguments[1], Constant) and isinstance(pattern.value, str)):
                self.raise_syntax_error("str_contains takes its pattern as quoted text", pattern.location)
            return op.Contains(operand=arguments[0], pattern=pattern.value, location=location)
        if function in op.REDUCERS:
            return op.ReducerCall(function=function, argument=arguments[0], location=location)
        return (op.Call if max_count else op.SelectionCall)(function=function, arguments=arguments, location=location)

    def parse_named_call(self, token: Token) -> Expr:
        error_location = self.locate_from(token)
        reader = ArgumentReader(self.source, self.tokens, MAX_NESTING)
        arguments, self.token_index = reader.read_arguments(self.token_index)
        self.consume_token()
        if token.text.upper() in (*op.REDUCERS, "STR_CONTAINS") or self.next_token.text.upper() == "OVER":
            raise Error(make_unknown_function_error(token.text, self.kind, error_location))
        kind: FormulaKind = "aggregate" if self.kind == "aggregate" else "formula"
        return NamedCall(name=token.text.lower(), arguments=arguments, kind=kind, location=self.locate_from(token))

    def parse_arguments(self) -> list[Expr]:
        self.expect_symbol("(")
        arguments: list[Expr] = []
        while not self.accept_symbol(")"):
            if arguments:
                self.expect_symbol(",")
            arguments.append(self.require_value(self.parse_or()))
        return arguments

    def require_value(self, node: Expr) -> Expr:
        if _is_boolean(node):
            message = "expected a value, but found a predicate"
            self.raise_syntax_error(message, node.location, "Use flag or case.", self.mismatch_condition)
        return node

    def require_predicate(self, node: Expr) -> Expr:
        if isinstance(node, NamedCall):
            return node.replace(kind="predicate")
        if not _is_boolean(node):
            message = "expected a predicate, but found a value"
            self.raise_syntax_error(message, node.location, "Compare it, as in X = 'Y'.", self.mismatch_condition)
        return node

    @property
    def mismatch_condition(self) -> Condition:
        return Condition.INVALID_EXPRESSION if self.kind == "predicate" else Condition.PROHIBITED_CONSTRUCT

    def consume_token(self) -> Token:
        self.token_index += 1
        token, self.next_token = self.next_token, self.tokens[self.token_index]
        return token

    def accept_symbol(self, *symbols: str) -> str | None:
        return (
            self.consume_token().text if self.next_token.kind == "symbol" and self.next_token.text in symbols else None
        )

    def expect_symbol(self, symbol: str) -> None:
        if not self.accept_symbol(symbol):
            self.raise_unexpected_token(f"; expected {symbol}")

    def locate_from(self, start: Token) -> SourceLocation:
        last = self.tokens[self.token_index - 1]
        return self.source.locate_substring(start.start, last.start + len(last.text) - start.start)

    def raise_unexpected_token(self, expectation: str = "") -> NoReturn:
        token = self.next_token
        if token.kind == "end":
            self.raise_syntax_error(f"the {self.kind} ends unexpectedly{expectation}", self.source.location)
        self.raise_syntax_error(
            f"unexpected {token.text}{expectation}",
            hint=_TOKEN_HINTS.get(token.text, _QUOTE_TEXT_HINT * (token.kind == "name")),
        )

    def raise_syntax_error(
        self,
        message: str,
        location: SourceLocation | None = None,
        hint: str | None = None,
        condition: Condition = Condition.INVALID_EXPRESSION,
    ) -> NoReturn:
        location = location or self.source.locate_substring(self.next_token.start, len(self.next_token.text))
        raise Error(Diagnostic(condition, message, location, hint or None))
