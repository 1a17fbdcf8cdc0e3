"""yamaa resolve"""

import click

from yamaa.commands.printing import ReferenceCommand, dump_canonical_json, exit_with_result, is_terminal
from yamaa.commands.target import load_target, path_argument, spec_option
from yamaa.compiler.syntax.emit import dump_documents


@click.command(cls=ReferenceCommand)
@path_argument
@spec_option
@click.option("--yaml", is_flag=True, help="Print only the specifications, as YAML. The default in a terminal.")
def command(path: str, spec: str | None, yaml: bool) -> None:
    """Print each specification with its layers merged and unused declarations removed."""
    entries = load_target(path, spec).resolve()["entries"]
    for entry in entries:
        entry["origins"] = {pointer: origin.details for pointer, origin in entry["origins"].items()}
    if yaml or is_terminal():
        text = dump_documents([entry["specification"] for entry in entries]).rstrip()
    else:
        text = dump_canonical_json({"entries": entries})
    exit_with_result(text=text, entries=entries)
