"""What a child specification may leave incomplete, override or clear."""

import pytest
from kit import get_conditions, run_child_spec


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("input: {SPARE: {types: {N: int}}}\nbase: A", ["first", "other"]),
        ("intermediates: [{id: SPARE, nearest: {}}]", ["first", "other"]),
        ("input: {B: {key: [N]}}\nbase: A\ncolumns: [{name: V, derivation: B.S}]", ["missing_required_field"]),
        ("input: {SPARE: b.csv}", ["first", "other"]),
        ("input: {SPARE: b.csv}\nrows: [{id: t}]", ["first", "other"]),
        ("base: Q\nrows: [{id: t, dataset: A}]", ["driver_unavailable"]),
        ("rows: [{id: t, group_by: []}]", ["invalid_field_type"]),
        ("keys: [A.N]", ["pattern_mismatch"]),
        ("columns: [{name: N, verifications: [{allowed_values: ['1_0', 1e30]}]}]", ["invalid_declaration"] * 2),
        ("clear: [columns.V.derivation.mapping]", ["invalid_clear"]),
        ("clear: [columns.V.derivation.mapping.source]", ["invalid_clear"]),
        ("clear: [columns.V.derivation.value]", ["invalid_clear"]),
        ("include: ['file:part.yaml']", ["resource_path_uri_scheme"]),
        (
            "rows: [{id: t, dataset: L, derivations: {N: L.N, V: L.Z}}]\n"
            "intermediates: [{id: L, dataset: A, derivations: {Z: {case: [{when: S > S, then: 1}, {otherwise: S}]}}}]",
            ["unknown_intermediate_driver_type"],
        ),
    ],
)
def test_a_child_may_leave_only_unused_declarations_incomplete(tmp_path, text, expected):
    run = run_child_spec(tmp_path, text)
    assert (get_conditions(run) or run.frame["V"].to_list()) == expected


def test_an_input_of_an_overridden_derivation_is_still_read(tmp_path):
    text = "input: {B: {path: a.csv, key: [N]}}\ncolumns: [{name: V, derivation: B.S}]\n"
    report = run_child_spec(tmp_path, text + "rows: [{id: t, dataset: A, derivations: {V: 1}}]").report.to_pylist()
    assert [row["NAME"] for row in report if row["KIND"] == "input"] == ["A", "B"]
