"""The result of `lint()`."""

from collections.abc import Collection
from pathlib import Path

from yamaa.diagnostics import Diagnostic, format_count
from yamaa.table import Table
from yamaa.types import Type

_SCHEMA = {"file": Type.STR, "line": Type.INT, "column": Type.INT}
_SCHEMA |= dict.fromkeys(["finding", "spec_path", "message"], Type.STR)


class LintResult(Table):
    """The table of findings, which also has `status`, `findings` and `paths`."""

    def __init__(self, diagnostics: list[Diagnostic], paths: list[str], checked_paths: Collection[Path]) -> None:
        rows = [
            each.to_row() | {"finding": str(each.condition), "spec_path": each.location and each.location.path}
            for each in diagnostics
        ]
        self.findings = Table.from_rows([{name: row[name] for name in _SCHEMA} for row in rows], _SCHEMA)
        vars(self).update(vars(self.findings))
        self.diagnostics = diagnostics
        self.paths = paths
        """The files that `fix` rewrote."""
        self._checked_paths = set(checked_paths)

    @property
    def status(self) -> str:
        return "failed" if self.diagnostics else "succeeded"

    @property
    def summary(self) -> str:
        fixed = f"; fixed {format_count(len(self.paths), 'file')}" if self.paths else ""
        paths = {each.location.file for each in self.diagnostics if each.location}
        files = f"{len(paths)} of {format_count(len(paths | self._checked_paths), 'file')}"
        return f"{format_count(len(self.diagnostics), 'lint finding')} in {files}{fixed}"

    def format_finding_lines(self) -> list[str]:
        return [
            f"{f'{each.location}: ' if each.location else ''}{each.condition} {each.message_with_hint}"
            for each in self.diagnostics
        ]

    def __repr__(self) -> str:
        return "\n".join([*self.format_finding_lines(), self.summary])
