"""yamaa plan"""

import click

from yamaa.api.plan_text import format_plan
from yamaa.commands.printing import exit_with_result
from yamaa.commands.target import load_target, path_argument, spec_option


@click.command()
@path_argument
@spec_option
def command(path: str, spec: str | None) -> None:
    """Print the operators that a run executes, in order."""
    text = format_plan(load_target(path, spec))
    exit_with_result(text=text, plan=text)
