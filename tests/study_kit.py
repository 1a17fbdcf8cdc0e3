"""Helpers for the browser tests of a whole study.

YAMAA_REVIEW_STUDY names the directory of the CDISC pilot study, with its specifications, `input` and `expected`. The
study is not part of this repository, so tests marked `requires_pilot` are skipped without it.
"""

import gzip
import os
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

PILOT_DIRECTORY = Path(name) if (name := os.environ.get("YAMAA_REVIEW_STUDY")) else None
requires_pilot = pytest.mark.skipif(not PILOT_DIRECTORY, reason="YAMAA_REVIEW_STUDY is not set")

SUBJECT = "01-710-1358"
MARKUP = "</script><img src=x onerror=alert(1)>"
MAXIMUM_AGE = 87


def copy_files(files, directory):
    """Copy `files` into the new `directory` as writable files, decompressing those that end in .gz."""
    directory.mkdir(parents=True)
    for file in files:
        if file.suffix == ".gz":
            (directory / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        else:
            shutil.copyfile(file, directory / file.name)
    return directory


def copy_pilot(directory):
    copy_files(PILOT_DIRECTORY.glob("*.yaml"), directory)
    copy_files(PILOT_DIRECTORY.glob("input/*"), directory / "input")
    return directory


def read_expected_adsl():
    return pl.read_parquet(PILOT_DIRECTORY / "expected/adsl.parquet")


def replace_text(file, old, new):
    """Replace the only occurrence of `old`, atomically, so that a file watcher never reads a partial file."""
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, old
    temporary_file = file.with_name(f".{file.name}")
    temporary_file.write_text(text.replace(old, new), encoding="utf-8")
    temporary_file.replace(file)


def read_records(file):
    return pl.read_csv(file, infer_schema=False)


def set_subject_field(file, name, value, *conditions):
    """Set the field `name` to `value` in the records of SUBJECT that meet `conditions`."""
    field = pl.when(pl.col("USUBJID") == SUBJECT, *conditions).then(pl.lit(value)).otherwise(name)
    read_records(file).with_columns(field.alias(name)).write_csv(file)


def create_revised_pilot(directory):
    """Copy the pilot and commit its specifications. Then apply a second data cut, two rule changes and a check."""
    copy_pilot(directory)
    for arguments in "init -q", "add *.yaml", "-c user.name=A -c user.email=a@example.invalid commit -qm Signed":
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", *arguments.split()], cwd=directory, env=environment, check=True)
    adsl, inputs = directory / "adsl.yaml", directory / "input"
    replace_text(adsl, "breaks: [65, 81]", "breaks: [75, 81]")
    replace_text(adsl, "DISDAYS / 30.4375", "DISDAYS / 28")
    replace_text(adsl, "path: adsl.parquet\n", "path: adsl.parquet\n  report: adsl-report.csv\n")
    check = f"verifications: [{{range: {{max: {MAXIMUM_AGE}, severity: warning}}}}]"
    replace_text(adsl, "derivation: DM.AGE\n", f"derivation: DM.AGE\n    {check}\n")
    read_records(inputs / "sc.csv").with_columns(SCMETHOD=pl.lit("INTERVIEW")).write_csv(inputs / "sc.csv")
    set_subject_field(inputs / "sc.csv", "SCSTRESN", "30")
    set_subject_field(inputs / "sc.csv", "SCTEST", MARKUP)
    set_subject_field(inputs / "mh.csv", "MHSTDTC", "2001-01-01", pl.col("MHCAT") == "PRIMARY DIAGNOSIS")
    read_records(inputs / "ae.csv").filter(pl.col("USUBJID") != SUBJECT).write_csv(inputs / "ae.csv")
    return directory


def find_cells(page, name, table="table.data"):
    """Return the body cells of the column `name` in the table that the selector `table` matches."""
    index = page.locator(f"{table} th[data-name={name}]").first.evaluate("heading => heading.cellIndex")
    return page.locator(f"{table} tbody tr > :nth-child({index + 1})")


def get_row_texts(rows):
    """Return the text of each cell of each row that the locator `rows` matches."""
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))")


def get_page_width(page):
    return page.evaluate("document.documentElement.scrollWidth")


def fill_review(page, name, *answers):
    for question, each in zip(("task", "data", "values"), answers, strict=True):
        page.check(f"[name=answer-{question}][value={each}]")
    page.fill("[name=reviewer]", name)
