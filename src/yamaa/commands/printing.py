"""Command output, as text or as one JSON object, and the exit status."""

__lazy_modules__ = ["rich.console", "rich.status", "rich.text", "yamaa.runner.scheduling", "yamaa.runner.timing"]

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from typing import Any, NoReturn

import click
from rich.console import Console
from rich.status import Status
from rich.text import Text

from yamaa.diagnostics import Condition, Diagnostic, Error, dump_compact_json, format_path
from yamaa.runner.scheduling import ThreadSafeCallback
from yamaa.runner.timing import ProgressCallback
from yamaa.table import Table

_SPINNER_DELAY_SECONDS = 0.5
"""A run that is shorter than this shows no spinner."""
_FURTHER_VALUES = re.compile(r"(?:, -?[0-9][0-9.e+-]*)+(?: and [0-9,]+ more)?(?= \[\w+\]$)")
"""All numbers but the first in the list that ends a headline."""


def is_json_format() -> bool:
    return bool(click.get_current_context().find_root().params["format"] == "json")


def is_terminal() -> bool:
    """Whether standard output is read by a person. Otherwise a command of the reference prints in its layout."""
    return sys.stdout.isatty()


def print_text(text: str) -> None:
    """Print a line. A file or pipe receives UTF-8 with line feeds, whatever the encoding of `sys.stdout`."""
    try:
        if is_terminal() or not hasattr(sys.stdout, "buffer"):
            click.echo(text)
        else:
            click.echo(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise click.ClickException(f"cannot write to standard output: {error.strerror}") from None


def dump_canonical_json(value: object) -> str:
    """The keys are converted to text first, so that they can be sorted."""
    return dump_compact_json(json.loads(json.dumps(value, default=str)))


class ReferenceCommand(click.Command):
    """A command that the reference engine has too. After an `Error`, its JSON has the keys of `empty_fields`."""

    def __init__(self, *args: Any, empty_fields: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.empty_fields = empty_fields or {}

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            with ctx.scope(cleanup=False):
                exit_with_result(error.errors, paths=error.paths, action=error.action, **self.empty_fields)


def exit_with_result(
    issues: Sequence[Diagnostic] = (),
    text: str = "",
    *,
    warnings: Sequence[Diagnostic] = (),
    paths: Sequence[str] = (),
    failed: bool = False,
    action: str = "",
    lists_issues: bool = True,
    **json_fields: Any,
) -> NoReturn:
    """Print `text`, or `json_fields` under `--format json`. Exit with 1 if there are `issues` or `failed` is set.

    `action` is that of the `Error` that has `issues`. Without `lists_issues`, `text` already lists them.
    """
    context, failed = click.get_current_context(), failed or bool(issues)
    if is_json_format():
        arguments = context.params if context.parent else {}
        results = {"issues": [*map(_to_json_row, issues)], "warnings": [*map(_to_json_row, warnings)], "paths": paths}
        header = {
            "command": context.find_root().invoked_subcommand,
            **arguments,
            "status": "failed" if failed else "succeeded",
        }
        print_text(dump_canonical_json(header | results | json_fields))
        context.exit(int(failed))
    lines = [text] if text else []
    if is_terminal() or not isinstance(context.command, ReferenceCommand):
        _print_details([*warnings, *issues])
        lines += [f"wrote {format_path(Path(path))}" for path in paths]
    elif not lists_issues:
        _print_details([] if _is_output_merged() else issues)
    elif _is_output_merged():
        _print_details([*warnings, *issues])
        lines += paths
    else:
        _print_details([*warnings, *issues])
        lines += [*_format_issue_lines(issues, warnings, action), *paths]
    for line in lines:
        print_text(line)
    context.exit(int(failed))


def _is_output_merged() -> bool:
    """Return whether standard output and standard error are one file, in which each issue should appear once."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError, ValueError:
        return False


def _print_details(diagnostics: Sequence[Diagnostic]) -> None:
    """Print each diagnostic to standard error, with its source line, examples and hint."""
    for issue in diagnostics:
        if issue.condition == Condition.NUMERIC_WIDTH_FAILED:  # A study can have dozens, each with 50 values.
            click.secho(_FURTHER_VALUES.sub(", ...", issue.headline), fg="yellow", err=True)
            continue
        headline, _, rest = str(issue).partition("\n")
        click.secho(headline, fg="red" if issue.severity == "error" else "yellow", err=True)
        click.echo(f"{rest}\n" if rest else "", err=True)


def _format_issue_lines(issues: Sequence[Diagnostic], warnings: Sequence[Diagnostic], action: str) -> list[str]:
    """Of the warnings, only violated checks have a line, as the summary counts only those."""
    lines = [issue.format_line() for issue in issues]
    if action:
        lines[:1] = [str(Error(*issues, action=action))]
    return lines + [f"warning: {each.format_line()}" for each in warnings if each.reported_phase == "verification"]


def _to_json_row(diagnostic: Diagnostic) -> dict[str, object]:
    row = diagnostic.to_row()
    context = json.loads(str(row["context"]))
    if diagnostic.severity == "warning" and "count" in context:
        context["failure_count"] = context["count"]
    return row | {"context": context}


def format_tab_separated(table: Table) -> str:
    rows = [table.column_names, *(row.values() for row in table.to_pylist())]
    return "\n".join("\t".join(map(_format_cell, row)) for row in rows)


def _format_cell(cell: object) -> str:
    return ", ".join(cell) if isinstance(cell, list) else "" if cell is None else str(cell)


def print_timings(timings: Table, verbose: bool) -> None:
    if verbose:
        click.echo(format_tab_separated(timings), err=True)


def _print_event(event: dict[str, Any]) -> None:
    details = "".join(f": {event[name]}" for name in ("outcome", "number", "rows") if event[name] is not None)
    click.echo(f"{event['name']}: {event['phase']} {event['kind']}{details}", err=True)


@contextmanager
def display_progress(verbose: bool = False) -> Iterator[ProgressCallback | None]:
    """Yield a progress callback that prints each event if `verbose`, or else shows a spinner in a terminal."""
    if verbose:
        yield _print_event
        return
    if not sys.stderr.isatty() or is_json_format():
        yield None
        return
    spinner: Status | None = None
    label = "starting"

    def start_spinner() -> None:
        nonlocal spinner
        spinner = Console(stderr=True).status(Text(label))
        spinner.start()

    def on_progress(event: dict[str, Any]) -> None:
        nonlocal label
        partition = f", part {event['number']}" if event["number"] else ""
        label = f"{event['name']}: {event['phase'].replace('_', ' ')}{partition}"
        if spinner:
            spinner.update(Text(label))

    timer = Timer(_SPINNER_DELAY_SECONDS, start_spinner)
    timer.start()
    try:
        yield ThreadSafeCallback(on_progress)
    finally:
        timer.cancel()
        timer.join()
        if spinner:
            spinner.stop()
