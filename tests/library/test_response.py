"""The RECIST rules: each boundary as a row of a table, and every short sequence against a row-by-row oracle."""

import json
from datetime import date, timedelta
from itertools import pairwise, product

import polars as pl
import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.describe.descriptions import describe_column, describe_template
from yamaa.describe.lines import format_lines
from yamaa.describe.variables import find_working_variables

START = date(2024, 1, 1)
RANKING = ["CR", "PR", "SD", "NON-CR/NON-PD", "PD", "NE"]


def run_recist(directory, subjects, arguments=""):
    """`subjects` maps each subject to its assessments, as pairs of a response and the days since START."""
    records = [(name, response, START + timedelta(day)) for name, each in subjects.items() for response, day in each]
    schema = {"USUBJID": pl.String, "AVALC": pl.String, "ADT": pl.Date}
    inputs = {
        "RS": pl.DataFrame(records, schema, orient="row").with_columns(RSSEQ=pl.int_range(pl.len())),
        "ADSL": pl.DataFrame({"USUBJID": list(subjects), "RANDDT": START}),
    }
    types = {"USUBJID": "str", "AVALC": "str", "ADT": "date", "RSSEQ": "int"}
    spec = {
        "yamaa": "1.0",
        "type": "spec",
        "library": 1,
        "domain": "ADRS",
        "keys": ["USUBJID", "ASEQ"],
        "input": {"RS": "rs.parquet", "ADSL": {"path": "adsl.parquet", "key": ["USUBJID"]}},
        "output": {"path": "adrs.csv", "columns": ["USUBJID", "ASEQ", "PARAMCD", "AVALC", "ADT"]},
        "rows": [
            {
                "id": "all",
                "dataset": "RS",
                "derivations": {"PARAMCD": "'OVR'"} | {name: f"RS.{name}" for name in types},
            },
            {"use": "recist_best_response(BOR)"},
            {"use": "recist_best_response(CBOR, RECIST_CONFIRMED)"},
            {"use": "subject_event(CRSP, RECIST_CONFIRMED IN ('CR', 'PR'))"},
        ],
        "columns": [
            *({"name": name, "type": type} for name, type in (types | {"PARAMCD": "str"}).items()),
            {"use": f"recist(ADSL.RANDDT{arguments})"},
            {"use": "sequence(A, [PARAMCD])"},
        ],
    }
    return yamaa.spec(write_files(directory, {"spec.yml": json.dumps(spec)})).run(inputs=inputs)


def derive_parameters(directory, subjects, arguments=""):
    """Return the BOR, CBOR and CRSP of each subject, each as its value and its day."""
    run = run_recist(directory, subjects, arguments)
    assert run.status == "succeeded", run
    parameters = {name: [] for name in subjects}
    for name, _, code, value, day in run.frame.iter_rows():
        if code != "OVR":
            parameters[name].append((value, day and (day - START).days))
    return parameters


def parse_assessments(text):
    return [(response or None, int(day)) for response, day in (each.split("@") for each in text.split())]


BOUNDARIES = [  # the assessments, the best response, the best confirmed response
    ("SD@41", "NE@41", "NE@41"),
    ("SD@42", "SD@42", "SD@42"),
    ("NON-CR/NON-PD@41 NON-CR/NON-PD@42", "NON-CR/NON-PD@42", "NON-CR/NON-PD@42"),
    ("SD@41 PD@80", "PD@80", "PD@80"),
    ("CR@41", "CR@41", "NE@41"),
    ("CR@42", "CR@42", "SD@42"),
    ("CR@10 CR@37", "CR@10", "NE@10"),
    ("CR@10 CR@38", "CR@10", "CR@10"),
    ("CR@38 CR@10", "CR@10", "CR@10"),
    ("PR@10 CR@38", "CR@38", "PR@10"),
    ("CR@10 PR@50", "CR@10", "SD@50"),
    ("CR@10 PR@20 CR@50", "CR@10", "PR@20"),
    ("PR@10 CR@20 PR@50", "CR@20", "SD@50"),
    ("PR@10 NE@20 PR@50", "PR@10", "PR@10"),
    ("PR@10 NE@20 NE@30 PR@50", "PR@10", "SD@50"),
    ("PR@10 PR@38 NE@40 NE@50 PR@60", "PR@10", "PR@10"),
    ("PR@10 SD@20 PR@50", "PR@10", "SD@50"),
    ("PR@10 PD@20 PR@50 CR@90", "PR@10", "PD@20"),
    ("CR@50 SD@50 NE@50", "SD@50", "SD@50"),
    ("PD@-1 PR@0 PR@28", "PR@0", "PR@0"),
    ("PR@10 @20 @30 PR@40", "PR@10", "PR@10"),
]


