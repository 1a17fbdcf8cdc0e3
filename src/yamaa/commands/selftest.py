"""yamaa selftest"""

import click

from yamaa.api.self_test import selftest
from yamaa.commands.printing import ReferenceCommand, exit_with_result


@click.command(cls=ReferenceCommand)
def command() -> None:
    """Run the examples of the language reference, to verify that this installation reproduces their results."""
    result = selftest()
    exit_with_result(
        text=repr(result), failed=result.status == "failed", cases=result.cases.to_pylist(), info=result.info
    )
