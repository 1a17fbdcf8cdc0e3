"""`pivot` selects one record for each listed name."""

from random import Random

import pytest
from kit import get_conditions
from row_kit import describe_rule, draw_records, make_record_spec, run_rows, write_spec


def make_pivot_spec(options="", pivot="name: S, value: X, fields: [P, Q]", columns=None, dataset="B"):
    lookup = f"{{id: L, dataset: {dataset}, key: [USUBJID], pivot: {{{pivot}}}, {options}}}"
    return make_record_spec(columns or {"VP": "L.P", "VQ": "L.Q"}, f"intermediates: [{lookup}]")


@pytest.mark.parametrize("seed", range(3))
def test_each_name_selects_and_answers_absence_on_its_own(tmp_path, seed):
    random = Random(seed)
    a, b = draw_records(random, 20), draw_records(random, seed * 20)
    text = make_pivot_spec("filter: B.S <> 'R' AND B.Y <= OUT.Y, order_by: [B.N], keep: last, absent: -1")

    def select_value(row, name):
        candidates = [each for each in b if (each["USUBJID"], each["S"]) == (row["USUBJID"], name)]
        candidates = [each for each in candidates if each["Y"] and row["Y"] and each["Y"] <= row["Y"]]
        return max(candidates, key=lambda each: each["N"])["X"] if candidates else -1

    expected = [(select_value(row, "P"), select_value(row, "Q")) for row in a]
    assert [row[2:] for row in run_rows(write_spec(tmp_path, text, a, b))] == expected


@pytest.mark.parametrize(
    ("subject", "name", "expected"),
    [
        ("a", "Q", []),
        ("a", "P", ["multiple_matches"]),
        ("a", "R", ["unlisted_pivot_name"]),
        ("a", None, ["unlisted_pivot_name"]),
        ("z", "R", []),
    ],
)
def test_only_a_candidate_must_have_a_listed_and_unique_name(tmp_path, subject, name, expected):
    b = [{"USUBJID": "a", "S": "P"}, {"USUBJID": subject, "S": name}]
    spec = write_spec(tmp_path, make_pivot_spec(), [{"USUBJID": "a", "N": 1}], b)
    assert get_conditions(spec.run()) == get_conditions(spec.run(parts=2)) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"options": "require_match: true"}, "prohibited_construct"),
        ({"options": "columns: [X]"}, "prohibited_construct"),
        ({"dataset": "SELF"}, "prohibited_construct"),
        ({"pivot": "name: N, value: X, fields: [P, Q]"}, "incompatible_input_type"),
        ({"pivot": "name: S, value: Z, fields: [P, Q]"}, "unknown_field"),
        ({"pivot": "name: S, value: X, fields: []"}, "invalid_field_type"),
        ({"pivot": "name: S, value: X, fields: [P, Q, P]"}, "duplicate_derivation"),
        ({"pivot": "name: S, value: X, fields: [P, Q, Y]"}, "duplicate_derivation"),
        ({"columns": {"V": "L.X"}}, "unknown_field"),
    ],
)
def test_an_invalid_pivot_is_refused(tmp_path, changes, expected):
    assert get_conditions(write_spec(tmp_path, make_pivot_spec(**changes)).check()) == [expected]


def test_name_and_value_can_be_derived_from_the_current_row(tmp_path):
    derivations = "derivations: {NAME: {str_case: {source: S, to: upper}}, SUM: X + OUT.X}"
    text = make_pivot_spec(derivations, "name: NAME, value: SUM, fields: [P, Q]")
    spec = write_spec(tmp_path, text, [{"USUBJID": "a", "N": 1, "X": 10}], [{"USUBJID": "a", "S": "q", "X": 5}])
    assert run_rows(spec) == [("a", 1, None, 15)]


@pytest.mark.parametrize("derivation", ["L.P", "L.P + 1"])
def test_the_wording_names_the_value_the_name_and_the_other_names(tmp_path, derivation):
    rule = describe_rule(write_spec(tmp_path, make_pivot_spec(columns={"V": derivation})), "V")
    assert "X of the B record" in rule or "Take X from the B record" in rule
    assert 'where B.S is "P"' in rule
    assert 'whose S is none of "P", "Q"' in rule
