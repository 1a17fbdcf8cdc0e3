"""Chains of declarations do not end in a RecursionError."""

from kit import get_conditions, write_files

import yamaa

HEADER = "domain: X\nkeys: [C0]\ninput: {D: d.csv}\noutput: {path: x.csv, columns: [C0]}\n"


def test_a_template_hoists_a_long_chain_of_columns(tmp_path):
    columns = "".join(f"- {{name: C{index}, type: int, derivation: C{index - 1} + 1}}\n" for index in range(1, 400))
    text = f"rows: [{{id: all, filter: C399 = 400}}]\ncolumns:\n- {{name: C0, type: int, derivation: D.N}}\n{columns}"
    run = yamaa.spec(write_files(tmp_path, {"spec.yaml": HEADER + text, "d.csv": "N\n1\n2\n"})).run()
    assert run.output.to_pylist() == [{"C0": 1}]


def test_too_long_a_chain_of_intermediates_is_refused(tmp_path):
    chain = "".join(f"- {{id: R{index}, dataset: R{index - 1}}}\n" for index in range(1, 400))
    text = "base: R399\ncolumns: [{name: C0, type: int, derivation: R399.N}]\nintermediates:\n- {id: R0, dataset: D}\n"
    assert get_conditions(yamaa.spec(write_files(tmp_path, {"spec.yaml": HEADER + text + chain})).check()) == [
        "invalid_size"
    ]


def test_a_key_that_reads_each_earlier_column_twice_is_planned_in_linear_size(tmp_path):
    columns = "".join(
        f"- {{name: C{index}, type: int, derivation: C{index + 1} + C{index + 1}}}\n" for index in range(40)
    )
    text = f"rows: [{{id: all}}]\ncolumns:\n{columns}- {{name: C40, type: int, derivation: D.N}}\n"
    plan = yamaa.spec(write_files(tmp_path, {"spec.yaml": HEADER + text})).plan()
    assert [step.name for step in plan.partitioning.partition_keys["D"]] == [f"C{index}" for index in range(40, -1, -1)]
