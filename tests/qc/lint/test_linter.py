import random
import re
from textwrap import dedent

import pytest
from click.testing import CliRunner
from kit import SPEC_HEADER, write_files

import yamaa
from yamaa.commands.main import main

TOP = "domain: X\nkeys: [ID]\nbase: DM\noutput: {path: x.csv, columns: [ID]}\n"
ID = "columns:\n- {name: ID, type: str, label: Subject, derivation: DM.ID}\n"
BLOCK = """
    input:
      DM: dm.csv  # demography
      # exposure
      EX:
        path: ex.csv  # weekly
    intermediates:
      - id: DOSE
        dataset: EX
        key: [ID]
    rows:
      - id: all
        dataset: DM
        derivations:
          OLD: DOSE.TRT  # see the plan
    columns:
      - name: OLD
        # café
        type: str
        label: |
          Two
          lines

      # the key
      - {name: ID, type: str, label: Subject, derivation: DM.ID}
"""
LAYOUTS = [
    dedent(BLOCK),
    "input: {EX: ex.csv, DM: dm.csv}  # both\n" + ID,
    "input: {DM: dm.csv,  # first\n  EX: {path: ex.csv}}\n" + ID + "- {name: OLD, type: int, derivation: EX.X}",
    "input: {DM: dm.csv}\nrows: [{id: a, derivations: {OLD: 1}}]\n" + ID + "- {name: OLD, type: int}  # why\n",
]


def get_findings(path, **options):
    return [(row["finding"], row["spec_path"]) for row in yamaa.lint(path, **options).to_pylist()]


def test_unused_declarations_are_found(tmp_path):
    findings = get_findings(write_files(tmp_path, {"x.yaml": TOP + dedent(BLOCK)}))
    assert [name for name, _ in findings] == [
        "unused_input", "redundant_long_form", "unused_intermediate", "unused_column",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "label", "findings"),
    [
        ("EIGHTCHR", "x" * 40, []),
        ("NINECHARS", "x", ["name_too_long"]),
        ("A", "é" * 21, ["label_too_long"]),
        ("A", None, ["missing_label"]),
    ],
)
def test_missing_labels_and_length_limits_are_reported(tmp_path, name, label, findings):
    text = TOP.replace("[ID]}", f"[ID, {name}]}}") + "input: {DM: dm.csv}\n" + ID
    text += f"- {{name: {name}, type: int, derivation: 1{f', label: {label}' if label else ''}}}\n"
    assert [finding for finding, _ in get_findings(write_files(tmp_path, {"x.yaml": text}))] == findings


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("byte_order_mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_fix_keeps_comments_line_ends_and_the_result(tmp_path, layout, byte_order_mark, newline):
    path, text = write_files(tmp_path, {"x.yaml": "", "dm.csv": "ID\nA\n"}), SPEC_HEADER + TOP + layout
    path.write_bytes((byte_order_mark + text.replace("\n", newline)).encode())
    before = yamaa.spec(path).run().output.to_pylist()
    assert get_findings(path)
    assert get_findings(path, fix=True) == []
    fixed = path.read_bytes().decode()
    assert all(comment in fixed for comment in re.findall("#.*", text))
    assert (fixed.count("\n"), fixed.startswith(byte_order_mark)) == (fixed.count(newline), True)
    assert yamaa.spec(path).run().output.to_pylist() == before
    assert sorted(file.name for file in tmp_path.iterdir()) == ["dm.csv", "x.yaml"]


@pytest.mark.parametrize("seed", range(4))
def test_a_fix_keeps_exactly_what_the_output_depends_on(tmp_path, seed):
    rng = random.Random(seed)
    reads = {i: rng.randrange(i) for i in range(1, 8)}
    columns = [f"- name: C{i}\n  type: int\n  label: L\n  derivation: C{read} + 1\n" for i, read in reads.items()]
    text = TOP.replace("[ID]}", "[ID, C7]}") + "input: {DM: dm.csv}\n" + ID + "- {name: C0, type: int, derivation: 0}\n"
    path, live = write_files(tmp_path, {"x.yaml": text + "".join(rng.sample(columns, 7))}), [7]
    while live[-1]:
        live.append(reads[live[-1]])
    assert get_findings(path, fix=True) == []
    assert {each.name for each in yamaa.spec(path).plan().loaded.spec.columns} == {"ID", *(f"C{i}" for i in live)}


def test_a_fix_keeps_declarations_that_an_alias_or_a_child_uses(tmp_path):
    anchored = TOP + "input: {DM: dm.csv}\ncolumns:\n- {name: OLD, type: &t str, derivation: DM.ID}\n"
    base = TOP + "input: {DM: dm.csv}\n" + ID + "- {name: AGE, type: int, label: Age, derivation: DM.AGE}\n"
    files = {"a/x.yaml": anchored + "- {name: ID, type: *t, label: L, derivation: DM.ID}\n", "b/base.yaml": base}
    write_files(
        tmp_path, files | {"b/sub/child.yaml": "parent: ../base.yaml\noutput: {path: y.csv, columns: [ID, AGE]}\n"}
    )
    before = {path: path.read_text() for path in tmp_path.rglob("*.yaml")}
    assert [finding for finding, _ in get_findings(tmp_path, fix=True)] == ["unused_column"]
    assert get_findings(tmp_path / "b/base.yaml", fix=True) == []
    assert {path: path.read_text() for path in before} == before


@pytest.mark.parametrize(
    ("text", "options", "status", "expected_text"),
    [
        (TOP + LAYOUTS[1], [], 1, "x.yaml:7:9: warning: nothing reads the input EX"),
        (TOP + LAYOUTS[1], ["--fix"], 0, "0 lint findings in 0 of 1 file; fixed 1 file"),
        (TOP + LAYOUTS[1].replace("DM.ID", "IDD"), ["--fix"], 1, "unknown_field"),
        ("a: [", [], 1, "invalid_yaml"),
    ],
)
def test_the_command_reports_findings_and_sets_the_exit_code(tmp_path, text, options, status, expected_text):
    write_files(tmp_path, {"x.yaml": text, "dict.yaml": "F: Female\n"})
    result = CliRunner().invoke(main, ["lint", *options, str(tmp_path)], catch_exceptions=False)
    assert (result.exit_code, expected_text in result.output) == (status, True), result.output
