"""Invalid declarations are reported under the language's condition names."""

from datetime import date

import polars as pl
import pytest
from kit import get_conditions, run_derivation

LOOKUP_TABLES = {"C": pl.DataFrame({"N": [1], "I": [2**53 + 1], "T": [date(2024, 2, 29)]})}


@pytest.mark.parametrize(
    ("derivation", "extra", "condition"),
    [
        ("{str_extract: {source: S, pattern: a, group: -1}}", "", "regex_group_out_of_range"),
        ("{str_substr: {source: S}}", "", "missing_required_field"),
        ("{str_substr: {source: S, piece: 1}}", "", "missing_required_field"),
        ("{str_substr: {source: S, start: 1, piece: 1, length: 1}}", "", "unknown_field"),
        ("{str_case: {source: S, to: upper, delimiters: x}}", "", "unknown_field"),
        ("{row_number: {window: {order_by: [1]}}}", "", "invalid_field_type"),
        ("{row_number: {window: {order_by: [{column: S}]}}}", "", "unknown_field"),
        ("{str_length: {source: S}, unconvertible: 0}", "", "invalid_operation_count"),
        ("{aggregate: {expr: SUM(C.*), key: [N]}}", "", "invalid_expression"),
        ("{aggregate: {expr: 'SUM(C.I, 1)', key: [N]}}", "", "invalid_expression"),
        ("{aggregate: {expr: STR_JOIN(C.I), key: [N], separator: x, order_by: [D.S]}}", "", "unknown_field"),
        ("{aggregate: {expr: STR_JOIN(C.I), key: [N], separator: x, order_by: [N]}}", "", "unknown_field"),
        ("{aggregate: {expr: SUM(Z + N), key: [N], derivations: {Z: C.I}}}", "", "unknown_derive_variable"),
        ("{aggregate: {expr: SUM(Z), key: [N], derivations: {Z: C.I + D.N}}}", "", "invalid_derive_step"),
        ("{aggregate: SUM(L.I)}", "intermediates: [{id: L, dataset: C, key: [N]}]", "unknown_field"),
        ("L.I", "intermediates: [{id: L, dataset: C, key: []}]", "invalid_field_type"),
        ("L.I", "intermediates: [{id: L, dataset: C, key: [N], columns: [I, Q]}]", "unknown_field"),
        ("L.I", "intermediates: [{id: L, dataset: C, key: [N], order_by: [D.N], keep: last}]", "unknown_field"),
        ("1", "rows: [{id: t, dataset: L}]\nintermediates: [{id: L, dataset: D, filter: L.N = 1}]", "unknown_field"),
        ("1", "verifications: [{assert: {require: C.I = 1}}]", "unknown_field"),
        ("1", "intermediates: [{id: L, dataset: C, verifications: [{unique: {id: a}}]}]", "missing_required_field"),
        ("{source: [S]}", "", "invalid_field_type"),
        ("L.I", "intermediates: [{id: L, key: [N]}]", "missing_required_field"),
        (
            "1",
            "rows: [{id: t, dataset: L}]\nintermediates: [{id: L, dataset: C, inner_join: C}]",
            "duplicate_identifier",
        ),
        ("1", "rows: [{id: t, dataset: D, filter: Q = 1}]", "phase_boundary"),
        ("1", "rows: [{id: t, dataset: D, group_by: [D.N], filter: D.S = 'a'}]", "phase_boundary"),
        ("1", "filter: null", "invalid_field_type"),
        ("1", "  verifications: [present]\n#", "value_not_permitted"),
        ("1", "schema_version: '1.0'", "unsupported_language_version"),
    ],
)
def test_an_invalid_declaration_has_the_expected_condition(derivation, extra, condition):
    assert condition in get_conditions(run_derivation(derivation, extra=extra, tables=LOOKUP_TABLES, S=["a"]))
