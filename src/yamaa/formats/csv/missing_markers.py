"""Recognize the unquoted `NA` that R writes for a missing value among quoted text."""

import re
from collections.abc import Iterable

from yamaa.formats.csv.grammar import RecordGrammar

_UNQUOTED_BY_R = re.compile(r"|NA|NaN|-?Inf|TRUE|FALSE|[-+.,0-9]+(?:[eE][-+]?[0-9]+)?|[-0-9]{10} [0-9:.]+|[0-9:]+")
"""Missing values, Booleans, numbers, dates and times."""


def find_quoted_fields(grammar: RecordGrammar, header: str, records: Iterable[str]) -> set[str]:
    """Return the names of the fields whose text is always quoted in `records`, even where the grammar allows none.

    If no field has unquoted text, quotes anywhere, also in `header`, count for every field.
    """
    cell_pattern = re.compile(rf"({grammar.field_pattern})(?:[{grammar.separator}]|\r?\n)")
    needlessly_quoted = re.compile(rf'"[^"{grammar.separator}\r\n]+"')
    quoted, unquoted = set[str](), set[str]()
    for record in records:
        for name, cell in zip(grammar.names, map(str.strip, cell_pattern.findall(record)), strict=False):
            if needlessly_quoted.fullmatch(cell):
                quoted.add(name)
            elif not cell.startswith('"') and not _UNQUOTED_BY_R.fullmatch(cell):
                unquoted.add(name)
    if not unquoted and (quoted or any(map(needlessly_quoted.fullmatch, cell_pattern.findall(header)))):
        return {*grammar.names}
    return quoted - unquoted
