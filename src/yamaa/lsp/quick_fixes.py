"""Turns the hint of a diagnostic into an edit."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from yamaa.compiler.syntax.document import YamlNode
from yamaa.diagnostics import Diagnostic, SourceLocation, find_similar_name
from yamaa.diagnostics.formatting import Suggestion
from yamaa.lsp.buffers import Cursor, Edit, locate_span
from yamaa.lsp.snapshot import Snapshot

_WORD = re.compile(r"\w+(?:\.\w+)*")
_FILE_NAME = re.compile(r"""[^\s/\\"',\[\]{}]+""")
_QUOTE_AS_LITERAL = re.compile(r"Quote text as|Put text in (?:single )?quotes")
_QUOTE_AS_STRING = re.compile(r"[Pp]ut it in quotes")
_REPLACEMENT = re.compile(r'Write (".*")\.')
_MISSING_TYPE = re.compile(r"declare types: \{(.+?): (\w+)\} on the input (\w+)")


class QuickFix(NamedTuple):
    title: str
    edit: Edit


def iterate_quick_fixes(snapshot: Snapshot, diagnostic: Diagnostic) -> Iterator[QuickFix]:
    location, hint = diagnostic.location, diagnostic.hint
    if not location or not hint or location.rules:  # no file contains the text that a rule generated
        return
    text = snapshot.buffers.get_text(location)
    if isinstance(hint, Suggestion) and (misspelled := _find_misspelled_word(location, hint.name)):
        yield QuickFix(f"Change to {hint.name}", Edit(misspelled, hint.name))
    if _QUOTE_AS_LITERAL.search(hint) and _WORD.fullmatch(text):
        yield from _quote_literal(snapshot, location, text)
    if _QUOTE_AS_STRING.search(hint) and text:
        yield QuickFix(f"Put {text} in quotes", Edit(location, _quote_string(text)))
    if (match := _REPLACEMENT.fullmatch(hint)) and text:
        yield QuickFix(f"Change to {match[1]}", Edit(location, match[1]))
    if match := _MISSING_TYPE.search(hint):
        field, type_name, input_name = match.groups()
        if edit := _declare_type(snapshot, location, input_name, field, type_name):
            yield QuickFix(f"Declare {input_name}.{field} as {type_name}", edit)


def _find_misspelled_word(location: SourceLocation, suggestion: str) -> SourceLocation | None:
    """The range of a diagnostic may be wider than the name, as for a call or a path, or beside it on its line."""
    line, start = location.line_text, location.column - 1
    end = location.end_column - 1 if location.end_line == location.line else len(line)
    if _WORD.fullmatch(line, start, end) and suggestion.endswith(f".{line[start:end]}"):
        return location
    for pattern, span in ((_WORD, (start, end)), (_FILE_NAME, (start, end)), (_WORD, (0, len(line)))):
        offsets = {match[0]: match.start() for match in reversed([*pattern.finditer(line, *span)])}
        is_partial = pattern is _WORD and "-" in suggestion
        if not is_partial and (word := find_similar_name(suggestion, offsets)):
            return locate_span(location.file, location.line, offsets[word] + 1, len(word))
    return None


def _quote_literal(snapshot: Snapshot, location: SourceLocation, text: str) -> Iterator[QuickFix]:
    """Make `text` a text literal of its formula, within the quotes of the YAML scalar."""
    for site in snapshot.list_leaves(location.file, Cursor(*location[:3]))[:1]:
        scalar, edit = site.node.location, Edit(location, f"'{text}'")
        if scalar[1:3] == location[1:3]:  # a plain scalar cannot start with a quote
            edit = Edit(scalar, _quote_string(f"'{text}'{site.node.text.removeprefix(text)}"))
        elif scalar.line_text.startswith("'", scalar.column - 1):
            edit = Edit(location, f"''{text}''")
        yield QuickFix(f"Quote {text} as text", edit)


def _declare_type(
    snapshot: Snapshot, location: SourceLocation, input_name: str, field: str, type_name: str
) -> Edit | None:
    """Edit the last layer that declares the input, starting from the file of `location`."""
    catalog, entry = snapshot.catalog, f"{field}: {type_name}"
    entries = [location.file, *catalog.list_entries(location.file)]
    documents = (snapshot.read_document(layer) for each in entries for layer in catalog.list_layers(each))
    inputs = (each.fields["input"].fields for each in documents if each and "input" in each.fields)
    if not (declared := next((each[input_name] for each in inputs if input_name in each), None)):
        return None
    if isinstance(declared.value, str):
        path = declared.text if re.fullmatch(r"[\w./-]+", declared.text) else _quote_string(declared.text)
        return Edit(declared.location, f"{{path: {path}, types: {{{entry}}}}}")
    if not (types := declared.fields.get("types")):
        return _append_entry(snapshot, declared, f"types: {{{entry}}}")
    if field in types.fields:
        return Edit(types.fields[field].location, type_name)
    return _append_entry(snapshot, types, entry)


def _append_entry(snapshot: Snapshot, mapping: YamlNode, entry: str) -> Edit:
    start = mapping.location
    if not mapping.fields:
        return Edit(start, f"{{{entry}}}")
    if start.line_text.startswith("{", start.column - 1):
        last = [*mapping.fields.values()][-1].location
        return Edit(locate_span(start.file, last.end_line, last.end_column), f", {entry}")
    line_end = len(snapshot.buffers.get_line(start.file, start.end_line)) + 1
    line_break = "\r\n" if b"\r\n" in snapshot.buffers.read_bytes(start.file) else "\n"
    return Edit(locate_span(start.file, start.end_line, line_end), f"{line_break}{' ' * (start.column - 1)}{entry}")


def _quote_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
