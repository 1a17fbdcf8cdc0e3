"""Parses YAML 1.2 into a tree in which every node has a source location."""

import math
import re
from collections.abc import Iterator
from copy import replace
from functools import lru_cache
from os.path import normpath
from pathlib import Path
from typing import Any, NoReturn

import yaml
from msgspec import Struct

from yamaa.compiler.syntax.sources import SourceStore, decode_source
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation

MAX_DEPTH = 64
MAX_ITEMS = 250_000
"""The limit on nodes, counted with every alias expanded: nested aliases grow exponentially."""

Scalar = str | int | float | bool | None

_KEYWORD_SCALARS: dict[str, Scalar] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INT = re.compile(r"[-+]?[0-9]{1,400}|0o[0-7]{1,400}|0x[0-9a-fA-F]{1,400}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NON_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_FENCED_FILE = re.compile(r"\A(\s*)```[^`\n]*(\n.*\n)```\s*\Z", re.DOTALL)
"""A whole file between the fences of a Markdown code block."""
_INVISIBLE_CAUSES = [
    (
        r"(?:^[ -]*|(?:^[ -]*|[{,] *)[\w.]+:?)(\xa0)",
        "This line has a no-break space (U+00A0), as pasted text often does. Replace it with an ordinary space.",
    ),
    (r"^[ -]*(\t)", "This line is indented with a tab. Use spaces."),
    (r"^(```)", "This line is the fence of a Markdown code block. Keep only the YAML between the fences."),
]
"""A pattern and a hint for each character that is easily overlooked but changes the structure of a file."""


class LocatedStr(str):
    """A string with its source location."""

    __slots__ = ("_character_positions", "lines", "location", "numeric_value")
    location: SourceLocation
    lines: tuple[str, ...]
    """The lines of the file that it spans."""
    numeric_value: Scalar
    """The number that it denotes, if it was written without quotes."""
    _character_positions: list[tuple[int, int]]

    @classmethod
    def from_text(
        cls, text: str, location: SourceLocation, lines: tuple[str, ...] = (), numeric_value: Scalar = None
    ) -> LocatedStr:
        located = cls(text)
        located.location, located.lines, located.numeric_value = location, lines, numeric_value
        return located

    @property
    def resolved_path(self) -> Path:
        """This string as a path, relative to the directory of the file that contains it."""
        return Path(normpath(self.location.file.parent / self))

    def locate_substring(self, offset: int, length: int) -> SourceLocation:
        """The location of `self[offset : offset + length]`, allowing for quotes, escapes and folded lines."""
        file, line, column, _, _, line_text, path, rules = self.location
        if rules:  # the text is the result of a substitution, so no file contains it
            return self.location
        if len(self.lines) == 1 and (start := line_text.find(self, column - 1)) >= 0:
            column = start + offset + 1
            return SourceLocation(file, line, column, line, column + length, line_text, path)
        if not hasattr(self, "_character_positions"):
            self._character_positions = list(self._locate_characters())
        if offset >= len(positions := self._character_positions):
            return self.location
        line_offset, column = positions[offset]
        end_offset, last_column = positions[min(offset + max(length, 1), len(positions)) - 1]
        line_text = self.lines[line_offset]
        return SourceLocation(file, line + line_offset, column, line + end_offset, last_column + 1, line_text, path)

    def _locate_characters(self) -> Iterator[tuple[int, int]]:
        """The index in `lines` and the column of each character, up to the first that is not found there.

        White space may be a folded line break, so it takes the position of the character before it.
        """
        line_offset, column = 0, self.location.column - 1
        for character in self if self.lines else "":
            if not character.isspace():
                while (index := self.lines[line_offset].find(character, column)) < 0:
                    line_offset, column = line_offset + 1, 0
                    if line_offset == len(self.lines):
                        return
                column = index + 1
            yield line_offset, column


