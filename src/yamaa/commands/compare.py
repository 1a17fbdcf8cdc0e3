"""yamaa compare"""

__lazy_modules__ = ["yamaa.qc.compare", "yamaa.qc.compare.project"]

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.qc.compare import compare
from yamaa.qc.compare.project import compare_project


def _parse_column_names(_context: object, _option: object, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def _parse_tolerances(_context: object, _option: object, values: tuple[str, ...]) -> dict[str, float]:
    tolerances = {}
    for value in values:
        column, _, number = value.rpartition("=")
        try:
            tolerances[column.strip() or "*"] = tolerance = float(number)
        except ValueError:
            tolerance = -1
        if not 0 <= tolerance < float("inf"):
            raise click.BadParameter(f"{value!r} is not a non-negative tolerance such as 0.01 or AVAL=0.01")
    return tolerances


def add_tolerance_options[F: Callable[..., Any]](function: F) -> F:
    for name in "relative", "absolute":
        help = f"The {name} tolerance for numbers, in one column or in all."
        function = click.option(
            f"--{name}", multiple=True, metavar="[COLUMN=]N", callback=_parse_tolerances, help=help
        )(function)
    return function


def _make_columns_option[F: Callable[..., Any]](name: str, help: str) -> Callable[[F], F]:
    return click.option(name, multiple=True, metavar="COLUMN,...", callback=_parse_column_names, help=help)


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@_make_columns_option("--keys", "Match rows on these columns instead of by position.")
@add_tolerance_options
@click.option("--exact", is_flag=True, help="Report floating-point rounding differences too.")
@_make_columns_option("--ignore", "Exclude these columns.")
@_make_columns_option("--text", "Compare these columns as text, even if they look like numbers.")
@click.option("--missing", multiple=True, metavar="TEXT", help="Accept this text in B where A is missing.")
@click.option("--encoding", help="The encoding of CSV and SAS files.")
@click.option("--sheet", metavar="NAME", help="The sheet to compare, in a workbook that has several.")
@click.option("--accepted", type=PATH, help="For a project: a YAML file of accepted differences.")
@click.option("--section", metavar="NAME", help="For a project: only this section, such as adam.")
@click.option("--examples", type=click.IntRange(0), default=10, metavar="N", help="Examples to list per finding.")
@click.option("-o", "--output", type=PATH, help="Also write the report as .html, .json or .txt.")
def command(a: str, b: str, examples: int, output: str | None, **options: Any) -> None:
    """Compare two datasets, or the project A with the directory B of QC datasets; exit 1 if they differ."""
    is_project = Path(a).is_dir() or Path(b).is_dir() or Path(a).suffix.lower() in (".yaml", ".yml")
    for name in ("keys", "sheet") if is_project else ("accepted", "section"):
        if options.pop(name):
            raise click.UsageError(f"--{name} applies only to {'two datasets' if is_project else 'a project'}")
    result = compare_project(a, b, **options) if is_project else compare(a, b, **options)
    paths = [str(result.save(output, examples))] if output else []
    exit_with_result(text=result.to_text(examples), paths=paths, failed=not result, **result.to_dict(examples))
