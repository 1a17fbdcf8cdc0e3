"""The library's rules for findings, events, measures and SDTM, on their boundaries."""

import random
from datetime import date, timedelta

import polars as pl
import pytest
from kit import get_conditions, write_files

import yamaa


def make_dates(*days):
    """Day 0 is 2024-01-10."""
    return pl.Series([None if day is None else date(2024, 1, 10) + timedelta(day) for day in days], dtype=pl.Date)


def test_baseline_is_the_last_value_up_to_the_reference(derive_rows):
    rows = derive_rows(
        ["baseline(order = SEQ, by = USUBJID)", "change(ADT > TRTSDT)"],
        "ABLFL BASE CHG PCHG R2BASE",
        USUBJID=[*"AAAAA", "B", "B", "C"],
        SEQ=[1, 3, 2, 4, 5, 1, 2, 1],
        ADT=make_dates(-1, 0, 0, 0, 1, 0, 1, 1),
        TRTSDT=make_dates(*[0] * 8),
        AVAL=[1.0, -4.0, 2.0, None, -2.0, 0.0, 3.0, 1.0],
    )
    assert [row[0] for row in rows] == [None, "Y", None, None, None, "Y", None, None]
    assert [row[1:] for row in rows[3:]] == [
        (-4, None, None, None),
        (-4, 2, 50, 0.5),
        (0, None, None, None),
        (0, 3, None, None),
        (None, None, None, None),
    ]


def test_the_reference_range_includes_its_limits(derive_rows):
    cases = [
        (0.1 + 0.2, 0.1, 0.3),
        (0.1, 0.1, 0.3),
        (0.09, 0.1, None),
        (0.31, None, 0.3),
        (1, 0, None),
        (1, None, None),
    ]
    values, lows, highs = zip(*cases, (None, 0, 1), strict=True)
    rows = derive_rows(["reference_range"], "ANRIND", AVAL=values, ANRLO=lows, ANRHI=highs)
    assert [row[0] for row in rows] == ["NORMAL", "NORMAL", "LOW", "HIGH", "NORMAL", None, None]


def test_a_shift_names_a_missing_value(derive_values):
    columns = {"BNRIND": ["LOW", None], "ANRIND": ["HIGH", "LOW"]}
    assert derive_values("shift_text()", **columns) == ["LOW to HIGH", "NULL to LOW"]
    assert derive_values("shift_text(ANRIND, BNRIND, 'n/a')", **columns) == ["HIGH to LOW", "LOW to n/a"]


def test_visit_windows(derive_rows, run_rules):
    call = "visit_windows([['Baseline', 0, NULL, 1, 1], ['Week 1', 1, 2, 8, 11], ['Late', 2, 13, 15, NULL]])"
    assert derive_rows([call], "AVISIT AVISITN AWLO AWHI AWTDIFF AWU", ADY=[-1, 1, 2, 11, 12, 99, None]) == [
        ("Baseline", 0, None, 1, 1, "DAYS"),
        ("Baseline", 0, None, 1, 0, "DAYS"),
        ("Week 1", 1, 2, 11, 6, "DAYS"),
        ("Week 1", 1, 2, 11, 3, "DAYS"),
        (None,) * 6,
        ("Late", 2, 13, None, 84, "DAYS"),
        (None,) * 6,
    ]
    assert get_conditions(run_rules([{"use": call.replace("13", "11")}], "AVISIT", ADY=[11])) == ["assert_failed"]


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ({"ALT": 3, "BILI": 2}, "Y"),
        ({"ALT": 1, "AST": 3, "BILI": 2, "ALP": 1.99}, "Y"),
        ({"ALT": 2.99, "BILI": 2}, None),
        ({"ALT": 3, "BILI": 1.99}, None),
        ({"ALT": 3, "BILI": 2, "ALKPH": 2}, None),
        ({"ALT": 3}, None),
    ],
)
def test_hys_law(derive_values, ratios, expected):
    count = len(ratios)
    columns = {"PARAMCD": [*ratios, "BILI"], "AVAL": [*(round(0.7 * each, 6) for each in ratios.values()), 9.0]}
    columns |= {"USUBJID": ["A"] * (count + 1), "ADT": make_dates(*[0] * count, 1), "ANRHI": [0.7] * (count + 1)}
    assert derive_values("hys_law()", **columns) == [expected] * count + [None]


