"""The order in which a row template evaluates its filter, windows, aggregates and lookups."""

from textwrap import dedent

import pytest
from kit import run_child_spec, write_files

import yamaa


@pytest.mark.parametrize(("predicate", "values"), [("N > 1", ["1"]), ("N > 1 AND V <> '0'", ["2"])])
def test_a_grouped_window_runs_after_a_filter_that_does_not_depend_on_it(tmp_path, predicate, values):
    number = "{row_number: {window: {order_by: [N]}}}"
    text = f"columns: [{{name: V, derivation: 0}}]\nrows: [{{id: t, group_by: [A.N], filter: {predicate}, "
    assert run_child_spec(tmp_path, f"{text}derivations: {{V: {number}}}}}]").frame["V"].to_list() == values


def test_an_aggregate_after_a_deferred_window_still_reads_its_group(tmp_path):
    spec = """
        domain: X
        keys: [G]
        input: {A: a.csv}
        output: {path: x.csv, columns: [G, V]}
        columns: [{name: G, type: str, derivation: A.G}, {name: POSITION, type: int}, {name: V, type: int}]
        rows:
        - id: t
          group_by: [A.G]
          filter: G <> 'a'
          derivations:
            POSITION: {row_number: {window: {order_by: [G]}}}
            V: {case: [{when: POSITION = 1, then: {aggregate: COUNT(A.S)}}]}
    """
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": spec, "a.csv": "G,S\na,x\nb,x\nc,x\nb,x\n"})).run()
    assert run.frame.rows() == [("b", 2), ("c", None)]


def test_a_window_inside_a_lookup_does_not_defer_the_template_filter(tmp_path):
    lookup = "{id: L, dataset: A, key: {N: A.N}, derivations: {Z: {row_number: {window: {order_by: [S]}}}}}"
    run = run_child_spec(
        tmp_path, f"intermediates: [{lookup}]\nrows: [{{id: t, filter: V = '2', derivations: {{V: L.Z}}}}]"
    )
    assert run.frame.rows() == [(2, "2")]


def test_a_mapping_need_not_cover_filtered_out_groups(tmp_path):
    text = "clear: [columns.V.derivation.mapping.unmapped]\nrows: [{id: t, group_by: [A.N, A.S], filter: N = 1}]"
    assert run_child_spec(tmp_path, text).frame.rows() == [(1, "first")]


def test_with_several_drivers_an_aggregating_derivation_joins_its_own_driver(tmp_path):
    text = """
        input: {A: {key: [N], types: {N: int}}, B: a.csv}
        rows:
        - {id: own, dataset: A, filter: A.S = 'a', derivations: {N: 2}}
        - {id: other, dataset: B, filter: B.S = 'a', derivations: {N: 3}}
        columns: [{name: V, derivation: {case: [{when: N = 2, then: A.S}, {otherwise: {aggregate: MAX(A.S)}}]}}]
    """
    assert run_child_spec(tmp_path, dedent(text)).frame.rows() == [(2, "b"), (3, None)]


def test_a_named_lookup_is_not_evaluated_for_filtered_out_groups(tmp_path):
    derivation = "{least: {sources: [L.S, A.S]}}"
    text = f"columns: [{{name: V, derivation: {derivation}}}]\nrows: [{{id: t, group_by: [A.N, A.S], filter: N = 1}}]\n"
    text += "intermediates: [{id: L, dataset: A, key: {S: A.S}, filter: \"A.S = 'a'\", require_match: true}]"
    assert run_child_spec(tmp_path, text).frame.rows() == [(1, "a")]


def test_a_join_uses_the_key_column_and_not_the_group_field_of_an_intermediate(tmp_path):
    text = """
        domain: X
        keys: [K]
        input: {C: {path: c.csv, key: [K], types: {K: int, I: int}}}
        output: {path: x.csv, columns: [K, V]}
        intermediates: [{id: L, dataset: C, filter: C.K = 3}]
        rows: [{id: t, dataset: L, group_by: [L.K], derivations: {K: 4 - L.K}}]
        columns:
        - {name: K, type: int}
        - {name: H, type: int, derivation: C.I}
        - {name: V, type: int, derivation: H + L.K}
    """
    assert yamaa.spec(write_files(tmp_path, {"spec.yaml": text, "c.csv": "K,I\n1,10\n3,30\n"})).run().frame.rows() == [
        (1, 13)
    ]
