"""yamaa diff"""

__lazy_modules__ = ["yamaa.reports.diff"]

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.reports.diff import diff


@click.command()
@click.argument("old")
@click.argument("new", default=".")
@click.option("--project", type=PATH, help="The study that a revision refers to, if it is not the current directory.")
@click.option("--old-data", type=PATH, help="A directory with the data files that the revision OLD lacks.")
@click.option("--reviews", type=PATH, help="A further directory of saved reviews.")
@click.option("--examples", type=click.IntRange(0), default=10, metavar="N", help="Examples to list per change.")
@click.option("-o", "--output", type=PATH, help="Also write the report as .html, .json or .txt.")
def command(old: str, new: str, examples: int, output: str | None, **options: str | None) -> None:
    """Show what changed between two directories or git revisions of a study, and why; exit 1 if anything did."""
    result = diff(old, new, **options)
    paths = [str(result.save(output, examples))] if output else []
    text, warnings = result.to_text(examples), result.warning_diagnostics
    exit_with_result(text=text, warnings=warnings, paths=paths, failed=not result, **result.to_dict(examples))
