import pytest

import yamaa
from yamaa.compiler.model.ops import OPERATIONS

TWICE = "derivation: doubled(AGE)}"
LAST_LINE = "derivation: EARLIEST.LOWER}\r\n"
DM_FIELDS = "USUBJID AGE SEX WEIGHT"


def complete(editor, name, old, new):
    editor.replace_text(name, old, new)
    return {item["label"]: item for item in editor.request_at("completion", name, new)}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("adsl.yaml", TWICE, "derivation: 1 + DM.|}", DM_FIELDS),
        ("adsl.yaml", TWICE, 'derivation: "ROUND(DM.WE|', DM_FIELDS),
        ("adsl.yaml", "AND AGE", "AND DM.|", DM_FIELDS),
        ("adsl.yaml", "{AGE: int}", "{AGE: int, |}", DM_FIELDS),
        ("adsl.yaml", "{AGE: int}", "{AGE: |}", "str int float date datetime time"),
        ("adsl.yaml", "codelist: SEX", "codelist: |", "SEX"),
        ("adsl.yaml", "keys: [USUBJID]", "keys: [USUBJID, |]", "USUBJID AGE AGEGR SEXC TWICE"),
        ("adsl.yaml", TWICE, "derivation: {str_length: {missing: 0, |}}}", "source"),
        ("adsl.yaml", "    label: Group", "    la|", "label verifications submission metadata"),
        ("adae.yaml", "{ADSL.AGEGR}", "{ADSL.|}", "USUBJID AGE AGEGR SEXC TWICE"),
        ("adae.yaml", "columns: [AGE]", "columns: [AGE, |]", "USUBJID AGE AGEGR SEXC TWICE"),
        ("adae.yaml", "EARLIEST.LOWER", "EARLIEST.|", "USUBJID SEQ TERM LOWER"),
        ("adae.yaml", "base: AE", "base: |", "AE ADSL EARLIEST"),
        ("adae.yaml", "    dataset: AE", "    dataset: |", "AE ADSL"),
        ("adae.yaml", "keep: first", "keep: f|", "first last"),
        ("adae.yaml", LAST_LINE, f"{LAST_LINE}  - name: X\r\n    derivation: AE.|", "USUBJID SEQ TERM"),
        ("common.yaml", "2 * $x", "$x * ADSL.|", "USUBJID AGE AGEGR SEXC TWICE"),
        ("adsl.yaml", "# AGE in years", "# DM.|", ""),
        ("adsl.yaml", "'YOUNG'", "'DM.|'", ""),
    ],
)
def test_exactly_the_names_in_scope_are_proposed(editor, name, old, new, expected):
    assert list(complete(editor, name, old, new)) == expected.split()


@pytest.mark.parametrize(
    ("name", "old", "new", "included", "excluded"),
    [
        ("adsl.yaml", TWICE, "derivation: 1 + |}", "AGE DM ROUND study_day doubled", "TWICE SUM WEIGHT"),
        ("adsl.yaml", TWICE, "derivation: {aggregate: M|}}", "MEAN ROUND", "expr"),
        ("adsl.yaml", TWICE, 'derivation: "diff(AGE, AGE, |)"}', "day month closed", "AGE"),
        ("adsl.yaml", TWICE, 'derivation: "decode(DM.SEX, |)"}', "SEX", "AGE"),
        ("adsl.yaml", TWICE, "verifications: [|]}", "not_missing", "unique"),
        ("adsl.yaml", "domain: ADSL", "domain: ADSL\r\nwin|", "windows rows", "domain name"),
        ("adae.yaml", "AE.TERM IS NOT NULL", "NOT |", "AE STR_CONTAINS", "ADSL EARLIEST SEQ"),
        ("adae.yaml", "source: TERM", "source: |", "TERM AE", "NOTE ADSL"),
        ("adae.yaml", "adae.csv,", "adae.csv, filter: |,", "NOTE", "AE"),
        ("adae.yaml", LAST_LINE, f"{LAST_LINE}  - |", "name copy use", "domain"),
        ("adae.yaml", LAST_LINE, f"{LAST_LINE}  - name: X\r\n    derivation:\r\n      cu|", "cut NOTE", "label"),
        (
            "adae.yaml",
            LAST_LINE,
            f"{LAST_LINE}  - name: X\r\n    derivation:\r\n      cut:\r\n        |",
            "breaks",
            "cut",
        ),
        ("project.yaml", "  specs:", "  |\r\n  specs:", "define", "specs"),
    ],
)
def test_proposals_depend_on_the_clause(editor, name, old, new, included, excluded):
    labels = complete(editor, name, old, new).keys()
    assert (set(included.split()) - labels, set(excluded.split()) & labels) == (set(), set())


def test_every_operation_is_proposed_with_its_documentation(editor):
    items = complete(editor, "adsl.yaml", TWICE, "derivation: {|}}")
    assert items.keys() == {*OPERATIONS, "value", "unconvertible"}
    assert (items["cut"]["insertText"], "```yaml" in items["cut"]["documentation"]["value"]) == ("cut: ", True)


def test_library_rules_are_proposed_where_they_can_be_called(editor):
    rules = yamaa.rules().to_pylist()
    groups = {rule["name"] for rule in rules if rule["call"].startswith("use:")}
    assert complete(editor, "adae.yaml", LAST_LINE, f"{LAST_LINE}  - use: |").keys() == groups
    labels = complete(editor, "adsl.yaml", TWICE, "derivation: 1 + |}").keys()
    assert {rule["name"] for rule in rules} - labels == groups


def test_a_field_has_its_type_and_label(editor):
    assert complete(editor, "adae.yaml", "{ADSL.AGEGR}", "{ADSL.|}")["AGE"]["detail"] == "int Âge 🎂"


def test_an_error_on_another_line_does_not_prevent_completion(editor):
    editor.replace_text("adsl.yaml", "label: Group", "label: a: b")
    assert list(complete(editor, "adsl.yaml", TWICE, "derivation: DM.|}")) == DM_FIELDS.split()
