"""Calls of operations and rules in a formula. Their arguments become the YAML that the long form would contain."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from yamaa.compiler.syntax.document import LocatedStr, YamlNode, parse_plain_scalar
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation

FormulaKind = Literal["formula", "predicate", "aggregate"]

PARAMETER_NAME = re.compile(r"[a-z][a-z0-9_]*")
TEXT_LITERAL = re.compile(r"'(?:[^']|'')*+'")
_NULL_ORDERINGS = {("NULLS", "FIRST"), ("NULLS", "LAST")}
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Argument(NamedTuple):
    name: LocatedStr | None
    """None for a positional argument."""
    value: YamlNode


class NamedCall(Expr):
    """`name(arguments)`. The loader replaces it by the operation or the rule of that name."""

    name: str
    arguments: list[Argument]
    kind: FormulaKind
    """What the surrounding formula expects it to be."""


def unquote_text(text: str) -> str:
    """Return the value of `text` if it is a text literal, or else `text`."""
    return text[1:-1].replace("''", "'") if TEXT_LITERAL.fullmatch(text) else text


class ArgumentReader:
    """Splits bracketed tokens of `source` into arguments, without parsing the formulas among them."""

    def __init__(self, source: LocatedStr, tokens: Sequence[Token], max_nesting: int) -> None:
        self.source, self.tokens, self.max_nesting = source, tokens, max_nesting

    def read_arguments(self, start: int) -> tuple[list[Argument], int]:
        """Return the arguments after the parenthesis at index `start`, and the index of the closing one."""
        items, end = self._split_items(start)
        arguments = []
        for item in items:
            first, second = self.tokens[item.start : item.start + 2]
            if PARAMETER_NAME.fullmatch(first.text) and second.text == "=":
                arguments.append(Argument(self._read_key(item.start), self._read_value(item[2:])))
            else:
                arguments.append(Argument(None, self._read_value(item)))
        return arguments, end

    def _split_items(self, start: int) -> tuple[list[range], int]:
        """Return the comma-separated items after the bracket at `start`, and the index of the closing bracket."""
        expected: list[str] = []
        items, item_start = list[range](), start + 1
        for index in range(start, len(self.tokens)):
            text = self.tokens[index].text
            if text in _CLOSING_BRACKETS:
                expected.append(_CLOSING_BRACKETS[text])
                if len(expected) > self.max_nesting:
                    raise self._make_error("the brackets are nested too deeply", index, Condition.INVALID_SIZE)
            elif text in _CLOSING_BRACKETS.values() and text != (closing := expected.pop()):
                raise self._make_error(f"unexpected {text}; expected {closing}", index)
            if not expected:
                return [*items, range(item_start, index)] if index > start + 1 else [], index
            if text == "," and len(expected) == 1:
                items.append(range(item_start, index))
                item_start = index + 1
        raise self._make_error(f"this {self.tokens[start].text} is never closed", start)

    def _read_value(self, item: range) -> YamlNode:
        if not item:
            raise self._make_error(f"expected a value before {self.tokens[item.stop].text}", item.stop)
        first, last = self.tokens[item[0]], self.tokens[item[-1]]
        text = self.source[first.start : last.start + len(last.text)]
        location = self.source.locate_substring(first.start, len(text))
        if first.text in ("[", "{"):
            items, end = self._split_items(item.start)
            if end != item[-1]:
                raise self._make_error(f"unexpected {self.tokens[end + 1].text}", end + 1)
            is_list = first.text == "["
            return YamlNode([*map(self._read_value, items)] if is_list else self._read_entries(items), location)
        if len(item) > 1 and last.text.upper() in ("ASC", "DESC") and self._ends_operand(item[-2]):
            term = {"variable": self._read_value(item[:-1]), "direction": last.text.lower()}
            return YamlNode.from_plain(term, location)
        if len(item) > 2 and (self.tokens[item[-2]].text.upper(), last.text.upper()) in _NULL_ORDERINGS:
            ordered = self._read_value(item[:-2])
            return YamlNode.from_plain(
                (ordered.fields or {"variable": ordered}) | {"nulls": last.text.lower()}, location
            )
        lines = self.source.lines[location.line - self.source.location.line :][: location.end_line - location.line + 1]
        return YamlNode(parse_plain_scalar(text), location, text, lines)

    def _ends_operand(self, index: int) -> bool:
        return self.tokens[index].kind == "name" or self.tokens[index].text == ")"

    def _read_entries(self, items: list[range]) -> dict[str, YamlNode]:
        entries: dict[str, YamlNode] = {}
        for item in items:
            if len(item) < 2 or self.tokens[item[1]].text != ":":
                raise self._make_error("expected `key: value`, with quotes around a key of several words", item.start)
            if (key := self._read_key(item.start)) in entries:
                raise self._make_error(f"the key {key} is written twice", item.start)
            entries[key] = self._read_value(item[2:])
        return entries

    def _read_key(self, index: int) -> LocatedStr:
        token = self.tokens[index]
        number = parse_plain_scalar(token.text) if token.kind == "number" else None
        written = self.source[token.start : token.start + len(token.text)]  # a keyword's token is in upper case
        return LocatedStr.from_text(unquote_text(written), self._locate_token(index), numeric_value=number)

    def _locate_token(self, index: int) -> SourceLocation:
        return self.source.locate_substring(self.tokens[index].start, len(self.tokens[index].text))

    def _make_error(self, message: str, index: int, condition: Condition = Condition.INVALID_EXPRESSION) -> Error:
        return Error(Diagnostic(condition, message, self._locate_token(index)))
