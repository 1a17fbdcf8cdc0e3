"""yamaa import"""

__lazy_modules__ = ["yamaa.importer"]

from pathlib import Path

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.importer import import_metadata
from yamaa.system.console import quote_argument


@click.command()
@click.argument("file", type=PATH)
@click.option("-o", "--output", required=True, metavar="DIR", type=PATH, help="The project's directory.")
@click.option("--reproduce", is_flag=True, help="Record the metadata as received, to write it back unchanged.")
@click.option("--release", metavar="DATE", help="The date of a terminology, if its file does not state it.")
def command(file: str, output: str, reproduce: bool, release: str | None) -> None:
    """Start a project from a define.xml or a specification workbook.

    From a terminology file of NCI, write the codelists that the project names. No file is overwritten.
    """
    result = import_metadata(file, output, reproduce=reproduce, release=release)
    next_step = "Write define.xml with: yamaa submission" if reproduce else "List the remaining work with: yamaa check"
    text = f"{result.summary}\n{next_step} {quote_argument(output)}"
    if result.codelists:
        names = ", ".join(f"codelists/{Path(path).name}" for path in result.paths)
        text = f"{result.summary}\nList it under codelists in project.yaml, before your own: {names}"
    exit_with_result(
        text=text,
        warnings=result.warning_diagnostics,
        paths=result.paths,
        variables=result.variables,
        codelists=result.codelists,
    )
