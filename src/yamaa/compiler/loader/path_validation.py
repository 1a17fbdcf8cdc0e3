"""Validation of a path that the user wrote."""

import os
import re

from yamaa.compiler.syntax.document import LocatedStr
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation
from yamaa.system.paths import has_valid_characters

_URL = re.compile(r"[A-Za-z][-+.A-Za-z0-9]+:/")
_LOCK_FILE_NAME = ".yamaa-output.lock"
"""The reference engine locks an output directory with a file of this name."""


def validate_local_path(path: LocatedStr) -> None:
    """Raise `Error` if `path` is a URL."""
    if _URL.match(path):
        message = f"{path.location.path} must be a file path, but {path} is a URL"
        raise Error(Diagnostic(Condition.RESOURCE_PATH_URI_SCHEME, message, path.location))


def validate_target_path(path: LocatedStr) -> None:
    """Raise `Error` unless `path` names one local file that may be written."""
    validate_path_characters(path, path.location)
    validate_local_path(path)
    if not path or path.endswith("/") or ("\\" in path and os.sep != "\\"):
        message, hint = f"{str(path)!r} does not name a file", "Separate directories with /, and end with a file name."
        raise Error(Diagnostic(Condition.RESOURCE_PATH_NOT_NORMALIZED, message, path.location, hint))
    if path.resolved_path.name.lower() == _LOCK_FILE_NAME:
        raise Error(
            Diagnostic(Condition.ENGINE_REJECTED, f"the file name {_LOCK_FILE_NAME} is reserved", path.location)
        )


def validate_path_characters(path: str, location: SourceLocation | None = None) -> None:
    """Raise `Error` if `path` contains a character that the operating system does not accept."""
    if not has_valid_characters(path):
        message = f"the path {str(path)!r} contains a character that is not valid in a path"
        hint = "Separate directories with /. In a double-quoted YAML string, a backslash starts an escape sequence."
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message, location, hint))
