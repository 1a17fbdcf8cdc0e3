"""Finds values that have a better spelling, each with the edit that writes it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from yamaa.compiler.model.spec import Specification
from yamaa.compiler.syntax.document import YamlNode
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation
from yamaa.qc.lint.portability import ADDED_SHORTHANDS

_EXPRESSION_FIELDS = ("value", "then", "otherwise", "sources", "case", "first_available", "greatest", "least")
_CONSTANT_FIELDS = ("unconvertible", "missing", "unmapped", "true_value", "false_value", "absent", "dict")
_RESULT_OPERATIONS = ("mapping", "flag", "source")


class Respelling(NamedTuple):
    finding: Diagnostic
    location: SourceLocation
    """The range to replace."""
    replacement: str | SourceLocation
    """The new text, or the range that holds it."""

    def apply_edit(self, text: str) -> str:
        """Return `text` with the edit, or unchanged if that would delete a comment or join lines of a value."""
        start, end = _get_offsets(text, self.location)
        new = self.replacement
        new_text = new if isinstance(new, str) else text[slice(*_get_offsets(text, new))]
        if "#" in text[start:end].replace(new_text, "", 1) or "\n" in new_text:
            return text
        return re.sub(r":\s+\Z", ": ", text[:start]) + new_text + text[end:]


def _get_offsets(text: str, location: SourceLocation) -> tuple[int, int]:
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    return starts[location.line - 1] + location.column - 1, starts[location.end_line - 1] + location.end_column - 1


def find_long_forms(node: YamlNode) -> Iterator[Respelling]:
    """Yield each mapping under the expanded `node` that holds nothing but what its shorthand fills."""
    if len(node.fields) == 1:
        ((key, child),) = node.fields.items()
        is_written_out = child.location[:3] != node.location[:3]
        is_empty_check = node.kind == key and child.value == {} and ".verifications[" in node.location.path
        is_shorthand_field = key == getattr(node.kind, "shorthand", None) and node.kind not in ADDED_SHORTHANDS
        if is_written_out and (is_empty_check or is_shorthand_field):
            message = f"{node.location.path} is a long form of {key if is_empty_check else f'its {key}'}"
            finding = Diagnostic(Condition.REDUNDANT_LONG_FORM, message, node.location, "Write that alone.")
            yield Respelling(finding.as_warning(), node.location, str(key) if is_empty_check else child.location)
    for child in [*node.fields.values(), *node.elements]:
        yield from find_long_forms(child)


def find_numbers_for_text(layer: YamlNode, spec: Specification) -> Iterator[Respelling]:
    """Yield each YAML number in `layer` that a `str` column takes as other text than is written, such as 012."""
    text_columns = {column.name for column in spec.columns if column.type == "str"}
    columns, templates = (layer.fields[name].elements if name in layer.fields else [] for name in ("columns", "rows"))
    derivations = [
        *((each.fields["name"].text, each.fields["derivation"]) for each in columns if "derivation" in each.fields),
        *(item for each in templates for item in each.fields.get("derivations", layer.with_value({})).fields.items()),
    ]
    for name, derivation in derivations:
        for node, is_expression in _iterate_results(derivation, is_expression=True) if name in text_columns else []:
            if type(node.value) in (int, float) and (text := f"{Decimal(str(node.value)).normalize():f}") != node.text:
                quoted = f"\"'{node.text}'\"" if is_expression else f'"{node.text}"'
                message = f"{node.text} is a number, so the text column {name} gets {text}"
                finding = Diagnostic(Condition.NUMBER_FOR_TEXT, message, node.location, f"Write {quoted}.")
                yield Respelling(finding.as_warning(), node.location, quoted)


def _iterate_results(node: YamlNode, *, is_expression: bool) -> Iterator[tuple[YamlNode, bool]]:
    """Yield the scalars that can become the value of the derivation `node`, and whether text there is a formula."""
    if not isinstance(node.value, list | dict):
        yield node, is_expression
    for element in node.elements:
        yield from _iterate_results(element, is_expression=is_expression)
    for key, child in node.fields.items():
        if key in _CONSTANT_FIELDS or not is_expression:
            yield from _iterate_results(child, is_expression=False)
        elif key in _EXPRESSION_FIELDS or (key in _RESULT_OPERATIONS and node.kind == key):
            yield from _iterate_results(child, is_expression=True)
