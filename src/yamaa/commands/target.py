"""The PATH argument and the options that several commands share."""

import os

import click

from yamaa.api.project import Project, find_target_file, open_target
from yamaa.api.specification import Spec
from yamaa.commands.interpreter import limit_polars_threads
from yamaa.diagnostics import Error
from yamaa.runner.allowed import ALLOW_VARIABLE, parse_allowed_names

path_argument = click.argument("path", default=".")


def _set_allowed_guards(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> None:
    """Add the names to YAMAA_ALLOW until the command ends, so that they apply to every build that it starts."""
    previous = os.environ.get(ALLOW_VARIABLE, "")
    try:
        names = parse_allowed_names(texts, "--allow") | parse_allowed_names(previous, ALLOW_VARIABLE)
    except Error as error:
        raise click.UsageError(f"{error.errors[0].message}. {error.errors[0].hint}") from None
    if texts:
        os.environ[ALLOW_VARIABLE] = ",".join(names)
        context.find_root().call_on_close(lambda: os.environ.update({ALLOW_VARIABLE: previous}))


allow_option = click.option(
    "--allow",
    metavar="CONDITION",
    multiple=True,
    expose_value=False,
    callback=_set_allowed_guards,
    help="Only warn at this guard, or at all of them with `all`.",
)
section_option = click.option("--section", metavar="[sdtm|adam|send]", help="Only this section of a project.")
spec_option = click.option("--spec", metavar="NAME", help="Only this dataset of a project.")
verbose_option = click.option("--verbose", is_flag=True, help="Print each phase and the timings to standard error.")
threads_option = click.option(
    "--threads", metavar="N", type=click.IntRange(1), callback=limit_polars_threads, help="Use at most N threads."
)


def load_target(path: str, spec: str | None = None) -> Spec | Project:
    file, file_type = find_target_file(path)
    if file_type in ("codelists", "function", "analysis_results"):
        raise click.UsageError(f"PATH must be a specification or a project, but {path} has the type {file_type}")
    target = open_target(file, file_type)
    if spec and not isinstance(target, Project):
        raise click.UsageError(f"--spec requires a project, but {path} is a specification")
    return target.spec(spec) if spec and isinstance(target, Project) else target