def test_treatment_emergent(derive_values):
    # start, end, first dose, last dose, the flag without a window, and with one of 30 days
    cases = [
        (-1, None, 0, 5, None, None),
        (0, 0, 0, 5, "Y", "Y"),
        (35, None, 0, 5, "Y", "Y"),
        (36, None, 0, 5, "Y", None),
        (99, None, 0, None, "Y", "Y"),
        (None, 0, 0, 5, "Y", "Y"),
        (None, -1, 0, 5, None, None),
        (None, None, None, None, None, None),
    ]
    *days, unlimited, limited = zip(*cases, strict=True)
    columns = {name: make_dates(*each) for name, each in zip(["ASTDT", "AENDT", "TRTSDT", "TRTEDT"], days, strict=True)}
    assert derive_values("treatment_emergent()", **columns) == list(unlimited)
    assert derive_values("treatment_emergent(30)", **columns) == list(limited)
    assert derive_values("treatment_emergent(0)", **columns)[1:3] == ["Y", None]


def test_on_treatment(derive_values):
    columns = {"ADT": make_dates(-1, 0, 0, 5, 6, 8, 99, None, 1), "TRTSDT": make_dates(*[0] * 8, None)}
    columns |= {"TRTEDT": make_dates(*[5] * 6, None, 5, None), "ATPT": [None, "PRE", None, "PRE", *[None] * 5]}
    flags = [derive_values(call, **columns) for call in ("on_treatment()", "on_treatment(2, ATPT = 'PRE')")]
    assert ["".join(flag or "." for flag in each) for each in flags] == [".YYY..YY.", "..YYY.YY."]


def test_first_occurrence(derive_values):
    columns = {"USUBJID": [*"AAAB"], "SEV": [1, 3, 3, 2]}
    assert derive_values("first_occurrence(USUBJID, [SEV DESC])", **columns) == [None, "Y", None, "Y"]
    assert derive_values("first_occurrence(USUBJID, [SEV DESC], SEV <> 3)", **columns) == ["Y", None, None, "Y"]


TIME_TO_EVENT = {
    "events": [["Progression", "PD", "KIND = 'PFS'", "ADRS", "ADT", "N"], ["Death", "DEATH"]],
    "censorings": [{"description": "Alive", "date": "ALIVE", "reason": "Last contact"}, ["Start", "STARTDT"]],
}


def test_time_to_event_agrees_with_a_row_by_row_oracle(derive_rows):
    generator = random.Random(1)
    subjects = [(generator.choice(["OS", "PFS"]), *generator.choices([None, None, 0, 1, 2], k=3)) for _ in range(200)]
    expected = []
    for number, (kind, progression, death, alive) in enumerate(subjects):
        events = [(progression if kind == "PFS" else None, "Progression"), (death, "Death")]
        events = [event for event in events if event[0] is not None]
        censoring = (0, "Start") if alive is None else (alive, "Alive")
        day, text = min(events, key=lambda event: event[0]) if events else censoring
        source = ("ADRS", "ADT", number) if text == "Progression" else (None,) * 3
        expected.append((day + 1, int(not events), text, "Last contact" if text == "Alive" else None, *source))
    kinds, *days = zip(*subjects, strict=True)
    columns = {name: make_dates(*each) for name, each in zip(["PD", "DEATH", "ALIVE"], days, strict=True)}
    names = "AVAL CNSR EVNTDESC CNSDTDSC SRCDOM SRCVAR SRCSEQ"
    uses = [{"time_to_event": TIME_TO_EVENT}]
    assert derive_rows(uses, names, KIND=kinds, STARTDT=make_dates(*[0] * 200), **columns) == expected


