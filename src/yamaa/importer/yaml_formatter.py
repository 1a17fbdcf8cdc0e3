"""Format readable YAML: flow style for values that fit on one line, and block style otherwise."""

import json
import re
from enum import Enum
from functools import lru_cache
from textwrap import fill
from typing import Any

from yamaa.compiler.syntax.emit import dump_documents

_LINE_WIDTH = 79
_BLOCK_STYLE_FIELDS = ("output", "submission", "study", "metadata", "specs", "datasets")
_EMPTY_VALUES: tuple[object, ...] = (None, "", [], {})
_NO_BREAK_MARKER = "\0"
"""A placeholder for a space at which a line must not break."""
_PLAIN_SCALAR = re.compile(r"[A-Za-z][A-Za-z0-9_./()-]*( [A-Za-z0-9_./()-]+)*")
_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
"""The words that need no quotes by `_PLAIN_SCALAR`, but that some version of YAML does not read as text."""


class _RetainedValue(Enum):
    """An empty value that `remove_empty_fields` keeps."""

    LIST = "[]"
    STRING = '""'


EMPTY_LIST, EMPTY_STRING = _RetainedValue


def format_document(type: str, fields: dict[str, Any], comments: dict[str, str] | None = None) -> str:
    """Format a file, with a blank line before each multi-line field. `comments` are written above their fields."""
    text = f'yamaa: "1.0"\ntype: {type}\n'
    for name, value in remove_empty_fields(fields).items():
        field_text = (f"# {comments[name]}\n" if comments and name in comments else "") + format_block({name: value})
        text += "\n" * ("\n" in field_text) + field_text + "\n"
    return text


def remove_empty_fields(value: Any) -> Any:
    """Recursively remove the fields whose value is None or empty."""
    if isinstance(value, dict):
        return {
            name: element
            for name, element in zip(value, map(remove_empty_fields, value.values()), strict=True)
            if element not in _EMPTY_VALUES
        }
    return [*map(remove_empty_fields, value)] if isinstance(value, list) else value


def apply_shorthand(fields: dict[str, Any] | None, shorthand_field: str = "description") -> Any:
    """Return the value of `shorthand_field` if it is the only non-empty field, and otherwise the mapping."""
    fields = remove_empty_fields(fields) or {}
    return fields[shorthand_field] if fields.keys() == {shorthand_field} else fields


def count_nodes(value: Any) -> int:
    """Return the number of YAML nodes in `value`, including the keys of mappings."""
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(count_nodes, value.values()))
    return 1 + sum(map(count_nodes, value)) if isinstance(value, list) else 1


def format_block(fields: dict[str, Any], width: int = _LINE_WIDTH) -> str:
    return "\n".join(f"{_format_inline(name)}:{_format_value(name, value, width)}" for name, value in fields.items())


def _format_value(name: str, value: Any, width: int) -> str:
    """Format the text after the colon of the field `name`."""
    has_mappings = isinstance(value, list) and isinstance(value[0], dict)
    if not (has_mappings or name in _BLOCK_STYLE_FIELDS) and _fits_inline(value, width - len(name) - 2):
        return f" {_format_inline(value)}"
    if isinstance(value, dict):
        return "\n" + _indent_text(format_block(value, width - 2))
    if not isinstance(value, list):
        return f" {_format_block_scalar(value, width - 2) or _format_inline(value)}"
    if not (has_mappings or name in _BLOCK_STYLE_FIELDS):
        return "\n" + _indent_text(
            _wrap_text(f"[{', '.join(_format_inline(v).replace(' ', _NO_BREAK_MARKER) for v in value)}]", width - 2)
        )
    is_spaced = name in ("columns", "codelists", "displays")
    use_flow_style = not has_mappings or (not is_spaced and all(_fits_inline(element, width - 4) for element in value))
    members = (_format_inline(element) if use_flow_style else format_block(element, width - 4) for element in value)
    return "\n" + ("\n" * (1 + is_spaced)).join(_indent_text(f"- {_indent_text(element)[2:]}") for element in members)


def _fits_inline(value: Any, width: int) -> bool:
    return len(text := _format_inline(value)) <= width and "\\n" not in text


def _format_inline(value: Any) -> str:
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{_format_inline(name)}: {_format_inline(element)}' for name, element in value.items())}}}"
        )
    return f"[{', '.join(map(_format_inline, value))}]" if isinstance(value, list) else _format_scalar(value)


@lru_cache(maxsize=4096, typed=True)
def _format_scalar(value: object) -> str:
    if isinstance(value, _RetainedValue):
        return value.value
    # The first two tests spare most values the slow YAML emitter.
    is_plain_text = isinstance(value, str) and _PLAIN_SCALAR.fullmatch(value) and value.lower() not in _KEYWORDS
    if is_plain_text or type(value) is int or dump_documents([[value]]) == f"[{value}]\n":
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in quoted)


def _format_block_scalar(text: object, width: int) -> str | None:
    """Format `text` as a literal or folded block scalar, or return None if neither preserves it."""
    if not (isinstance(text, str) and text == text.strip() and text.replace("\n", "").isprintable()):
        return None
    lines = text.split("\n")
    if len(lines) > 1 and (max(map(len, lines)) <= width or "\n " in text):
        return "|-\n" + _indent_text(text)
    # A folded block breaks only at a single space, and needs one more newline wherever the text has any.
    text = re.sub(
        " {2,}| $", lambda spaces: _NO_BREAK_MARKER * len(spaces[0]), re.sub("\n+", "\\g<0>\n", text), flags=re.M
    )
    return ">-\n" + _indent_text("\n".join(_wrap_text(line, width) for line in text.split("\n")))


def _wrap_text(text: str, width: int) -> str:
    return fill(text, width, break_long_words=False, break_on_hyphens=False).replace(_NO_BREAK_MARKER, " ")


def _indent_text(text: str) -> str:
    return re.sub("(?m)^(?=.)", "  ", text)
