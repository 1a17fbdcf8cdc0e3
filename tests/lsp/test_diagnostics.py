import os

import pytest


def summarize(editor, name, diagnostics):
    return [(each["code"], editor.get_range_text(name, each["range"])) for each in diagnostics]


@pytest.mark.parametrize("name", ["adsl.yaml", "adae.yaml", "common.yaml", "project.yaml", "codelists.yaml"])
def test_a_valid_file_has_no_diagnostics(editor, name):
    editor.set_text(name)
    assert editor.wait_for_diagnostics(name) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("adsl.yaml", "AND AGE >=", "AND AEG >=", [("unknown_field", "AEG")]),
        ("adsl.yaml", "derivation: DM.AGE", "derivation: DM.AGES", [("unknown_field", "DM.AGES")]),
        ("adsl.yaml", "AGE >= 65", "AGE >= 65 % 2", [("invalid_expression", "%")]),
        ("adsl.yaml", "label: Group", "lable: Group", [("unknown_field", "lable")]),
        ("adsl.yaml", "doubled(AGE)}", "doubled(AGE", [("invalid_yaml", "")]),
        ("adsl.yaml", "    label: Group\r\n", "", [("missing_label", "AGEGR")]),
        ("adsl.yaml", "SEXC, TWICE]", "SEXC]", [("unused_column", "TWICE")]),
        ("adsl.yaml", "path: dm.csv", "path: absent.csv", [("resource_path_missing", "absent.csv")]),
        ("adae.yaml", "{FIRST}", "{FRIST}", [("unknown_field", "{FRIST}")]),
        ("codelists.yaml", "value: M", "value: F", [("codelist_duplicate_value", "F")]),
        ("project.yaml", "adae.yaml", "absent.yaml", [("resource_path_missing", "absent.yaml")]),
    ],
)
def test_an_unsaved_edit_is_diagnosed_at_its_exact_range(editor, name, old, new, expected):
    editor.replace_text(name, old, new)
    assert summarize(editor, name, editor.wait_for_diagnostics(name)) == expected


def test_an_unsaved_suppression_hides_a_lint_finding(editor):
    editor.replace_text("adsl.yaml", "    label: Group\r\n", "")
    assert len(editor.wait_for_diagnostics("adsl.yaml")) == 1
    editor.replace_text(
        "adsl.yaml", "  - name: AGEGR", "  # yamaa-lint: allow missing_label -- draft\r\n  - name: AGEGR"
    )
    assert editor.wait_for_diagnostics("adsl.yaml") == []


@pytest.mark.parametrize(
    ("name", "old", "new", "dependent", "expected"),
    [
        ("common.yaml", "doubled:", "tripled:", "adsl.yaml", ("prohibited_function", "doubled(AGE)")),
        ("adsl.yaml", "AGE, AGEGR,", "AGE,", "adae.yaml", ("unknown_field", "{ADSL.AGEGR}")),
        ("codelists.yaml", "id: SEX", "id: GENDER", "adsl.yaml", ("unknown_codelist", "SEX")),
    ],
)
def test_an_edit_updates_its_dependents_until_it_is_discarded(editor, name, old, new, dependent, expected):
    editor.set_text(name)
    editor.replace_text(name, old, new)
    assert summarize(editor, dependent, editor.wait_for_diagnostics(dependent, bool)) == [expected]
    editor.close_file(name)
    assert editor.wait_for_diagnostics(dependent, lambda diagnostics: not diagnostics) == []


def test_a_consumer_does_not_keep_a_fixed_error_of_its_producer(editor):
    editor.replace_text("adae.yaml", "AE.TERM IS", "AE.ABSENT IS")
    editor.wait_for_diagnostics("adae.yaml", bool)
    editor.replace_text("adsl.yaml", "label: Group", "label: true")
    editor.wait_for_diagnostics("adsl.yaml", bool)
    editor.wait_for_diagnostics("adae.yaml", lambda diagnostics: not diagnostics)  # `copy` cannot be loaded
    editor.replace_text("adsl.yaml", "label: true", "label: Group")
    assert editor.wait_for_diagnostics("adsl.yaml") == []


def test_a_column_of_a_shared_layer_is_unused_only_if_no_specification_reads_it(editor):
    editor.replace_text("common.yaml", "Subject}", "Subject}\r\n  - {name: ONE, type: int, derivation: 1}")
    assert summarize(editor, "common.yaml", editor.wait_for_diagnostics("common.yaml")) == [("unused_column", "ONE")]
    editor.replace_text("adae.yaml", "AGE > 0", "AGE > ONE")
    assert editor.wait_for_diagnostics("common.yaml", lambda diagnostics: not diagnostics) == []


def test_a_changed_header_is_read_again(editor, study):
    editor.set_text("adsl.yaml")
    assert editor.wait_for_diagnostics("adsl.yaml") == []
    (study / "dm.csv").write_text("USUBJID,AGE\n")
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": editor.get_uri("dm.csv"), "type": 2}]})
    assert summarize(editor, "adsl.yaml", editor.wait_for_diagnostics("adsl.yaml", bool)) == [
        ("unknown_field", "DM.SEX")
    ]


def test_a_new_file_is_checked_once_it_has_a_header(editor):
    editor.set_text("new.yaml", "jobs: [unclosed\n")
    assert editor.wait_for_diagnostics("new.yaml") == []
    editor.set_text("new.yaml", 'yamaa: "1.0"\ntype: spec\n')
    assert {each["code"] for each in editor.wait_for_diagnostics("new.yaml")} == {"missing_required_field"}


def test_positions_count_the_units_that_the_client_chose(start_editor, study):
    editor = start_editor(study, capabilities={"general": {"positionEncodings": ["utf-8"]}})
    editor.replace_text("adsl.yaml", "DM.AGE}", "DM.AGES}")
    (diagnostic,) = editor.wait_for_diagnostics("adsl.yaml")
    start, end = diagnostic["range"]["start"], diagnostic["range"]["end"]
    line = editor.get_text("adsl.yaml").splitlines()[start["line"]].encode()
    assert line[start["character"] : end["character"]] == b"DM.AGES"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires FIFOs")
def test_a_layer_that_is_a_fifo_does_not_block(editor, study):
    os.mkfifo(study / "fifo.yaml")
    editor.replace_text("adsl.yaml", "common.yaml", "fifo.yaml")
    assert [each["code"] for each in editor.wait_for_diagnostics("adsl.yaml")] == ["resource_path_not_regular_file"]