def test_an_event_before_the_start_stops_the_run(run_rules):
    columns = dict.fromkeys(["PD", "ALIVE", "STARTDT"], make_dates(0)) | {"DEATH": make_dates(-1), "KIND": ["OS"]}
    assert get_conditions(run_rules([{"use": {"time_to_event": TIME_TO_EVENT}}], "AVAL", **columns)) == [
        "assert_failed"
    ]


@pytest.mark.parametrize(
    ("call", "value", "expected"),
    [
        ("bmi(81, X)", 180, 25),
        ("bmi(81, X)", 0, None),
        ("bsa_mosteller(80, X)", 180, 2),
        ("bsa_dubois(70, X)", 170, 0.007184 * 170**0.725 * 70**0.425),
        ("mean_arterial_pressure(X, 80)", 110, 90),
        ("qtc_bazett(400, X)", 640, 500),
        ("qtc_bazett(400, X)", 0, None),
        ("qtc_fridericia(400, X)", 512, 500),
        ("qtc_sagie(400, X)", 500, 477),
        ("egfr_ckd_epi(X, 'mg/dL', 50, 'F')", 0.7, 142 * 0.9938**50 * 1.012),
        ("egfr_ckd_epi(X, 'mg/dL', 50, 'F')", 0.35, 142 * 0.5**-0.241 * 0.9938**50 * 1.012),
        ("egfr_ckd_epi(X, 'mg/dL', 50, 'M')", 0.45, 142 * 0.5**-0.302 * 0.9938**50),
        ("egfr_ckd_epi(X, 'umol/L', 50, 'M')", 1.8 * 88.42, 142 * 2**-1.2 * 0.9938**50),
        ("egfr_ckd_epi(X, 'mg/dL', 50, 'U')", 1, None),
        ("egfr_ckd_epi(X, 'mg/dL', 50, 'M')", 0, None),
        ("egfr_mdrd(X, 'mg/dL', 50, 'M', 'WHITE')", 2, 175 * 2**-1.154 * 50**-0.203),
        ("egfr_mdrd(X, 'mg/dL', 50, 'F', 'BLACK OR AFRICAN AMERICAN')", 1, 175 * 50**-0.203 * 0.742 * 1.212),
    ],
)
def test_a_measure_and_its_missing_value(derive_values, call, value, expected):
    assert derive_values(call, "float", X=[float(value), None]) == [pytest.approx(expected), None]


def test_an_unknown_creatinine_unit_stops_the_run(run_rules):
    column = {"name": "V", "type": "float", "derivation": "egfr_ckd_epi(X, U, 50, 'F')"}
    assert get_conditions(run_rules([column], "V", X=[0.1], U=["mmol/L"])) == ["unmapped_value"]


def test_sequence_and_study_days(derive_rows):
    texts = ["2024-01-10T08:00", "2024-01-09", "2024-01", "2024-01-11"]
    uses = ["sequence(AE, AESTDTC)", "study_days(AE, START)"]
    rows = derive_rows(uses, "AESEQ AESTDY", USUBJID=[*"AAAB"], AESTDTC=texts, START=["2024-01-10T12:00"] * 4)
    assert rows == [(3, 1), (2, -1), (1, None), (1, 2)]


def test_epoch(derive_rows):
    elements = [
        ("A", "TREATMENT", "2024-01-10T10:00", "2024-01-20"),
        ("A", "SCREENING", "2024-01-01", "2024-01-10T10:00"),
        ("A", "FOLLOW-UP", "2024-01-25", None),
    ]
    cases = {
        "2023-12-31": None,
        "2024-01-01T00:00": "SCREENING",
        "2024-01-10T09:59": "SCREENING",
        "2024-01-10T10:00": "TREATMENT",
        "2024-01-10": "TREATMENT",
        "2024-01-20T23:59": "TREATMENT",
        "2024-01-21": None,
        "2030-01-01": "FOLLOW-UP",
        "2024-01": None,
        None: None,
    }
    tables = {"SE": pl.DataFrame(elements, ["USUBJID", "EPOCH", "SESTDTC", "SEENDTC"], orient="row")}
    rows = derive_rows(["epoch(DTC)"], "EPOCH", tables, USUBJID=["A"] * len(cases), DTC=[*cases])
    assert [row[0] for row in rows] == [*cases.values()]


