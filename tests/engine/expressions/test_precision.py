import pytest

import yamaa
from tests.kit import derive_column, write_files


@pytest.mark.parametrize("parts", [None, 2])
def test_a_datetime_without_seconds_is_collected_to_the_minute(tmp_path, parts):
    spec = """
        domain: X
        keys: [USUBJID]
        input: {A: {path: a.csv, types: {M: datetime}}}
        output: {path: x.csv, columns: [USUBJID, READ, CONVERTED]}
        columns:
        - {name: USUBJID, type: str, derivation: A.USUBJID}
        - {name: READ, type: str, derivation: {precision: {type: datetime, source: A.M}}}
        - {name: ADTM, type: datetime, derivation: A.S}
        - {name: CONVERTED, type: str, derivation: {imputation_flag: {source: ADTM, part: time}}}
    """
    records = """
        USUBJID,M,S
        1,2025-03-04T08:30,2025-03-04T08:30:00
        2,2025-03-04T08:30:00,2025-03-04T08:30
        3,04MAR2025:08:30,
        4,04MAR2025:8:30:00,
        5,,
    """
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": spec, "a.csv": records})).run(parts=parts)
    expected = [("minute", None), ("second", "S"), ("minute", None), ("second", None), (None, None)]
    assert run.frame.select("READ", "CONVERTED").rows() == expected
    assert parts or run.inputs["A"].columns == ["USUBJID", "M", "S"]


@pytest.mark.parametrize(("clock", "expected"), [("08:30", "minute"), ("08:30:00", "second")])
def test_a_literal_has_the_precision_that_it_spells(clock, expected):
    assert derive_column(f"{{precision: {{type: datetime, source: \"DATETIME '2025-03-04T{clock}'\"}}}}") == [expected]
