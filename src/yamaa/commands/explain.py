"""yamaa explain"""

__lazy_modules__ = ["yamaa.qc.explain"]

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.commands.target import allow_option, spec_option
from yamaa.qc.explain import explain


@click.command()
@click.argument("path", type=PATH)
@click.argument("column")
@spec_option
@click.option("--where", metavar="NAME=VALUE", multiple=True, help="Select rows by value; empty VALUE is missing.")
@click.option("--row", type=int, metavar="N", help="Select the Nth matching row, counting from 1.")
@click.option("--listed", type=click.IntRange(0), default=10, metavar="N", help="Source records to list per value.")
@allow_option
def command(path: str, column: str, spec: str | None, where: tuple[str, ...], row: int | None, listed: int) -> None:
    """Show why a cell has its value, down to the input records. In a project, COLUMN may be DATASET.COLUMN."""
    values = {name.strip(): value for name, equals, value in (each.partition("=") for each in where) if equals}
    if len(values) < len(where):
        raise click.UsageError("--where expects NAME=VALUE, with each NAME given once")
    cell = explain(path, f"{spec}.{column}" if spec else column, values, row=row, listed=listed)
    exit_with_result(text=str(cell), explanation=cell.to_dict())