def make_supplement(*records):
    return {"SUPP": pl.DataFrame(records, ["USUBJID", "IDVAR", "IDVARVAL", "QNAM", "QVAL"], orient="row")}


def test_qualifiers_become_columns(derive_rows):
    tables = make_supplement(("A", "SEQ", "   2", "X", "x"), ("A", "SEQ", "1", "Y", "7"), ("B", None, None, "Z", "z"))
    uses = ["supp_in(SUPP, [X, [Y, 'Label', int]], SEQ)", "supp_in(SUPP, Z)"]
    rows = derive_rows(uses, "X Y Z", tables, USUBJID=[*"AAB"], SEQ=[1.0, 2.0, 2.0])
    assert rows == [(None, 7, None), ("x", None, None), (None, None, "z")]


@pytest.mark.parametrize(("idvar", "condition"), [("SEQ", "multiple_matches"), ("GRPID", "unmapped_value")])
def test_an_ambiguous_qualifier_stops_the_run(run_rules, idvar, condition):
    tables = make_supplement(("A", "SEQ", "1", "X", "x"), ("A", idvar, "1", "X", "y"))
    run = run_rules([{"use": "supp_in(SUPP, X, SEQ)"}], "X", tables, USUBJID=["A"], SEQ=[1])
    assert get_conditions(run) == [condition]


@pytest.mark.parametrize(("argument", "link"), [(", AESEQ", ("AESEQ", "1")), ("", (None, None))])
def test_columns_become_qualifiers(tmp_path, argument, link):
    spec = f"""
        library: 1
        domain: SUPPAE
        keys: [USUBJID, QNAM]
        input: {{AE: ae.csv}}
        output: {{path: x.csv, columns: [STUDYID, RDOMAIN, USUBJID, IDVAR, IDVARVAL, QNAM, QLABEL, QVAL, QORIG, QEVAL]}}
        columns:
          - use: supp_out(AE, [[X, 'It''s X', CRF], [Y, 'Y', DERIVED, SPONSOR, flag(AE.X = 'x')]]{argument})
    """
    path = write_files(tmp_path, {"spec.yaml": spec, "ae.csv": "STUDYID,USUBJID,AESEQ,X\nS,A,1,x\nS,B,1,\n"})
    assert yamaa.spec(path).run().frame.rows() == [
        ("S", "AE", "A", *link, "X", "It's X", "x", "CRF", None),
        ("S", "AE", "A", *link, "Y", "Y", "Y", "DERIVED", "SPONSOR"),
    ]


def test_analysis_datetime(derive_rows):
    use = "analysis_datetime(AST, 'Analysis Start', impute(DTC, type = datetime, month = 1, day = first, time = first))"
    texts = ["2024-01-02T08:30:15", "2024-01-02T08", "2024-01", "2024", None]
    assert derive_rows([use], "ASTDT ASTDTF ASTTMF ASTDY", DTC=texts, TRTSDT=[date(2024, 1, 2)] * 5) == [
        (date(2024, 1, 2), None, None, 1),
        (date(2024, 1, 2), None, "M", 1),
        (date(2024, 1, 1), "D", "H", -1),
        (date(2024, 1, 1), "M", "H", -1),
        (None, None, None, None),
    ]


def test_analysis_sequence(run_rules):
    run = run_rules([{"use": "analysis_sequence([X NULLS LAST])"}], "ASEQ", USUBJID=list("AAAB"), X=[None, 2, 2, 1])
    assert (run.frame["ASEQ"].to_list(), run.output.labels["ASEQ"]) == ([3, 1, 2, 1], "Analysis Sequence Number")
