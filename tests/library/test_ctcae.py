"""Each CTCAE criterion on both sides of each of its boundaries."""

import re
from datetime import date

import polars as pl
import pytest
from kit import get_conditions

# test, unit, direction, and the boundaries of grades 1 to 4. A value just beyond a boundary has its grade, and one
# on it has not, unless the boundary starts with "=". "-" is a grade that no value gives.
COMMON = """
    ALB g/L low 35 30 20 -        ALB g/dL low 3.5 3 2 -        APTT s high 1.1 1.65 2.75 -
    CA mmol/L low 2.1 2 1.75 1.5  CA mg/dL low 8.5 8 7 6        CA mmol/L high 2.6 2.9 3.1 3.4
    CA mg/dL high 10.2 11.5 12.5 13.5   CAION mmol/L low 1.1 1 0.9 0.8    CAION mmol/L high 1.3 1.5 1.6 1.8
    CD4 10^9/L low 0.6 0.5 0.2 0.05     CHOL mmol/L high 5.2 7.75 10.34 12.92   CHOL mg/dL high 200 300 400 500
    CK U/L high 1.1 2.75 5.5 11   GLUC mmol/L low 3.9 3 2.2 1.7   GLUC mg/dL low 70 55 40 30
    HAPTOG g/L low 0.3 - - -      HGB g/L low 120 100 80 -      HGB g/dL low 12 10 8 -
    HGB mmol/L low 7.4 6.2 4.9 -  HGB g/L high 160 180 200 -    HGB g/dL high 16.1 18.1 20.1 -
    HGB mmol/L high 10 11.24 12.48 -    K mmol/L low - 3.5 3 2.5      K mEq/L high 5.1 5.5 6 7
    LYM GI/L low 1 0.8 0.5 0.2    LYM 10^3/uL high - 4 20 -     MG mmol/L low 0.7 0.5 0.4 0.3
    MG mg/dL low 1.7 1.2 0.9 0.7  MG mmol/L high 1 - 1.23 3.3   MG mg/dL high 2.2 - 3 8
    NEUT 10^9/L low 2 1.5 1 0.5   PLAT 10^9/L low 150 75 50 25  SODIUM mmol/L low 135 - 130 120
    SODIUM mmol/L high 145 150 155 160  TRIG mmol/L high =1.71 3.42 5.7 11.4    TRIG mg/dL high =150 300 500 1000
    WBC 10^9/L low 4 3 2 1        WBC 10^9/L high - - 100 -     AMYLASE U/L high 1.1 1.65 2.2 5.5
    LIPASET U/L high 1.1 1.65 2.2 5.5   ALP U/L high 1.1 2.75 5.5 22  ALT U/L high 0.7 2.1 3.5 14
    AST U/L high 0.7 2.1 3.5 14   BILI umol/L high 0.7 1.05 2.1 7     GGT U/L high 1.1 2.75 5.5 22
"""
BOUNDARIES = {
    4: COMMON + """
    GLUC mmol/L high - - 13.9 27.8      GLUC mg/dL high - - 250 500   GLUCFAST mmol/L high 6 8.9 13.9 27.8
    GLUCFAST mg/dL high 100 160 250 500     GLUCFAST mmol/L low 3.9 3 2.2 1.7   GLUCFAST mg/dL low 70 55 40 30
    PHOS mmol/L low 0.9 0.8 0.6 0.3     PHOS mg/dL low 2.7 2.5 2 1    URATE umol/L high - - 420 590
    URATE mmol/L high - - 0.42 0.59     URATE mg/dL high - - 7 10
    """,
    5: COMMON + "LDH U/L high 250 - - -   URATE umol/L high - - 420 -   CREAT umol/L high 0.7 1.05 2.1 4.2",
}  # fmt: skip


@pytest.fixture
def grade_values(run_rules):
    """Grade rows of a test, a unit, a value, two limits and a baseline. Each follows a baseline record of its own."""

    def grade_values(version, rows, names="ATOXGRL ATOXGRH"):
        records = [
            (str(number), test, unit, value, low, high, base, date(2024, 1, day), flag)
            for number, (test, unit, later_value, low, high, base) in enumerate(rows)
            for value, day, flag in ((base, 1, "Y"), (later_value, 2, None))
        ]
        schema = dict.fromkeys(["USUBJID", "LBTESTCD", "LBSTRESU"], pl.String)
        schema |= dict.fromkeys(["AVAL", "ANRLO", "ANRHI", "BASE"], pl.Float64) | {"ADT": pl.Date, "ABLFL": pl.String}
        call = {f"ctcae_{version}": {"tests": sorted({row[0] for row in rows} - {"PH"}), "by": "USUBJID"}}
        return run_rules([{"use": call}], names, **pl.DataFrame(records, schema, orient="row").to_dict())

    return grade_values


