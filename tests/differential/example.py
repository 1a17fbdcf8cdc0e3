"""A specification with its data, as plain values that can be written, printed and shrunk."""

import re
from copy import replace
from dataclasses import dataclass, field
from itertools import chain
from random import Random

from tests.differential.explicit_fields import LITERAL_VALUES, add_explicit_fields
from tests.differential.files import (
    fits_fixed_width,
    get_fixed_width_layout,
    to_odm_items,
    write_fixed_width,
    write_table,
    write_yaml,
)
from tests.differential.functions import FUNCTIONS, make_function_file
from tests.differential.layers import split_into_layers
from tests.differential.table_scaling import scale_table
from tests.differential.values import FIELDS
from yamaa.compiler.syntax.emit import dump_documents

_HELPER = re.compile(r"H[0-9]+")
_FORMULAS = {"first_available": "COALESCE", "greatest": "GREATEST", "least": "LEAST"}
_CATEGORY_PATTERNS = {
    "Parquet input": r"[A-C]\.parquet",
    "Parquet output": r"out\.parquet",
    "Dataset-JSON": "json'",
    "ODM": "'odm'",
    "functions": "'function'",
    "linked input": "'schema'",
    "codelists": "'codelist'",
    "value level": "'value_level'",
}


@dataclass(frozen=True)
class Example:
    spec: dict
    tables: dict[str, list[dict]]
    extra_documents: dict[str, dict] = field(default_factory=dict)
    """Other documents by their file names."""
    codelists: list[dict] = field(default_factory=list)
    has_low_thresholds: bool = False
    """Whether to run with lowered size thresholds."""
    is_layered: bool = False
    parts: int | None = None
    row_count: int = 0
    """If not 0, the tables are scaled to about this many records when they are written."""
    uses_file_options: bool = False
    """Whether CSV inputs are written as `fixed_width`, and a CSV output has `missing`. The reference has neither."""
    uses_explicit_fields: bool = False
    """Whether fields such as `ties` state the literal rules. The reference has none of them."""
    seed: int = 0
    """The seed of the random choices that are made when the example is written or run."""

    def write(self, directory):
        """Write all files to `directory` and return the path of the file to run."""
        directory.mkdir(parents=True, exist_ok=True)
        spec = self.spec
        if self.uses_explicit_fields:
            spec = add_explicit_fields(spec, LITERAL_VALUES, Random(self.seed), 0.8)
        for file, name, columns in self._iter_tables():
            declared = spec["input"].get(name) if self.uses_file_options else None
            is_csv = isinstance(declared, dict) and declared.get("path") == file == f"{name}.csv"
            if is_csv and not self.extra_documents and all(map(fits_fixed_width, chain(*columns.values()))):
                write_fixed_width(directory / file, columns)
                declared = declared | {"fixed_width": get_fixed_width_layout(columns), "skip": 1}
                spec = spec | {"input": spec["input"] | {name: declared}}
            else:
                write_table(directory / file, columns, Random(f"{self.seed} {name}"))
        if self.has_missing_text:
            spec = spec | {"output": spec["output"] | {"missing": "."}}
        documents = split_into_layers(spec, Random(self.seed)) if self.is_layered else {"spec.yaml": spec}
        documents |= self.extra_documents | self._make_project_files()
        for name, document in documents.items():
            write_yaml(directory / name, document)
        return directory / ("project.yaml" if "project.yaml" in documents else "spec.yaml")

    @property
    def has_missing_text(self):
        return self.uses_file_options and self.spec["output"]["path"].endswith(".csv")

    def _iter_tables(self):
        """Yield the file name, the input name and the columns of each table that a document names."""
        text = str([self.spec, self.extra_documents])
        used_words = find_uppercase_words(text)
        fields = [field for field in FIELDS if field in used_words or field in ("ID", "N", "K")]
        for file, name in sorted(set(re.findall(r"'((A|B|C|ODM)\.[a-z]{3,})'", text))):
            table = "A" if name == "ODM" else name
            columns = {field: [record[field] for record in self.tables[table]] for field in fields}
            if self.row_count and re.search(rf"\b{name}\.[A-Z*]|'{name}'[,}}]", text):
                columns = scale_table(table, self.tables[table], fields, self.row_count, self.seed)
            yield file, name, to_odm_items(columns) if name == "ODM" else columns

    def _make_project_files(self):
        """Return the project file and its function files, if the specification needs any."""
        text = str([self.spec, self.extra_documents])
        files = {
            f"{f.__name__}.yaml": make_function_file(f) for f in FUNCTIONS.values() if f"'name': '{f.__name__}'" in text
        }
        specs = ["spec.yaml", *["producer.yaml"] * ("producer.yaml" in self.extra_documents)]
        parts = {"functions": list(files), "codelists": [{"codelists": self.codelists}] * bool(self.codelists)}
        project = {"yamaa": "1.0", "type": "project", self.spec.get("model", "SDTM").lower(): {"specs": specs}}
        project |= {name: listed for name, listed in parts.items() if listed}
        return files | {"project.yaml": project} if files or self.codelists or specs[1:] else {}

    def list_categories(self):
        """Return the categories under which the summary counts this example."""
        size, text = "long" if self.row_count >= 1000 else "medium" if self.row_count else "short", str(self.spec)
        categories = [kind for kind, pattern in _CATEGORY_PATTERNS.items() if re.search(pattern, text)]
        return [
            size,
            *["low thresholds"] * self.has_low_thresholds,
            *["layers"] * self.is_layered,
            *["file options"] * self.uses_file_options,
            *["explicit fields"] * self.uses_explicit_fields,
            *["parts"] * bool(self.parts),
            *categories,
        ]

    def clear_columns(self, names):
        """Return a copy in which the columns in `names` are always missing."""
        columns = [
            {"name": column["name"], "type": column["type"], "derivation": None}
            if column.get("name") in names
            else column
            for column in self.spec["columns"]
        ]
        return replace(self, spec=self.spec | {"columns": columns})

    @property
    def is_also_nested(self):
        """Whether to test the nested form too. That costs another run, so only half of the examples do."""
        return self.seed % 2 == 0

    def to_nested_form(self):
        """Return an equivalent that only this engine accepts, with helper columns inlined and more formulas."""
        helpers = {c["name"]: c.get("derivation") for c in self.spec["columns"] if _HELPER.fullmatch(c.get("name", ""))}

        def inline_helpers(value):
            if isinstance(value, dict):
                return _convert_to_formula({key: inline_helpers(child) for key, child in value.items()})
            if isinstance(value, list):
                return [inline_helpers(child) for child in value]
            return inline_helpers(helpers[value]) if isinstance(value, str) and value in helpers else value

        columns = [inline_helpers(column) for column in self.spec["columns"] if column.get("name") not in helpers]
        return replace(self, spec=self.spec | {"columns": columns}, is_layered=False)

    def __str__(self):
        names = ("has_low_thresholds", "is_layered", "uses_file_options", "uses_explicit_fields", "parts")
        names += ("row_count", "seed", "codelists")
        settings = {name: getattr(self, name) for name in names}
        lines = [dump_documents([self.spec, *self.extra_documents.values()]).rstrip(), f"# {settings}"]
        for name, records in self.tables.items():
            present_values = [
                {field: value for field, value in record.items() if value is not None} for record in records
            ]
            lines += [f"# {name}: {record}" for record in present_values]
        return "\n".join(lines)


def _convert_to_formula(written):
    keyword, fields = next(iter(written.items()), (None, None))
    if keyword == "round_half_away_from_zero" and isinstance(fields.get("source"), str):
        return f"ROUND({fields['source']}, {fields.get('digits')})"
    if keyword in _FORMULAS and list(fields) == ["sources"] and all(isinstance(s, str) for s in fields["sources"]):
        return f"{_FORMULAS[keyword]}({', '.join(fields['sources'])})"
    return written


def find_uppercase_words(document):
    """Return every upper-case word in `document`, which includes every field that it names."""
    return set(re.findall(r"\b[A-Z]+\b", str(document)))
