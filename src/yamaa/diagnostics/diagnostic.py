"""Errors and warnings, the exception that carries them, and their table."""

__lazy_modules__ = ["yamaa.diagnostics.catalog", "yamaa.table"]

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass, field
from typing import Literal

from yamaa.diagnostics.catalog import get_phases, get_rule_id
from yamaa.diagnostics.conditions import Condition, Severity
from yamaa.diagnostics.formatting import Suggestion, dump_compact_json, format_count
from yamaa.diagnostics.location import SourceLocation
from yamaa.table import Table
from yamaa.types import Type

Phase = Literal["validation", "ingest", "derivation", "verification", "output"]


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning. `condition` is stable, for programs; the other fields are for people."""

    condition: Condition
    message: str
    location: SourceLocation | None = None
    hint: str | None = None
    """How to fix it, as whole sentences."""
    phase: Phase = "validation"
    severity: Severity = "error"
    examples: tuple[str, ...] = ()
    """A line for each of the first few failing rows."""
    context: Mapping[str, object] = field(default_factory=dict, compare=False)
    cause: BaseException | None = field(default=None, compare=False)
    """The exception of the caller's own code, which becomes the `__cause__` of an `Error`."""

    @property
    def headline(self) -> str:
        prefix = f"{self.location}: " if self.location else ""
        return f"{prefix}{'warning: ' * (self.severity == 'warning')}{self.message} [{self.condition}]"

    @property
    def reported_phase(self) -> str:
        """`phase` is the stage of this engine. The language divides some of them, such as `derivation`."""
        phases = get_phases(self.condition)
        return self.phase if self.phase in phases else phases[0]

    @property
    def message_with_hint(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message

    def format_line(self) -> str:
        """This diagnostic on one line, in the layout of the reference engine."""
        prefix = f"{self.location}: " if self.location else ""
        names = ", ".join(filter(None, [self.condition, get_rule_id(self.condition)]))
        return f"{prefix}{' '.join(self.message_with_hint.splitlines())} [{names}]"

    def __str__(self) -> str:
        lines = [self.headline]
        if self.location and self.location.line_text:
            lines += self.location.format_excerpt()
        for rule in self.location.rules if self.location else ():
            lines += [f"   In the rule {rule.name}, at {rule.definition}:", *rule.definition.format_excerpt()]
        lines += [f"      {example}" for example in self.examples]
        return "\n".join([*lines, f"   {self.hint}"] if self.hint else lines)

    def as_warning(self) -> Diagnostic:
        return replace(self, severity="warning")

    def to_row(self) -> dict[str, object]:
        """This diagnostic as a row of an `issues` table."""
        location = self.location
        suggestion = {"suggestion": self.hint.name} if isinstance(self.hint, Suggestion) else {}
        rules = [{"name": rule.name, "definition": str(rule.definition)} for rule in location.rules] if location else []
        return {
            "severity": self.severity,
            "phase": self.reported_phase,
            "condition": str(self.condition),
            "rule": get_rule_id(self.condition),
            "spec_paths": [location.path] if location and location.path else [],
            "file": str(location.file) if location else None,
            "line": location.line or None if location else None,
            "column": location.column or None if location else None,
            "message": self.message_with_hint,
            "context": dump_compact_json({**self.context, **suggestion, **({"rules": rules} if rules else {})}),
            "source_span": None,
            "operand_route": None,
        }


class RunWarning(UserWarning):
    """Issued through `warnings.warn` when a dataset is saved although its run has warnings."""


class Error(Exception):
    """Raised where no result object can carry the diagnostics. `paths` are the files already written."""

    def __init__(self, *errors: Diagnostic, paths: Iterable[str] = (), action: str = "") -> None:
        super().__init__(*errors)
        self.errors = list(dict.fromkeys(errors))
        self.paths = list(paths)
        self.action = action
        """What a public call could not do, such as `save ADSL`. The message then gives only the first issue."""
        if cause := next((error.cause for error in errors if error.cause), None):
            self.__cause__ = cause

    @property
    def issues(self) -> Table:
        return make_issue_table(self.errors)

    def __str__(self) -> str:
        if not self.action:
            return "\n".join(map(str, self.errors))
        text = ": ".join([f"cannot {self.action}", *(error.format_line() for error in self.errors[:1])])
        return f"{text} (and {format_count(len(self.errors) - 1, 'more issue')})" if len(self.errors) > 1 else text


class StateError(Error, RuntimeError):
    """An object is used in a state that does not allow it, such as a stream that has already been read."""


@contextmanager
def describe_failure(action: str) -> Iterator[None]:
    """Set the `action` of an `Error` that is raised inside the context."""
    try:
        yield
    except Error as error:
        error.action = action
        raise


def make_issue_table(diagnostics: Iterable[Diagnostic]) -> Table:
    column_names = Diagnostic(Condition.UNKNOWN_FIELD, "").to_row()
    schema = dict.fromkeys(column_names, Type.STR) | {"line": Type.INT, "column": Type.INT}
    return Table.from_rows([diagnostic.to_row() for diagnostic in diagnostics], schema, list_columns=("spec_paths",))
