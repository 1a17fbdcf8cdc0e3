"""The examples of the language reference, as cases that can be run.

An example is a YAML block and the table after it. A block without `domain` or `parent` is a layer over a
specification whose input, D, is the columns of that table that the block does not name and that are not in
bold. A table or a YAML block after a line that ends in a file's name, such as `ex.csv`:, is that file for the
rest of the page.
"""

import csv
import json
import re
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yamaa.api.specification import spec
from yamaa.compiler.syntax.document import parse_document
from yamaa.diagnostics import RunWarning

TableRows = list[list[str]]

_TABLE = r"(?P<table>(?:\|.*\n)+)"
_SECTION = re.compile(
    r"(?m)^#+ (?P<title>.*)|`(?P<layer>\w+\.yaml)`:\n\n```yaml\n(?P<layer_text>[^`]*)```"
    rf"|(?:`(?P<file>\w+\.csv)`:|^```yaml\n(?P<yaml>[^`]*)```)\n\n{_TABLE}"
)
_SPEC_HEADER = {"yamaa": "1.0", "type": "spec"}


@dataclass(frozen=True)
class DocExample:
    title: str
    yaml: str
    table: TableRows
    files: dict[str, TableRows | str]

    def find_difference(self) -> str | None:
        """Run the example, and describe the first difference from its table, if any."""
        with tempfile.TemporaryDirectory() as directory:
            run = spec(self._write_files(Path(directory))).run()
            if run.errors:
                return str(run.errors[0])
            with warnings.catch_warnings(action="ignore", category=RunWarning):  # An example may show a warning.
                path = Path(run.save()[-1])
            with path.open(encoding="utf-8", newline="") as file:
                columns = {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}
        for heading, *expected in zip(*self.table, strict=True):
            if (actual := columns.get(name := heading.strip("*").partition(" ")[0])) != expected:
                return f"{name} is {actual}, not {expected}"
        return None

    def _write_files(self, directory: Path) -> Path:
        document = parse_document(self.yaml, directory).to_plain()
        layer, files = {"columns": document} if isinstance(document, list) else document, dict(self.files)
        if layer.keys().isdisjoint(("domain", "parent")):
            derived = [column["name"] for column in layer["columns"] if "name" in column]
            derived += {each.strip("*") for each in self.table[0] if each.startswith("*")}.difference(derived)
            headings = [re.findall(r"\w+", f"{heading} str")[:2] for heading in self.table[0]]
            given = {name: type for name, type in headings if name not in derived}
            rows = [[str(number), *row] for number, row in enumerate(self.table[1:])]
            files["d.csv"] = [["ROW", *(name for name, _ in headings)], *rows]
            (directory / "base.yaml").write_text(json.dumps(_make_base_spec({"ROW": "int"} | given, derived)))
            layer["parent"] = "base.yaml"
        for name, content in files.items():
            with (directory / name).open("w", encoding="utf-8", newline="") as file:
                if isinstance(content, str):
                    json.dump(_SPEC_HEADER | parse_document(content, directory).to_plain(), file)
                else:
                    csv.writer(file).writerows(content)
        (directory / "spec.yaml").write_text(json.dumps(_SPEC_HEADER | layer))
        return directory / "spec.yaml"


def parse_examples(page: str) -> Iterator[DocExample]:
    title, files = "", dict[str, TableRows | str]()
    for match in _SECTION.finditer(page):
        if match["title"]:
            title = match["title"].replace("`", "")
        elif match["layer"]:
            files[match["layer"]] = match["layer_text"]
        elif match["file"]:
            files[match["file"]] = _parse_cells(match["table"])
        else:
            yield DocExample(title, match["yaml"], _parse_cells(match["table"]), dict(files))


def _parse_cells(table: str) -> TableRows:
    """Return the header and the rows. Backticks preserve a cell's leading and trailing spaces."""
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [[re.sub(r"^`([^`]*)`$", r"\1", cell) for cell in row] for row in (heading, *rows)]


def _make_base_spec(given: dict[str, str], derived: list[str]) -> dict[str, Any]:
    return _SPEC_HEADER | {
        "domain": "EXAMPLE",
        "keys": ["ROW"],
        "base": "D",
        "input": {"D": {"path": "d.csv", "types": given}},
        "output": {"path": "out.csv", "columns": [*given, *derived]},
        "columns": [{"name": name, "type": type, "derivation": f"D.{name}"} for name, type in given.items()],
    }
