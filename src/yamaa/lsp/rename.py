"""Renames a column in every file that names it. The result is compiled before it is offered."""

import re
from collections import Counter
from pathlib import Path

from yamaa.compiler.plan.printer import format_plan
from yamaa.compiler.syntax.document import LocatedStr, parse_plain_scalar
from yamaa.compiler.syntax.formula import parse_formula
from yamaa.compiler.syntax.node import Constant, Identifier
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.lsp.buffers import Cursor, Edit
from yamaa.lsp.navigation import find_column, find_linked_occurrences, list_connected_entries
from yamaa.lsp.snapshot import Snapshot
from yamaa.lsp.symbols import Kind


class RenameError(Exception):
    """The rename would break a specification or change its values."""


def rename_column(snapshot: Snapshot, cursor: Cursor, new_name: str) -> list[Edit]:
    """Return edits that each replace only the name. Raises `RenameError`."""
    entries = list_connected_entries(snapshot, cursor.file)
    specs = [entry for entry in entries if snapshot.catalog.get_type(entry) == "spec"]
    for path in snapshot.catalog.list_connected([cursor.file]):
        load = snapshot.load_spec if path in specs else snapshot.read_document
        if snapshot.buffers.is_file(path) and not load(path):
            raise RenameError(f"{format_path(path)} cannot be loaded, so its references are unknown. Fix it first.")
    if not (column := find_column(snapshot, cursor)):
        raise RenameError("Only a column can be renamed.")
    old_name = column.symbol.name
    _validate_name(new_name, cursor)
    occurrences = find_linked_occurrences(snapshot, cursor)
    written = [each for each in occurrences if not each.location.rules]
    for symbol in {each.symbol for each in occurrences} - {each.symbol for each in written if each.is_declaration}:
        if symbol.kind is Kind.FIELD:
            raise RenameError(f"{old_name} is a join key, so it must keep the name of the field of {symbol.dataset}.")
        if any(each.symbol == symbol and each.location.rules for each in occurrences):
            raise RenameError(f"A rule generates the column {old_name}. Change the arguments of its call instead.")
    edits = list({each.location[:5]: Edit(each.location, new_name) for each in written}.values())
    for edit in edits:
        if snapshot.buffers.get_text(edit.location) != old_name:
            raise RenameError(f"{edit.location} spells {old_name} with an escape or a line break. Rewrite it first.")
    renamed = snapshot.apply_edits(edits)
    affected = {
        each for file in {edit.location.file for edit in edits} for each in snapshot.catalog.list_dependents(file)
    }
    for entry in sorted(affected):
        _validate_diagnostics(snapshot.check_entry(entry), renamed.check_entry(entry), new_name)
    is_captured = len(find_linked_occurrences(renamed, Cursor(*edits[0].location[:3]))) != len(occurrences)
    names = (old_name, new_name)
    if is_captured or any(
        _summarize_plan(snapshot, each, names) != _summarize_plan(renamed, each, names)
        for each in affected.intersection(specs)
    ):
        raise RenameError(f"Renaming {old_name} to {new_name} would change the meaning of a formula, a join or a rule.")
    return edits


def _validate_name(name: str, cursor: Cursor) -> None:
    """The name must read as itself in YAML and as an operand in a formula, where a keyword does not."""
    if name.isidentifier() and parse_plain_scalar(name) == name:
        formula = LocatedStr.from_text(f"({name})", SourceLocation(cursor.file))
        if isinstance(parse_formula(formula), Identifier):
            return
    raise RenameError(f"{name!r} is not a valid column name.")


def _validate_diagnostics(before: list[Diagnostic], after: list[Diagnostic], new_name: str) -> None:
    """Raise at any new diagnostic, except the lint finding that `new_name` is too long for a submission."""
    counts = Counter(each.condition for each in before)
    for diagnostic in after:
        counts[diagnostic.condition] -= 1
        if counts[diagnostic.condition] < 0 and diagnostic.condition is not Condition.NAME_TOO_LONG:
            raise RenameError(f"Renaming to {new_name} would cause: {diagnostic.headline}")


def _summarize_plan(snapshot: Snapshot, path: Path, names: tuple[str, str]) -> object:
    """Return what a rename between `names` must preserve: the constants, and the other words of the printed plan.

    A rule may use an argument as text, and some columns are matched with fields by their names alone.
    """
    try:
        plan = snapshot.create_runner(path).prepare()[0]
    except Error:
        return None
    words = re.findall(r"\w+", format_plan(plan)) if plan.is_executable else []
    constants = [node.value for node in plan.loaded.spec.walk() if isinstance(node, Constant)]
    return constants, Counter(names[0] if word in names else word for word in words)
