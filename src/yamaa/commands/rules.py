"""yamaa rules"""

import click

from yamaa.api.rule_library import rules
from yamaa.commands.printing import exit_with_result
from yamaa.compiler.loader.rules.catalog import LATEST_RELEASE


@click.command()
@click.argument("name", required=False)
@click.option("--library", type=int, default=LATEST_RELEASE, show_default=True, help="The release of the library.")
def command(name: str | None, library: int) -> None:
    """List the bundled rules, or print the definition of the rule NAME."""
    rows = rules(name, library=library).to_pylist()
    if name:
        exit_with_result(text=rows[0]["definition"], rules=rows)
    width = max(len(row["name"]) for row in rows)
    lines = [f"{row['name']:<{width}}  {row['description'].split('. ')[0].removesuffix('.')}." for row in rows]
    exit_with_result(text="\n".join(lines), rules=rows)
