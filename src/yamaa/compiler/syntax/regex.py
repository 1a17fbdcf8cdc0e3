"""The language's regular expressions (ECMAScript, `u` flag), translated for the engine that Polars uses."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from yamaa.diagnostics import Condition, Diagnostic, SourceLocation

MAX_NESTING = 40
MAX_SIZE = 40_000
"""The limit on character ranges, with each counted repetition expanded. A non-ASCII range counts as eight."""

Ranges = list[tuple[int, int]]

SPACES: Ranges = [(9, 13), (32, 32), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x2028, 0x2029)]
SPACES += [(0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xFEFF, 0xFEFF)]
_CLASSES: dict[str, Ranges] = {"d": [(48, 57)], "w": [(48, 57), (65, 90), (95, 95), (97, 122)], "s": SPACES}
_LINE_ENDS: Ranges = [(10, 10), (13, 13), (0x2028, 0x2029)]
_SURROGATES: Ranges = [(0xD800, 0xDFFF)]
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_SYNTAX = "^$\\.*+?()[]{}|/"
_QUANTIFIER = re.compile(r"(?:[*+?]|\{([0-9]{1,9})(,([0-9]{0,9}))?\})\??")
_GROUP = re.compile(r"\((?:\?:|\?<((?:[^\W\d]|\$)[\w$]*)>|(?!\?))")
_CODE = re.compile(
    r"u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"
    r"|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\}|c([A-Za-z])|0(?![0-9])"
)


BoundaryKinds = frozenset[str]
"""Kinds of position after a character, by its two neighbours: `w` is a word character, `W` any other, `$` the end."""

_ANYWHERE = frozenset(["ww", "wW", "w$", "Ww", "WW", "W$"])
_BOUNDARIES = frozenset(["wW", "w$", "Ww"])
_ANCHORS: dict[str, tuple[str, BoundaryKinds]] = {
    "^": (r"\A", frozenset()),
    "$": (r"\z", frozenset(["w$", "W$"])),
    r"\b": (r"(?-u:\b)", _BOUNDARIES),
    r"\B": (r"(?-u:\B)", _ANYWHERE - _BOUNDARIES),
}


class TranslatedPattern(NamedTuple):
    rust_pattern: str
    group_count: int
    empty_at: BoundaryKinds
    """The kinds of position at which it can match the empty string."""


@lru_cache(maxsize=512)
def translate_pattern(pattern: str) -> TranslatedPattern:
    """Translate `pattern` for Rust's regex crate. Raises ValueError if it is malformed or unsupported."""
    translator = _Translator(pattern)
    fragment = translator.parse_alternatives(0)
    if translator.offset < len(pattern):
        raise ValueError("a ) has no matching (")
    return TranslatedPattern(fragment.rust_pattern, translator.group_count, fragment.empty_at)


def validate_pattern(
    pattern: str, location: SourceLocation, condition: Condition = Condition.INVALID_REGEX
) -> Iterator[Diagnostic]:
    if not pattern and condition == Condition.INVALID_REGEX:
        yield Diagnostic(Condition.MINIMUM_LENGTH, "the pattern is empty", location)
    try:
        translate_pattern(pattern)
    except ValueError as error:
        yield Diagnostic(condition, f"the pattern is not valid: {error}", location)


def format_character_class(ranges: Ranges) -> str:
    """A class of exactly these code points. Every one is escaped, as Rust gives `&&` and `[` a meaning."""
    ranges = _complement_ranges(_complement_ranges(ranges) + _SURROGATES)
    members = (f"\\x{{{low:X}}}" + f"-\\x{{{high:X}}}" * (high > low) for low, high in ranges)
    return f"[{''.join(members)}]" if ranges else r"[^\x00-\x{10FFFF}]"


def _complement_ranges(ranges: Ranges) -> Ranges:
    complement, start = [], 0
    for low, high in [*sorted(ranges), (0x110000, 0x110000)]:
        if low > start:
            complement.append((start, low - 1))
        start = max(start, high + 1)
    return complement


class _Fragment(NamedTuple):
    rust_pattern: str
    empty_at: BoundaryKinds
    size: int = 1