def test_boundaries(tmp_path):
    parameters = derive_parameters(tmp_path, {text: parse_assessments(text) for text, *_ in BOUNDARIES})
    expected = {text: parse_assessments(" ".join(responses)) for text, *responses in BOUNDARIES}
    assert {text: values[:2] for text, values in parameters.items()} == expected


def test_a_subject_without_a_counted_assessment(tmp_path):
    parameters = derive_parameters(tmp_path, {"none": [], "early": [("CR", -1)]})
    assert list(parameters.values()) == [[("MISSING", None), ("MISSING", None), ("N", None)]] * 2


@pytest.mark.parametrize(
    ("arguments", "text", "expected"),
    [
        (", stable_days = 35", "SD@34 SD@35", ("SD", 35)),
        (", confirmation_days = 0", "CR@10", ("NE", 10)),
        (", confirmation_days = 21", "CR@10 CR@31", ("CR", 10)),
        (", max_not_evaluable = 0", "CR@10 NE@20 CR@40", ("NE", 10)),
    ],
)
def test_the_limits_are_parameters(tmp_path, arguments, text, expected):
    assert derive_parameters(tmp_path, {"A": parse_assessments(text)}, arguments)["A"][1] == expected


def test_an_unknown_response_stops_the_run(tmp_path):
    assert get_conditions(run_recist(tmp_path, {"A": [("Complete", 50)]})) == ["unmapped_value"]


def is_confirmed(assessments):
    """Whether the later assessments confirm the first."""
    (response, day), *later = assessments
    for count, (other, other_day) in enumerate(later, 2):
        if other_day >= day + 28 and other in ("CR", response):
            ranks = [RANKING.index(each) for each, _ in assessments[:count] if each != "NE"]
            return count - len(ranks) <= 1 and all(left >= right for left, right in pairwise(ranks))
    return False


def compute_parameters(assessments):
    end = next((index + 1 for index, (response, _) in enumerate(assessments) if response == "PD"), None)
    counted, plain, confirmed = assessments[:end], [], []
    for index, (response, day) in enumerate(counted):
        plain.append(("NE" if response in ("SD", "NON-CR/NON-PD") and day < 42 else response, day))
        is_unconfirmed = response in ("CR", "PR") and not is_confirmed(counted[index:])
        confirmed.append((("SD" if day >= 42 else "NE"), day) if is_unconfirmed else plain[-1])
    best = [min(each, key=lambda pair: RANKING.index(pair[0])) for each in (plain, confirmed)]
    return [*best, next((("Y", day) for response, day in confirmed if response in ("CR", "PR")), ("N", None))]


def test_every_sequence_of_four_assessments(tmp_path):
    sequences = product(product(RANKING, repeat=4), [(14, 28, 42, 56), (14, 21, 35, 70)])
    subjects = {str(number): list(zip(*each, strict=True)) for number, each in enumerate(sequences)}
    assert derive_parameters(tmp_path, subjects) == {name: compute_parameters(each) for name, each in subjects.items()}


def test_each_rule_is_described_once_where_it_applies(tmp_path):
    plan = run_recist(tmp_path, {"A": []}).plan
    working = [format_lines(variable.rule) for variable in find_working_variables(plan)]
    assert sum("A CR is confirmed by" in " ".join(text.split()) for text in working) == 1
    assert sum("Rule recist: see RECIST_" in text for text in working) == len(working) - 2  # RSSEQ calls no rule
    assert any(text.startswith("Label: Response, Confirmation Required") for text in working)
    assert format_lines(describe_template(plan, plan.templates[1])).startswith(
        "Rule recist_best_response: The parameter BOR"
    )
    assert "Rule " not in format_lines(describe_column(plan, "ADT"))
