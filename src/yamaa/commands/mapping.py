"""yamaa mapping"""

__lazy_modules__ = ["yamaa.reports.mapping_spec"]

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.commands.target import load_target, path_argument, spec_option
from yamaa.reports.mapping_spec import mapping


@click.command()
@path_argument
@spec_option
@click.option("-o", "--output", required=True, type=PATH, help="The file to write: .html, .xlsx or .md.")
@click.option("--since", metavar="REV", help="Mark the rows that changed after this git revision.")
def command(path: str, spec: str | None, output: str, since: str | None) -> None:
    """Write a specification or project in plain language, for review and sign-off."""
    document = mapping(load_target(path, spec), since=since)
    paths = [str(document.save(output))]
    exit_with_result(text=repr(document), paths=paths, hash=document.hash, open=document.open)
