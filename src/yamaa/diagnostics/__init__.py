"""Diagnostics, their source locations, and the registry of conditions."""

from yamaa.diagnostics.conditions import Condition, Severity
from yamaa.diagnostics.diagnostic import (
    Diagnostic,
    Error,
    Phase,
    RunWarning,
    StateError,
    describe_failure,
    make_issue_table,
)
from yamaa.diagnostics.formatting import dump_compact_json, find_similar_name, format_count, suggest_similar_name
from yamaa.diagnostics.location import SourceLocation, format_path

__all__ = [
    "Condition", "Diagnostic", "Error", "Phase", "RunWarning", "Severity", "SourceLocation", "StateError",
    "describe_failure", "dump_compact_json", "find_similar_name", "format_count", "format_path", "make_issue_table",
    "suggest_similar_name",
]  # fmt: skip
