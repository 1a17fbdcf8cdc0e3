"""The `yamaa` command, which imports each subcommand on demand."""

__lazy_modules__ = [
    "json",
    "yamaa.api.installation",
    "yamaa.api.package_data",
    "yamaa.commands.printing",
    "yamaa.diagnostics",
]

import json
import os
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from yamaa.api.installation import info
from yamaa.api.package_data import get_package_data_path
from yamaa.commands.interpreter import PROCESS_OWNER, schedule_fast_exit, tune_garbage_collector
from yamaa.commands.lazy_imports import enable_lazy_imports
from yamaa.commands.printing import dump_canonical_json, exit_with_result, print_text
from yamaa.commands.usage import close_unwritable_output, exit_by_interrupt, format_version, run_command_line
from yamaa.diagnostics import Condition, Diagnostic, Error, RunWarning
from yamaa.system.console import configure_standard_streams

COMMANDS = [
    "init", "check", "run", "submission", "mapping", "import", "explain", "compare", "diff", "lint", "review", "bench",
    "resolve", "plan", "rules", "schema", "read-odm", "selftest", "conditions", "lsp",
]  # fmt: skip

_FORMATS = click.Choice(["text", "json"])


def _set_format(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    """`--format` may also follow the command."""
    if value:
        context.find_root().params["format"] = value


class _LazyGroup(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The entry point of the process. A program that embeds the command calls `cli` instead."""
        tune_garbage_collector()
        enable_lazy_imports()
        configure_standard_streams()
        try:
            return super().__call__(*args, **kwargs, obj=PROCESS_OWNER)
        except KeyboardInterrupt:
            exit_by_interrupt()
        except SystemExit as request:
            close_unwritable_output()
            if isinstance(request.code, int):
                schedule_fast_exit(request.code)
            raise

    def main(self, args: Any = None, prog_name: Any = None, *, standalone_mode: bool = True, **extra: Any) -> Any:  # type: ignore[override]
        status = run_command_line(self, args, **extra)
        if standalone_mode:
            raise SystemExit(status)
        return status

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = import_module(f"yamaa.commands.{module}").command
        command.name = cmd_name
        if all(parameter.name != "format" for parameter in command.params):
            click.option("--format", type=_FORMATS, expose_value=False, hidden=True, callback=_set_format)(command)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=RunWarning):  # A command prints them itself.
                return super().invoke(ctx)
        except Error as error:
            exit_with_result(error.errors, paths=error.paths)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--format", type=_FORMATS, default="text", help="json prints one object.")
@click.option("--version", is_flag=True, help="Show the version and the platform, and exit.")
@click.option("--docs", is_flag=True, help="Show the directory of the language reference and exit.")
@click.pass_context
def main(context: click.Context, format: str, version: bool, docs: bool) -> None:
    """Derive CDISC SDTM and ADaM datasets from YAML specifications.

    Exit status: 0 on success, 1 on an error or finding, 2 on invalid usage.
    """
    if version:
        print_text(dump_canonical_json(info()) if format == "json" else format_version(info()))
        context.exit()
    if docs:
        directory = str(get_package_data_path("docs"))
        click.echo(json.dumps({"docs": directory}) if format == "json" else directory)
        context.exit()
    if not context.invoked_subcommand:
        context.fail("Missing command.")


def cli(arguments: Sequence[str | os.PathLike[str]]) -> int:
    """Run the command line with `arguments`, the words after `yamaa`, and return its exit status."""
    if not (isinstance(arguments, list | tuple) and all(isinstance(word, str | os.PathLike) for word in arguments)):
        message = f"`arguments` must be a list of str or paths, but is {arguments!r}"
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message))
    return run_command_line(main, [os.fspath(word) for word in arguments])
