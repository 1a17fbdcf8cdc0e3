"""The standard streams and the user's shell."""

__lazy_modules__ = ["shlex"]

import io
import re
import shlex
import sys

from yamaa.system import host

_WINDOWS_UNQUOTED = re.compile(r"[\w.:/\\-]+")
_WINDOWS_EXPANDED = re.compile(r'[$`"\u201c-\u201e]|%.*%')
"""Text that PowerShell or cmd.exe interprets even between double quotes."""
_POWERSHELL_SINGLE_QUOTE = re.compile(r"['\u2018-\u201b]")


def configure_standard_streams() -> None:
    """Make stdout and stderr accept any text. Only the entry point of a process may call this.

    Redirected output is UTF-8 whatever the code page, since yamaa reads it back as UTF-8. A terminal keeps its
    encoding, and displays an escape sequence for a character that the encoding lacks.
    """
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def quote_argument(argument: str) -> str:
    """Quote `argument` for a command that the user will paste into a shell.

    On Windows the result suits both PowerShell and cmd.exe, or PowerShell alone where no quoting suits both.
    """
    if host.SYSTEM != "windows":
        return shlex.quote(argument)
    if _WINDOWS_UNQUOTED.fullmatch(argument):
        return argument
    if _WINDOWS_EXPANDED.search(argument):
        return "'" + _POWERSHELL_SINGLE_QUOTE.sub(r"\g<0>\g<0>", argument) + "'"
    # A trailing backslash would escape the closing quote.
    return '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", argument) + '"'
