"""Rows built without a template, from records that share a key."""

import pytest
from kit import PARENT_SPEC, get_conditions, run_derivation, write_files

import yamaa
from yamaa.compiler.binder.context import ODM_FIELDS


@pytest.mark.parametrize(("read", "values"), [("O.AGE", ["40", "40"]), ("{item: O.AGE, event: []}", [None, None])])
def test_with_a_window_key_an_odm_read_uses_the_item_group_of_the_record(tmp_path, read, values):
    spec = f"""
        domain: X
        keys: [N]
        input: {{O: o.csv}}
        output: {{path: x.csv, columns: [N, V]}}
        columns:
        - {{name: N, type: int, derivation: {{row_number: {{window: {{order_by: [O.ItemOID]}}}}}}}}
        - {{name: V, type: str, derivation: {{odm: {read}}}}}
    """
    items = "\n".join([",".join(ODM_FIELDS), "1," * 9 + "AGE,40", "1," * 9 + "SEX,F"])
    assert yamaa.spec(write_files(tmp_path, {"spec.yaml": spec, "o.csv": items})).run().frame["V"].to_list() == values


@pytest.mark.parametrize(("read", "values"), [("{odm: O.AGE}", ["40", "40"]), ("{aggregate: COUNT(O.*)}", ["2", "2"])])
@pytest.mark.parametrize("keys", ["[SubjectKey, V]", "[SubjectKey, N, V]"])
def test_a_key_reads_other_records_only_beside_a_window_key(tmp_path, read, values, keys):
    spec = f"""
        domain: X
        keys: {keys}
        input: {{O: {{path: o.csv, key: [SubjectKey]}}}}
        output: {{path: x.csv, columns: [SubjectKey, N, V]}}
        columns:
        - {{name: SubjectKey, type: str, derivation: O.SubjectKey}}
        - {{name: N, type: int, derivation: {{row_number: {{window: {{order_by: [O.SubjectKey]}}}}}}}}
        - {{name: V, type: str, derivation: {read}}}
    """
    items = "\n".join([",".join(ODM_FIELDS), "1," * 9 + "AGE,40", "1," * 9 + "SEX,F"])
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": spec, "o.csv": items})).run()
    assert (get_conditions(run) or run.frame["V"].to_list()) == (values if "N" in keys else ["key_dependency"])


def test_records_with_a_missing_key_do_not_merge():
    assert get_conditions(run_derivation("S", N=[None, None], S=["a", "b"])) == ["missing_key"]


def test_keep_treats_positive_and_negative_zero_as_one_value(tmp_path):
    text = "input: {A: {types: {S: float}}}\n"
    text += "columns: [{name: V, type: float, derivation: {source: {variable: A.S, order_by: [A.N], keep: last}}}]"
    files = {"spec.yaml": f"parent: parent.yaml\n{text}", "parent.yaml": PARENT_SPEC}
    run = yamaa.spec(write_files(tmp_path, files | {"a.csv": "N,S\n1,-0.0\n1,0.0\n2,1\n2,2\n"})).run()
    assert list(map(repr, run.frame["V"])) == ["0.0", "2.0"]
