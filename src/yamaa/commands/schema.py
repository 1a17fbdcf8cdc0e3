"""yamaa schema"""

import json

import click

from yamaa.commands.printing import ReferenceCommand, exit_with_result
from yamaa.compiler.model.json_schema import FILE_MODELS, schema


@click.command(cls=ReferenceCommand)
@click.argument("type", metavar=f"{{{'|'.join(FILE_MODELS)}}}")
def command(type: str) -> None:
    """Print the JSON Schema of a kind of file, for editors."""
    text = schema(type)
    document = json.loads(text)  # Its keys are repeated at the top level, so that the JSON output is a schema too.
    exit_with_result(text=text, schema=document, **document)