class YamlNode(Struct, eq=False):
    """A scalar, list or mapping. `text` is a scalar's text before it is resolved to a type."""

    value: Scalar | list[YamlNode] | dict[str, YamlNode]
    location: SourceLocation
    text: str = ""
    lines: tuple[str, ...] = ()
    kind: str | type = ""
    """The model class or the keyword that a mapping was expanded as. Layers merge only mappings of one kind."""

    @classmethod
    def from_plain(cls, value: Any, location: SourceLocation) -> YamlNode:
        """Convert dicts, lists and scalars to nodes, all at `location`."""
        if isinstance(value, YamlNode):
            return value
        if isinstance(value, dict):
            keys = (LocatedStr.from_text(key, location) for key in value)
            return cls({key: cls.from_plain(value[key], location) for key in keys}, location)
        if isinstance(value, list):
            return cls([cls.from_plain(child, location) for child in value], location)
        return cls(str(value) if isinstance(value, str) else value, location, str(value))

    @property
    def fields(self) -> dict[str, YamlNode]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def elements(self) -> list[YamlNode]:
        return self.value if isinstance(self.value, list) else []

    def to_located_str(self) -> LocatedStr:
        numeric_value = self.value if isinstance(self.value, (int, float)) else None
        return LocatedStr.from_text(self.text, self.location, self.lines, numeric_value)

    def with_value(self, value: list[YamlNode] | dict[str, YamlNode], kind: str | type = "") -> YamlNode:
        return YamlNode(value, self.location, self.text, self.lines, kind or self.kind)

    def to_plain(self) -> Any:
        if isinstance(self.value, dict):
            return {str(key): child.to_plain() for key, child in self.value.items()}
        return [child.to_plain() for child in self.value] if isinstance(self.value, list) else self.value


def get_key_location(key: str, value: YamlNode) -> SourceLocation:
    """The location of a mapping's `key`, with the path of its `value`."""
    return key.location.with_path(value.location.path) if isinstance(key, LocatedStr) else value.location


def add_cause_hint(diagnostic: Diagnostic) -> Diagnostic:
    """Replace the hint of `diagnostic` if its line has one of `_INVISIBLE_CAUSES`."""
    cause = _find_invisible_cause(diagnostic.location) if diagnostic.location else None
    return replace(diagnostic, hint=cause[1]) if cause else diagnostic


def _find_invisible_cause(location: SourceLocation) -> tuple[SourceLocation, str] | None:
    for pattern, hint in _INVISIBLE_CAUSES:
        if match := re.search(pattern, location.line_text):
            start, end = match.span(1)
            return location._replace(column=start + 1, end_line=location.line, end_column=end + 1), hint
    return None


def read_document(path: Path) -> YamlNode:
    """Parse the YAML file `path` from disk."""
    return DocumentStore().read(path)


class DocumentStore:
    """Reads and parses each file of `sources` once, so that one compilation sees one version of it."""

    def __init__(self, sources: SourceStore | None = None) -> None:
        self.sources = sources or SourceStore()
        self._documents: dict[Path, YamlNode] = {}
        self._contents: dict[Path, bytes] = {}
        self._has_failed_read = False

    def read(
        self,
        path: Path,
        location: SourceLocation | None = None,
        missing_condition: Condition = Condition.RESOURCE_PATH_MISSING,
    ) -> YamlNode:
        """The document at `path`. The other parameters are those of `SourceStore.read_bytes`."""
        if path not in self._documents:
            try:
                content = self.sources.read_bytes(path, location, missing_condition)
                self._documents[path] = parse_document(decode_source(content, path), path)
                self._contents[path] = content
            except Error:
                self._has_failed_read = True
                raise
        return self._documents[path]

    def get_content(self, path: Path) -> bytes | None:
        """The bytes that were parsed for `path`, or None if it has not been read."""
        return self._contents.get(path)

    def is_unchanged(self) -> bool:
        """Whether every read succeeded, and every file still has the content that was parsed."""
        return not (self._has_failed_read or self.list_changed_paths())

    def list_changed_paths(self) -> list[Path]:
        """The files that no longer have the content that was parsed."""

        def is_changed(path: Path) -> bool:
            try:
                return self.sources.read_bytes(path) != self._contents[path]
            except Error:
                return True

        return list(filter(is_changed, self._contents))


@lru_cache(maxsize=256)
def parse_document(text: str, path: Path) -> YamlNode:
    return _YamlReader(_FENCED_FILE.sub(r"\1\2", text), path).read_document()


def parse_plain_scalar(text: str) -> Scalar:
    """Resolve an unquoted scalar by the YAML 1.2 core schema. A float that is not finite is None."""
    if text in _KEYWORD_SCALARS:
        return _KEYWORD_SCALARS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _INT.fullmatch(text):
        return int(text, 0 if text[:2] in ("0o", "0x") else 10)
    if _FLOAT.fullmatch(text):
        return number + 0.0 if math.isfinite(number := float(text)) else None  # -0 + 0 is 0
    return None if _NON_FINITE.fullmatch(text) else text


