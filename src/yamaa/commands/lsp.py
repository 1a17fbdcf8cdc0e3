"""yamaa lsp"""

from importlib import import_module
from importlib.util import find_spec

import click


@click.command()
def command() -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    if not find_spec("pygls"):
        raise click.UsageError("the language server requires pygls. Install yamaa-py with its extra: yamaa-py[lsp]")
    import_module("yamaa.lsp.server").serve()