class _Translator:
    def __init__(self, pattern: str) -> None:
        self.pattern, self.offset, self.group_count = pattern, 0, 0
        self.names: set[str] = set()

    def accept_text(self, text: str) -> bool:
        is_next = self.pattern.startswith(text, self.offset)
        self.offset += len(text) * is_next
        return is_next

    def accept_pattern(self, token_pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := token_pattern.match(self.pattern, self.offset):
            self.offset = match.end()
        return match

    def read_character(self) -> str:
        if self.offset == len(self.pattern):
            raise ValueError("it ends unexpectedly")
        self.offset += 1
        return self.pattern[self.offset - 1]

    def parse_alternatives(self, depth: int) -> _Fragment:
        alternatives: list[list[_Fragment]] = [[]]
        size = 0
        while self.offset < len(self.pattern) and self.pattern[self.offset] != ")":
            if self.accept_text("|"):
                alternatives.append([])
                size += 1
                continue
            alternatives[-1].append(self.parse_term(depth))
            if (size := size + alternatives[-1][-1].size) > MAX_SIZE:
                raise ValueError(f"with repetitions expanded, it exceeds the limit of {MAX_SIZE:,} character ranges")
        rust_pattern = "|".join(
            "".join(fragment.rust_pattern for fragment in alternative) for alternative in alternatives
        )
        empty_at = (
            _ANYWHERE.intersection(*(fragment.empty_at for fragment in alternative)) for alternative in alternatives
        )
        return _Fragment(rust_pattern, frozenset().union(*empty_at), max(size, 1))

    def parse_term(self, depth: int) -> _Fragment:
        for anchor, translation in _ANCHORS.items():
            if self.accept_text(anchor):
                return _Fragment(*translation)
        atom = self.parse_atom(depth)
        if not (quantifier := self.accept_pattern(_QUANTIFIER)):
            return atom
        min_count = int(quantifier[1] or quantifier[0][0] == "+")
        if quantifier[3] and int(quantifier[3]) < min_count:
            raise ValueError(f"the counts in {quantifier[0]} are reversed")
        size = atom.size * max(min_count, int(quantifier[3] or 1))
        return _Fragment(f"(?:{atom.rust_pattern}){quantifier[0]}", atom.empty_at if min_count else _ANYWHERE, size)

    def parse_atom(self, depth: int) -> _Fragment:
        if opening := self.accept_pattern(_GROUP):
            return self.parse_group(opening, depth + 1)
        char = self.read_character()
        if char == "(":
            raise ValueError("look-around, flags and (?P<name> groups are not supported")
        if char in "*+?{}]":
            raise ValueError(f"{char} has nothing to apply to; write \\{char} for the character")
        if char == "[":
            ranges = self.parse_character_class()
        elif char == ".":
            ranges = _complement_ranges(_LINE_ENDS)
        else:
            ranges = self.parse_escape(in_class=False) if char == "\\" else [(ord(char), ord(char))]
        return _Fragment(
            format_character_class(ranges), frozenset(), max(1, sum(1 if high < 128 else 8 for _, high in ranges))
        )

    def parse_group(self, opening: re.Match[str], depth: int) -> _Fragment:
        if depth > MAX_NESTING:
            raise ValueError(f"its groups exceed the limit of {MAX_NESTING} levels of nesting")
        if opening[1] in self.names:
            raise ValueError(f"two groups are called {opening[1]}")
        self.names |= {opening[1]} - {None}
        capturing = opening[0] != "(?:"
        self.group_count += capturing
        inner = self.parse_alternatives(depth)
        if not self.accept_text(")"):
            raise ValueError("a group is not closed")
        return inner._replace(rust_pattern=f"({'' if capturing else '?:'}{inner.rust_pattern})", size=inner.size + 2)

    def parse_character_class(self) -> Ranges:
        negated, ranges = self.accept_text("^"), []
        while not self.accept_text("]"):
            low = self.parse_class_member()
            if self.pattern.startswith("-]", self.offset) or not self.accept_text("-"):
                ranges += low
                continue
            high = self.parse_class_member()
            if not all(len(end) == 1 and end[0][0] == end[0][1] for end in (low, high)) or low > high:
                raise ValueError("a range needs a single character at each end, the lower one first")
            ranges.append((low[0][0], high[0][0]))
        complement = _complement_ranges(ranges)
        return complement if negated else _complement_ranges(complement)  # Merged, [\s\S] is one range.

    def parse_class_member(self) -> Ranges:
        char = self.read_character()
        return self.parse_escape(in_class=True) if char == "\\" else [(ord(char), ord(char))]

    def parse_escape(self, *, in_class: bool) -> Ranges:
        if code := self.accept_pattern(_CODE):
            if code[1]:
                code_point = 0x10000 + ((int(code[1], 16) & 0x3FF) << 10) + (int(code[2], 16) & 0x3FF)
            else:
                code_point = ord(code[6]) % 32 if code[6] else int(code[3] or code[4] or code[5] or "0", 16)
            if code_point > 0x10FFFF:
                raise ValueError(f"\\{code[0]} is not a character")
            return [(code_point, code_point)]
        char = self.read_character()
        if char in "dwsDWS":
            return _CLASSES[char] if char.islower() else _complement_ranges(_CLASSES[char.lower()])
        if char in _CONTROLS or char in _SYNTAX or (in_class and char in "-b"):
            code_point = 8 if char == "b" else _CONTROLS.get(char, ord(char))
            return [(code_point, code_point)]
        raise ValueError(f"\\{char} is not supported")
