"""yamaa init"""

import click

from yamaa.api.scaffold import init
from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result
from yamaa.system.console import quote_argument


@click.command()
@click.argument("folder", metavar="DIRECTORY", type=PATH)  # The name is a key of the JSON output.
def command(folder: str) -> None:
    """Write a small working study into DIRECTORY."""
    exit_with_result(text=f"A study is ready. Build it with: yamaa run {quote_argument(folder)}", paths=init(folder))
