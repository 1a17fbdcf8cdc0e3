"""yamaa read-odm"""

from pathlib import Path
from typing import Any

import click

from yamaa import formats
from yamaa.commands.printing import ReferenceCommand, exit_with_result, is_terminal
from yamaa.diagnostics import Error, format_count
from yamaa.formats.odm import reader

_LIMIT_OPTION: dict[str, Any] = {"type": click.IntRange(min=0), "metavar": "N", "show_default": True}


@click.command(cls=ReferenceCommand, empty_fields={"rows": None})
@click.argument("path", metavar="SOURCE")
@click.argument("out")
@click.option("--archive-member", metavar="NAME", help="The file to read in an archive that has several.")
@click.option(
    "--max-archive-members", default=reader.MAX_ARCHIVE_MEMBERS, help="Limit on files in an archive.", **_LIMIT_OPTION
)
@click.option(
    "--max-expanded-bytes", default=reader.MAX_EXPANDED_BYTES, help="Limit on an archive's size.", **_LIMIT_OPTION
)
@click.option("--max-xml-depth", default=reader.MAX_XML_DEPTH, help="Limit on element nesting.", **_LIMIT_OPTION)
def command(path: str, out: str, **options: Any) -> None:
    """Write the items of an ODM file or TAR archive to OUT, a .csv or .parquet file, with one row per item."""
    items = reader.read_odm(path, **options)
    json_fields: dict[str, Any] = {"source": path, "rows": len(items), "status": "succeeded"}
    try:
        formats.validate_output_path(target := Path(out).absolute())
        formats.write_table(formats.OutputDataset("ODM", items.to_polars()), target)
    except Error as error:  # `status` is that of the read.
        exit_with_result(error.errors, action=f"save {out}", **json_fields)
    text = f"read {format_count(len(items), 'item')}" if is_terminal() else ""
    exit_with_result(text=text, paths=[str(target)], **json_fields)
