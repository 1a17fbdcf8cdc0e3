"""yamaa conditions"""

import click

from yamaa.api.self_test import conditions
from yamaa.commands.printing import ReferenceCommand, exit_with_result, format_tab_separated


@click.command(cls=ReferenceCommand)
def command() -> None:
    """List every condition that an error or a warning can have."""
    table = conditions()
    exit_with_result(text=format_tab_separated(table), conditions=table.to_pylist())