class _YamlReader:
    """Builds nodes from parser events, because PyYAML's own loader reads YAML 1.1, where `NO` is false."""

    # YAML 1.1 treats these three characters as line breaks and 1.2 does not,
    # so private-use code points replace them while the parser runs.
    _LINE_BREAKS, _PLACEHOLDERS = "\x85\u2028\u2029", "\U0010fffb\U0010fffc\U0010fffd"

    def __init__(self, text: str, path: Path) -> None:
        self.path, self.lines = path, tuple(text.split("\n"))
        self.has_placeholders = not text.isascii() and any(character in text for character in self._LINE_BREAKS)
        if self.has_placeholders:
            text = text.translate(str.maketrans(self._LINE_BREAKS, self._PLACEHOLDERS))
        self.events: Iterator[Any] = iter(yaml.CSafeLoader(text).get_event, None)
        self.anchors: dict[str, tuple[YamlNode, int, int]] = {}
        """Each anchor's node, with the node count and the height of its subtree."""
        self.node_count = self.max_depth = 0
        self.last_token = SourceLocation(path)
        """The last scalar, alias or closing bracket. A collection ends where its last token does."""

    def read_document(self) -> YamlNode:
        try:
            next(self.events)
            if isinstance(next(self.events), yaml.StreamEndEvent):
                raise Error(Diagnostic(Condition.INVALID_FIELD_TYPE, "the file is empty", SourceLocation(self.path)))
            node = self.read_node(next(self.events), 0)
            next(self.events)
            if not isinstance(event := next(self.events), yaml.StreamEndEvent):
                location = self.make_location(event.start_mark, event.end_mark)
                self.raise_syntax_error("a second YAML document starts here", location, "Put it in its own file.")
        except yaml.MarkedYAMLError as error:
            location, hint = self.diagnose_syntax_error(self.make_location(error.problem_mark, error.problem_mark))
            self.raise_syntax_error(f"this is not valid YAML: {error.problem}", location, hint)
        except yaml.reader.ReaderError as error:
            self.raise_syntax_error(f"this is not valid YAML: {error.reason}", SourceLocation(self.path))
        return node

    def diagnose_syntax_error(self, location: SourceLocation) -> tuple[SourceLocation, str]:
        """The cause's location and a hint. The parser may report an error only at the next line that has content."""
        earlier_lines = [
            SourceLocation(self.path, number, line_text=text)
            for number, text in enumerate(self.lines[: location.line - 1], 1)
            if text.strip(" ")[:1] not in ("", "#")
        ]
        hint = "Check the indentation, and put quotes around text that contains ': ' or ' #', or starts with a symbol."
        return next(filter(None, map(_find_invisible_cause, [location, *earlier_lines[-1:]])), (location, hint))

    def read_node(self, event: Any, depth: int) -> YamlNode:
        location, event_class = self.make_location(event.start_mark, event.end_mark), type(event)
        if event_class is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                message = f"the alias *{event.anchor} has no earlier anchor"
                self.raise_syntax_error(message, location, "Quote text that starts with '*'.")
            node, node_count, height = self.anchors[event.anchor]
            self.check_size_limits(node_count, depth + height, location)
            self.last_token = location
            return node
        count_before, max_depth_before = self.node_count, self.max_depth
        if event.anchor:
            self.max_depth = 0
        self.check_size_limits(1, depth, location)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            message = f"the YAML tag {event.tag} is not supported"
            self.raise_syntax_error(message, location, "Quote text that starts with '!'.")
        if event_class is yaml.ScalarEvent:
            node = self.read_scalar(event, location)
        else:
            children = (
                self.read_list(depth + 1) if event_class is yaml.SequenceStartEvent else self.read_mapping(depth + 1)
            )
            node = YamlNode(children, _extend_location(location, self.last_token))
        if event.anchor:
            self.anchors[event.anchor] = node, self.node_count - count_before, self.max_depth - depth
            self.max_depth = max(self.max_depth, max_depth_before)
        return node

    def read_scalar(self, event: Any, location: SourceLocation) -> YamlNode:
        text, lines = event.value, self.lines[location.line - 1 : location.end_line]
        if self.has_placeholders:
            text = text.translate(str.maketrans(self._PLACEHOLDERS, self._LINE_BREAKS))
        if event.style in ("|", ">"):  # the parser's range includes the trailing line breaks
            written = "\n".join([*lines[:-1], lines[-1][: location.end_column - 1]]).rstrip().split("\n")
            location = location._replace(end_line=location.line + len(written) - 1, end_column=len(written[-1]) + 1)
        self.last_token = location
        return YamlNode(text if event.style or event.tag else parse_plain_scalar(text), location, text, lines)

    def read_list(self, depth: int) -> list[YamlNode]:
        return [self.read_node(event, depth) for event in self.iterate_until(yaml.SequenceEndEvent)]

    def read_mapping(self, depth: int) -> dict[str, YamlNode]:
        fields: dict[str, YamlNode] = {}
        for event in self.iterate_until(yaml.MappingEndEvent):
            key, value = self.read_node(event, depth), self.read_node(next(self.events), depth)
            has_no_value = value.value is None and not value.text
            if has_no_value and fields and self.rejoin_split_scalar(next(reversed(fields.values())), key):
                continue
            if isinstance(key.value, (list, dict)):
                self.raise_syntax_error("a key must be text", key.location, "Quote text that starts with '{'.")
            if key.text in fields:
                self.raise_syntax_error(f"the key {key.text} is written twice", key.location, "Remove one of them.")
            fields[key.to_located_str()] = value
        return _apply_merge_key(fields) if "<<" in fields else fields

    @staticmethod
    def rejoin_split_scalar(head: YamlNode, tail: YamlNode) -> bool:
        """Append `tail` to `head` if YAML split them at a comma inside parentheses: `{label: Weight (kg, dry)}`."""
        if head.location.line != tail.location.end_line or head.text.count("(") <= head.text.count(")"):
            return False
        text = head.location.line_text[head.location.column - 1 : tail.location.end_column - 1]
        if is_split := text.startswith(head.text) and text.endswith(tail.text):
            head.value = head.text = text
            head.location = _extend_location(head.location, tail.location)
        return is_split

    def iterate_until(self, end_class: Any) -> Iterator[Any]:
        while type(event := next(self.events)) is not end_class:
            yield event
        if event.end_mark.index > event.start_mark.index:  # a bracket; the end of a block has no width
            self.last_token = self.make_location(event.start_mark, event.end_mark)

    def check_size_limits(self, added_count: int, depth: int, location: SourceLocation) -> None:
        self.node_count += added_count
        if depth > self.max_depth:
            self.max_depth = depth
        if self.node_count > MAX_ITEMS or depth > MAX_DEPTH:
            limit = f"{MAX_DEPTH} levels of nesting" if depth > MAX_DEPTH else f"{MAX_ITEMS:,} nodes, aliases expanded"
            raise Error(Diagnostic(Condition.INVALID_SIZE, f"the YAML file exceeds the limit of {limit}", location))

    def make_location(self, start: Any, end: Any) -> SourceLocation:
        line = start.line
        line_text = self.lines[line] if line < len(self.lines) else ""
        fields = self.path, line + 1, start.column + 1, end.line + 1, end.column + 1, line_text, "", ()
        return tuple.__new__(SourceLocation, fields)  # This runs for every node, and the constructor is slower.

    def raise_syntax_error(self, message: str, location: SourceLocation, hint: str | None = None) -> NoReturn:
        raise Error(Diagnostic(Condition.INVALID_YAML, message, location, hint)) from None


def _apply_merge_key(fields: dict[str, YamlNode]) -> dict[str, YamlNode]:
    """Replace the key `<<` by the entries of its mappings. A mapping's own keys win, and then the earlier mapping."""
    sources = fields["<<"].elements or [fields["<<"]]
    if not all(isinstance(source.value, dict) for source in sources):
        return fields
    merged: dict[str, YamlNode] = {}
    for key, value in fields.items():
        for entries in [source.fields for source in sources] if key == "<<" else [{key: value}]:
            for name, entry in entries.items():
                if name not in merged and (key != "<<" or name not in fields):
                    merged[name] = entry
    return merged


def _extend_location(first: SourceLocation, last: SourceLocation) -> SourceLocation:
    return SourceLocation(first.file, first.line, first.column, last.end_line, last.end_column, first.line_text)