@pytest.mark.parametrize("version", [4, 5])
def test_every_boundary(grade_values, version):
    rows, expected = [], []
    for test, unit, direction, *boundaries in re.findall(r"(\S+) +" * 6 + r"(\S+)", BOUNDARIES[version]):
        grades = [(str(grade), text) for grade, text in enumerate(boundaries, 1) if text != "-"]
        limit, step, previous = float(grades[0][1].lstrip("=")), 1e-6 if direction == "high" else -1e-6, "0"
        for grade, text in grades:
            start = float(text.lstrip("=")) - step * text.startswith("=")
            rows += [(test, unit, value, limit, limit, None) for value in (start, start + step)]
            expected += [(direction, previous), (direction, grade)]
            previous = grade
    actual = grade_values(version, rows).frame.rows()[1::2]
    graded = [
        (direction, row[1 if direction == "low" else 2]) for row, (direction, _) in zip(actual, expected, strict=True)
    ]
    assert len(rows) > 250
    assert list(zip(rows, graded, strict=True)) == list(zip(rows, expected, strict=True))


# test, unit, value, lower limit, upper limit, baseline, and the grade under versions 4 and 5
RELATIVE_CASES = [
    ("ALT", "U/L", 149, None, 40, 100, "2", "0"),
    ("ALT", "U/L", 150, None, 40, 100, "2", "1"),
    ("ALT", "U/L", 300, None, 40, 100, "3", "1"),
    ("ALT", "U/L", 301, None, 40, 100, "3", "2"),
    ("ALT", "U/L", 41, None, 40, 40, "1", "1"),
    ("ALT", "U/L", 41, None, None, 40, None, None),
    ("ALT", None, None, None, 40, 40, None, None),
    ("AST", None, 150, None, 40, 100, "2", "1"),
    ("ALP", "U/L", 399, None, 100, 200, "2", "0"),
    ("GGT", "U/L", 400, None, 100, 200, "2", "1"),
    ("BILI", "umol/L", 30, None, 20, 30, "1", "0"),
    ("BILI", "umol/L", 31, None, 20, 30, "2", "1"),
    ("CREAT", "umol/L", 60, None, 100, 60, "0", "0"),
    ("CREAT", "umol/L", 90, None, 100, 60, "1", "0"),
    ("CREAT", "umol/L", 91, None, 100, 60, "2", "2"),
    ("CREAT", "umol/L", 181, None, 100, 60, "3", "3"),
    ("CREAT", "umol/L", 601, None, 100, 60, "4", "4"),
    ("CREAT", "umol/L", 90, None, 100, None, None, "0"),
    ("HGB", "g/L", 190, 120, 160, 170, "1", "2"),
    ("HGB", "g/L", 170, 120, 160, 170, "0", "1"),
    ("HGB", "g/L", 130, 120, None, 170, None, None),
    ("HGB", "g/L", 90, None, None, None, "-2", "-2"),
    ("HGB", None, 90, 120, 160, None, None, None),
    ("INR", None, 1.15, None, 1.1, 1.15, "1", "0"),
    ("INR", None, 1.21, None, 1.3, 1.21, "0", "1"),
    ("INR", None, 1.6, None, 1.2, 1.5, "1", "2"),
    ("INR", None, 2.3, None, 1.2, 0.9, "3", "3"),
    ("FIBRINO", "g/L", 3, 2, None, 4, "-2", "0"),
    ("FIBRINO", "g/L", 1.9, 2, None, 3.8, "-3", "-3"),
    ("FIBRINO", "g/L", 1.5, 2, None, 1.5, "-1", "-1"),
    ("FIBRINO", "mg/dL", 49, 100, None, 60, "-4", "-4"),
    ("PH", None, 7, 7.35, 7.45, None, None, None),
]


@pytest.mark.parametrize("version", [4, 5])
def test_baselines_and_missing_values(grade_values, version):
    grades = grade_values(version, [case[:6] for case in RELATIVE_CASES], "ATOXGR").frame["ATOXGR"].to_list()[1::2]
    assert [(*case[:6], grade) for case, grade in zip(RELATIVE_CASES, grades, strict=True)] == [
        (*case[:6], case[version + 2]) for case in RELATIVE_CASES
    ]


def test_version_5_grades_the_baseline_itself_against_the_upper_limit(grade_values):
    rows = [("ALT", "U/L", 250, None, 40, 250), ("EOS", "10^9/L", 0.7, None, 0.5, 0.6), ("EOS", "%", 6, None, 5, 6)]
    assert grade_values(5, rows, "ATOXDSCH ATOXGR BTOXGR").frame.drop("N").rows()[1::2] == [
        ("Alanine aminotransferase increased", "0", "3"),
        ("Eosinophilia", "1", "0"),
        ("Eosinophilia", "0", "0"),
    ]


@pytest.mark.parametrize(
    ("test", "unit", "condition"), [("PLAT", "/mm3", "assert_failed"), ("PLT", "GI/L", "invalid_call")]
)
def test_an_unknown_unit_or_test_is_refused(grade_values, test, unit, condition):
    assert get_conditions(grade_values(4, [(test, unit, 60_000, 150_000, None, None)])) == [condition]
