"""Builds small specifications for tests."""

import tempfile
from pathlib import Path
from textwrap import dedent

import polars as pl

import yamaa

SPEC_HEADER = 'yamaa: "1.0"\ntype: spec\n'
TYPE_NAMES = {
    pl.String: "str",
    pl.Int64: "int",
    pl.Float64: "float",
    pl.Date: "date",
    pl.Datetime: "datetime",
    pl.Time: "time",
}
PARENT_SPEC = """
    domain: X
    keys: [N]
    input: {A: a.csv}
    output: {path: x.csv, columns: [N, V]}
    columns:
    - {name: N, type: int, derivation: A.N}
    - {name: V, type: str, derivation: {mapping: {source: A.S, dict: {a: first}, unmapped: other}}}
"""


def write_files(directory, files):
    """Write text files, and return the path of the first. A YAML file without a header gets SPEC_HEADER."""
    for name, text in files.items():
        text = dedent(text).lstrip("\n")
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        needs_header = name.endswith(".yaml") and not text.startswith("yamaa:") and "dict" not in name
        (directory / name).write_text(SPEC_HEADER * needs_header + text, encoding="utf-8", newline="\n")
    return directory / next(iter(files))


def run_derivation(derivation, type="str", extra="", tables=None, **columns):
    """Run one derivation, V, on columns that are given as lists and can be read by their bare names."""
    row_count = len(next(iter(columns.values()), [None]))
    frame = pl.DataFrame({"N": range(1, row_count + 1), **columns}, strict=False).cast({pl.Null: pl.String})
    tables = {"D": frame, **(tables or {})}
    declared = "".join(
        f"- {{name: {name}, type: {TYPE_NAMES[dtype.base_type()]}, derivation: D.{name}}}\n"
        for name, dtype in frame.schema.items()
    )
    inputs = ", ".join(f"{name}: {name}.parquet" for name in tables)
    text = f"domain: X\nkeys: [N]\nbase: D\ninput: {{{inputs}}}\noutput: {{path: x.csv, columns: [N, V]}}\n"
    text += f"columns:\n{declared}- name: V\n  type: {type}\n  derivation: {derivation}\n{dedent(extra)}"
    with tempfile.TemporaryDirectory() as directory:
        return yamaa.spec(write_files(Path(directory), {"spec.yaml": text})).run(inputs=tables)


def derive_column(derivation, type="str", extra="", tables=None, **columns):
    """The values of one derivation."""
    run = run_derivation(derivation, type, extra, tables, **columns)
    assert run.status == "succeeded", run
    return run.frame["V"].to_list()


def get_conditions(result):
    return [error.condition for error in result.errors]


def run_child_spec(directory, text):
    """Run the specification `text` as a child of `PARENT_SPEC`, on two records."""
    files = {"spec.yaml": f"parent: parent.yaml\n{text}", "parent.yaml": PARENT_SPEC, "a.csv": "N,S\n1,a\n2,b\n"}
    return yamaa.spec(write_files(directory, files)).run()
