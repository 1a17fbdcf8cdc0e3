"""yamaa lint"""

import click

from yamaa.commands.printing import ReferenceCommand, exit_with_result, is_terminal
from yamaa.qc.lint.linter import lint


@click.command(cls=ReferenceCommand, empty_fields={"findings": []})
@click.argument("paths", nargs=-1)
@click.option("--fix", is_flag=True, help="Comment out unused declarations, shorten long forms and quote numbers.")
@click.option("--portable", is_flag=True, help="Also list each use of something that yamaa 1.0.0 lacks.")
def command(paths: tuple[str, ...], fix: bool, portable: bool) -> None:
    """Find unused declarations, likely mistakes, and names and labels that a submission does not allow."""
    result = lint(paths or ["."], fix, portable=portable)
    text = result.summary if is_terminal() else repr(result)
    exit_with_result(result.diagnostics, text, paths=result.paths, lists_issues=False, findings=result.to_pylist())
