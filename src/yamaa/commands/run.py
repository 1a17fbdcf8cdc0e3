"""The `yamaa run` command."""

__lazy_modules__ = ["yamaa.engine.partitioned.workers"]

import sys
from contextlib import ExitStack, redirect_stdout
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from yamaa import formats
from yamaa.api.project import Project
from yamaa.api.project_run import Update
from yamaa.commands.printing import ReferenceCommand, display_progress, exit_with_result, is_terminal, print_timings
from yamaa.commands.target import (
    allow_option,
    load_target,
    path_argument,
    section_option,
    spec_option,
    threads_option,
    verbose_option,
)
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.engine.partitioned.workers import connect_to_scheduler
from yamaa.runner.partition_options import MAX_PARTITIONS
from yamaa.runner.results import Run
from yamaa.system.paths import is_same_file
from yamaa.table import Table


@click.command(cls=ReferenceCommand, empty_fields={"members": [], "host": None})
@path_argument
@spec_option
@section_option
@click.option("--coverage", is_flag=True, help="Count the rows that take each branch, entry, handler and lookup.")
@click.option("--offenders", metavar="FILE", type=Path, help="Save the rows that stop the run or violate a check.")
@click.option("--force", is_flag=True, help="Also rebuild the datasets that are up to date.")
@click.option("--dry-run", is_flag=True, help="Report what would be rebuilt and why, and write nothing.")
@click.option("--parts", type=click.IntRange(1, MAX_PARTITIONS), help="Number of partitions by subject.")
@click.option("--scheduler", metavar="ADDRESS", help="Build on this Dask cluster.")
@threads_option
@verbose_option
@allow_option
def command(
    path: str,
    spec: str | None,
    section: str | None,
    coverage: bool,
    offenders: Path | None,
    force: bool,
    dry_run: bool,
    parts: int | None,
    scheduler: str | None,
    threads: int | None,
    verbose: bool,
) -> None:
    """Build and save the datasets of a specification or project that are out of date."""
    target = load_target(path, spec)
    if section and not isinstance(target, Project):
        raise click.UsageError("--section applies to a whole project")
    if dry_run and (offenders or coverage):
        raise click.UsageError("--dry-run builds no rows, so it cannot be combined with --coverage or --offenders")
    if offenders:
        formats.validate_output_path(offenders)
    # What a project function prints must not mix with the command's output.
    with display_progress(verbose) as progress, redirect_stdout(sys.stderr), ExitStack() as stack:
        options: dict[str, Any] = {"force": force or bool(offenders), "coverage": coverage, "parts": parts}
        if scheduler and not dry_run:
            options["client"] = stack.enter_context(connect_to_scheduler(scheduler))
        update = partial(target.update, section) if isinstance(target, Project) else target.update
        result = update(**options, dry_run=dry_run, threads=threads, progress=progress)
    errors, paths, runs = result.errors, result.paths, list(result.runs.values())
    for run in runs if verbose else ():
        _print_partitions(run)
    print_timings(result.timings, verbose)
    if offenders:
        try:
            paths.append(_save_offenders(result.offenders, offenders.absolute(), runs))
        except Error as error:
            errors = [*errors, *error.errors]
    members = [_describe_member(run, result) for run in runs] if dry_run or isinstance(target, Project) else []
    format_summary = _format_terminal_summary if is_terminal() or dry_run else _format_reference_summary
    lines, counts = format_summary(replace(result, errors=errors), isinstance(target, Project)), result.coverage
    text = "\n".join(lines if counts is None else [_format_coverage(counts), *lines])
    rows = None if counts is None else counts.to_pylist()
    exit_with_result(
        errors, text, warnings=result.warning_diagnostics, paths=paths, members=members, coverage=rows, host=None
    )


def _format_terminal_summary(result: Update, is_project: bool) -> list[str]:
    """A line for each dataset, which says whether it was saved, and last the line for the whole command."""
    runs = list(result.runs.values())
    lines = [run.summary + (", saved" if run.saved else "") for run in runs]
    return [*lines, result.summary] if is_project or (result.errors and not (runs and runs[-1].errors)) else lines


def _format_reference_summary(result: Update, is_project: bool) -> list[str]:
    if is_project or not result.runs:
        return [result.summary, *result.format_member_lines()]
    run = list(result.runs.values())[-1]
    if result.errors:  # They include those of its producers and of the save.
        run.errors, run.skipped = result.errors, False
    return [run.summary]


def _print_partitions(run: Run) -> None:
    if run.is_executed:
        partitioned = run.partitioned_run
        division = f"key_bounded {partitioned.job.partition_count}" if partitioned else "whole_table 1"
        click.echo(f"{run.label or run.name}: partitions {division}", err=True)


def _describe_member(run: Run, result: Update) -> dict[str, object]:
    return {
        "name": run.name,
        "status": result.get_member_status(run),
        "saved": bool(run.saved),
        "reasons": run.stale_reasons,
        "rows": run.row_count,
        "columns": len(run.plan.output) if run.plan and run.row_count is not None else None,
        "issue_count": len(run.errors),
        "warning_count": run.warning_count,
    }


def _save_offenders(table: Table, path: Path, runs: list[Run]) -> str:
    for loaded in (run.plan.loaded for run in runs if run.plan):
        if any(
            own and is_same_file(path, own) for own in [*loaded.input_paths, loaded.output_path, loaded.report_path]
        ):
            message = f"{format_path(path)} is read or written by {format_path(loaded.path)}"
            raise Error(
                Diagnostic(
                    Condition.ARTIFACT_PATH_COLLISION, message, None, "Save the offending rows under another name."
                )
            )
    if not any(run.executor for run in runs):
        raise Error
    formats.write_table(formats.OutputDataset("OFFEND", table.to_polars()), path)
    return str(path)


def _format_coverage(coverage: Table) -> str:
    rows = coverage.to_pylist()
    lines = [
        f"{row['rows']:>10,} of {row['of']:<10,} {format_path(Path(row['file']))}:{row['line']}  {row['spec_path']}  "
        f"{row['kind']} {row['name']}{'' if row['rows'] else '  <- no row'}"
        for row in rows
    ]
    return "\n".join([*lines, f"coverage: rows reached {sum(row['rows'] > 0 for row in rows)} of {len(rows)} parts"])
