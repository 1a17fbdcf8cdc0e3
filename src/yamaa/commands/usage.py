"""Runs a command line, and turns each way in which it can end into an exit status."""

__lazy_modules__ = ["signal"]

import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import click

_USAGE_STATUS = 2


def run_command_line(group: click.Group, arguments: Sequence[str] | None, **context_settings: Any) -> int:
    """Return the exit status. `arguments` default to those of the process. An interrupt raises `KeyboardInterrupt`."""
    words = sys.argv[1:] if arguments is None else arguments
    if "--help" in takewhile("--".__ne__, words):  # It takes precedence over any error in the other arguments.
        arguments = [*_list_command_names(group, words), "--help"]
    try:
        return int(click.Group.main(group, arguments, "yamaa", standalone_mode=False, **context_settings) or 0)
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return _USAGE_STATUS
    except click.ClickException as error:
        advice = "\nrun 'yamaa --help' for usage" if isinstance(error, click.UsageError) else ""
        click.echo(f"yamaa: {error.format_message()}{advice}", err=True)
        return _USAGE_STATUS


def _list_command_names(group: click.Group, arguments: Sequence[str]) -> list[str]:
    """Return the arguments that name a command and its subcommands."""
    names: list[str] = []
    command: click.Command = group
    for argument in arguments:
        if isinstance(command, click.Group) and (found := command.get_command(click.Context(command), argument)):
            command = found
            names.append(argument)
    return names


def close_unwritable_output() -> None:
    """Otherwise the interpreter flushes standard output again at exit, and changes the exit status to 120."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def exit_by_interrupt() -> None:
    """End the process as Ctrl+C does, without a traceback, so that a shell script that started it stops too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def format_version(info: Mapping[str, Any]) -> str:
    values = {name: ", ".join(value) if isinstance(value, list) else value for name, value in info.items()}
    return "\n".join(f"{name.replace('_', ' ')}: {value}" for name, value in values.items())
