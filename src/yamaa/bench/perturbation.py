"""Perturbed inputs, on which a hard-coded answer is wrong.

Perturbations preserve what a prompt may assume: joins between files, ties, zeros and leap years.
"""

import random
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from pathlib import Path

import polars as pl

from yamaa import formats
from yamaa.kernels.distinct import map_in_python
from yamaa.system.paths import is_same_file

Tables = Mapping[Path, pl.DataFrame]

_SUBJECT_NAME = re.compile(r"U?SUBJID|RSUBJID|SUBJECT|SUBJECTKEY|PATNUM", re.IGNORECASE)
_MEASUREMENT_NAME = re.compile(r"(^AGE|STRESN|STRESC|ORRES|AVAL|DOSE)$", re.IGNORECASE)
_IDENTIFIER_NAME = re.compile(r"(NUM|SEQ|ID|CD|VISITN|KEY)$", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_DATE = re.compile(r"((?:[0-9]{2})?[A-Za-z]{3}|[0-9]{2}/[0-9]{2}/|)(19[3-9][0-9]|20[0-9][0-9])((?:-[-0-9T:]+)?)")
_LAST_DIGITS = re.compile(r"[0-9]{1,2}(?=[^0-9]*$)")


def read_tables(directory: Path, excluded_paths: Collection[Path]) -> Tables:
    """Read the CSV and Parquet files under `directory` but `excluded_paths`. Other files are not perturbed."""
    return {
        path.relative_to(directory): formats.read_table(formats.ScanOptions(path))
        for path in sorted(directory.rglob("*"))
        if path.suffix.lower() in (".csv", ".parquet") and not any(is_same_file(path, each) for each in excluded_paths)
    }


def drop_subjects(tables: Tables, rng: random.Random) -> Tables:
    """Drop every third subject. Subjects are identified by their last two digits, which SUBJID and USUBJID share."""

    def select_suffix(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String).str.tail(2)

    subject_columns = {
        path: subjects[0] for path, table in tables.items() if (subjects := _find_subject_columns(table))
    }
    suffixes = sorted(
        {
            each
            for path, name in subject_columns.items()
            for each in tables[path].select(select_suffix(name))[name].drop_nulls()
        }
    )
    dropped = suffixes[rng.randrange(min(3, len(suffixes) or 1)) :: 3]
    kept = {path: tables[path].remove(select_suffix(name).is_in(dropped)) for path, name in subject_columns.items()}
    return {**tables, **kept}


def perturb_values(tables: Tables, rng: random.Random) -> Tables:
    """Renumber subjects, move dates back by a multiple of 4 years, and scale measurements by up to 15%."""
    digits = "".join(rng.sample("0123456789", 10))
    renumbering, years, salt = str.maketrans("0123456789", digits), 4 * rng.randint(1, 3), rng.random()

    def renumber_subject(text: str) -> str:
        return _LAST_DIGITS.sub(lambda match: match[0].translate(renumbering), text)

    def shift_date(text: str) -> str:
        match = _DATE.fullmatch(text)
        return f"{match[1]}{int(match[2]) - years}{match[3]}" if match else text

    def scale_measurement(text: str) -> str:
        if not _NUMBER.fullmatch(text):
            return text
        factor = Decimal(random.Random(f"{salt} {float(text)}").uniform(0.85, 1.15))
        return str((Decimal(text) * factor).quantize(Decimal(text)))

    def perturb_column(column: pl.Series, has_subjects: bool) -> pl.Series:
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.offset_by(f"-{years}y")
        text = column.cast(pl.String)
        values = text.drop_nulls().unique().to_list()
        transform: Callable[[str], str] | None = None
        if _SUBJECT_NAME.fullmatch(column.name):
            transform = renumber_subject
        elif any(_DATE.fullmatch(value) and len(value) > 4 for value in values):
            transform = shift_date
        elif has_subjects and _is_measurement(column.name, values):
            transform = scale_measurement
        return (
            map_in_python(text, transform, pl.String()).cast(column.dtype).alias(column.name) if transform else column
        )

    return {
        path: pl.DataFrame([perturb_column(each, bool(_find_subject_columns(table))) for each in table])
        for path, table in tables.items()
    }


PERTURBATIONS = {"fewer-subjects": drop_subjects, "other-values": perturb_values}


def _find_subject_columns(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if _SUBJECT_NAME.fullmatch(name)]


def _is_measurement(name: str, values: list[str]) -> bool:
    decimals = all(map(_NUMBER.fullmatch, values)) and any("." in value for value in values)
    return bool(_MEASUREMENT_NAME.search(name)) or (decimals and not _IDENTIFIER_NAME.search(name))
