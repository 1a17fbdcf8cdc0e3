"""The `yamaa submission` command."""

from copy import replace

import click

from yamaa.api.project import Project
from yamaa.commands.printing import ReferenceCommand, display_progress, exit_with_result, print_timings
from yamaa.commands.target import (
    allow_option,
    load_target,
    path_argument,
    section_option,
    threads_option,
    verbose_option,
)
from yamaa.diagnostics import Error


@click.command(cls=ReferenceCommand)
@path_argument
@section_option
@click.option("--created", metavar="TIME", help="The creation time, as 2026-01-31T09:30:00. For repeatable bytes.")
@threads_option
@verbose_option
@allow_option
def command(path: str, section: str | None, created: str | None, threads: int | None, verbose: bool) -> None:
    """Write define.xml and transport files for a project's saved datasets."""
    if not isinstance(project := load_target(path), Project):
        raise click.UsageError("a submission is made from a project, and PATH is a specification")
    with display_progress(verbose) as progress:
        result = project.submission(section, created=created, threads=threads, progress=progress)
        try:
            errors, paths = [], result.save()
        except Error as error:
            errors, paths = error.errors, error.paths
    print_timings(result.timings, verbose)
    summary = replace(result, errors=errors).summary + ("" if created else f"\ncreated: {result.created}")
    exit_with_result(errors, summary, warnings=result.warning_diagnostics, paths=paths, created=result.created)
