"""Runs a specification on lists of records, and checks that the tools around the engine agree with the run."""

import polars as pl
from kit import write_files

import yamaa
from yamaa.describe.descriptions import describe_column
from yamaa.describe.lines import format_lines
from yamaa.qc.explain import Explainer

SCHEMA = {"USUBJID": pl.String, "N": pl.Int64, "X": pl.Int64, "Y": pl.Int64, "S": pl.String}
HEADER = """
domain: OUT
base: A
input: {A: {path: A.parquet, key: [USUBJID]}, B: {path: B.parquet, key: [USUBJID]}}
"""
COPIED_COLUMNS = "".join(
    f"- {{name: {name}, type: {'int' if dtype == pl.Int64 else 'str'}, derivation: A.{name}}}\n"
    for name, dtype in SCHEMA.items()
)


def draw_records(random, count):
    """N is unique and shuffled. The other fields repeat, and X, Y and S may be missing."""
    return [
        {
            "USUBJID": random.choice("abbbcd"),
            "N": number,
            "X": random.choice([None, 0, 1, 2, 3, 4]),
            "Y": random.choice([None, 1, 2, 3, 4]),
            "S": random.choice([None, "P", "P", "Q", "R"]),
        }
        for number in random.sample(range(count), count)
    ]


def write_spec(directory, text, a=(), b=()):
    """Write the inputs A and B, and a specification in which `text` follows HEADER."""
    for name, records in (("A", a), ("B", b)):
        pl.DataFrame(list(records), schema=SCHEMA).write_parquet(directory / f"{name}.parquet")
    return yamaa.spec(write_files(directory, {"spec.yaml": HEADER + text}))


def make_record_spec(columns, rest="", output=""):
    """One row for each record of A, with its fields as columns. `columns` gives the int columns that are added."""
    added = "".join(f"- {{name: {name}, type: int, derivation: {value}}}\n" for name, value in columns.items())
    header = f"keys: [USUBJID, N]\noutput: {{path: out.csv, columns: [USUBJID, N, {', '.join(columns)}], {output}}}"
    return f"{header}\n{rest}\ncolumns:\n{COPIED_COLUMNS}{added}"


def run_rows(spec):
    """Return the output rows, after comparing them with a partitioned run and with the explanation of each cell."""
    run = spec.run(coverage=True)
    assert run.status == "succeeded", run
    assert spec.run(parts=2).frame.equals(run.frame)
    explainer = Explainer(run)
    for column in run.frame.columns[2:]:
        cells = explainer.cells(column, range(run.frame.height))
        assert [cell.value for cell in cells] == run.frame[column].to_list()
        assert [cell.row for cell in cells] == list(range(run.frame.height))
    return run.frame.rows()


def describe_rule(spec, column):
    return " ".join(format_lines(describe_column(spec.plan(), column)).split())
