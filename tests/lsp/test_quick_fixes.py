import pytest

WEIGHT = ("doubled(AGE)", "DM.WEIGHT * 2")
DM = "{path: dm.csv, types: {AGE: int}}"


def apply_fix(editor, name, title):
    diagnostic = editor.wait_for_diagnostics(name)[0]
    actions = {each["title"]: each for each in editor.request_at("codeAction", name, diagnostic["range"]["start"])}
    editor.apply_edit(actions[title]["edit"])
    assert editor.wait_for_diagnostics(name) == []


@pytest.mark.parametrize(
    ("old", "new", "title", "fixed"),
    [
        ("AND AGE", "AND AGEE", "Change to AGE", "AND AGE"),
        ("DM.SEX", "DM.SEXX", "Change to DM.SEX", "DM.SEX"),
        ("DM.SEX", "WEIGHT", "Change to DM.WEIGHT", "DM.WEIGHT"),
        ("label: Group", "lable: Group", "Change to label", "label: Group"),
        ("doubled(", "doubeld(", "Change to doubled", "doubled("),
        ("dm.csv", "./dmm.csv", "Change to dm.csv", "./dm.csv"),
        ("{AGE: int}", "{AGEE: int}", "Change to AGE", "{AGE: int}"),
        ("\"'YOUNG'\"", "YOUNG", "Quote YOUNG as text", "\"'YOUNG'\""),
        ("\"'YOUNG'\"", '"YOUNG"', "Quote YOUNG as text", "\"'YOUNG'\""),
        ("\"'YOUNG'\"", "'YOUNG'", "Quote YOUNG as text", "'''YOUNG'''"),
        ("<> 'AGE'", "<> HIGH", "Quote HIGH as text", "<> 'HIGH'"),
        ("label: Group", "label: true", "Put true in quotes", 'label: "true"'),
        ("\"'YOUNG'\"", "012", "Change to \"'012'\"", "\"'012'\""),
    ],
)
def test_a_hint_becomes_an_edit(editor, old, new, title, fixed):
    original = editor.get_text("adsl.yaml")
    editor.replace_text("adsl.yaml", old, new)
    apply_fix(editor, "adsl.yaml", title)
    assert editor.get_text("adsl.yaml") == original.replace(old, fixed, 1)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("dm.csv", "{path: dm.csv, types: {WEIGHT: float}}"),
        ("{path: dm.csv}", "{path: dm.csv, types: {WEIGHT: float}}"),
        ("{path: dm.csv, types: {}}", "{path: dm.csv, types: {WEIGHT: float}}"),
        ("{path: dm.csv, types: {WEIGHT: str}}", "{path: dm.csv, types: {WEIGHT: float}}"),
        (DM, "{path: dm.csv, types: {AGE: int, WEIGHT: float}}"),
        ("\r\n    path: dm.csv  # raw", "\r\n    path: dm.csv  # raw\r\n    types: {WEIGHT: float}"),
    ],
)
def test_a_missing_type_is_declared(editor, declaration, expected):
    original = editor.get_text("adsl.yaml").replace(*WEIGHT)
    editor.set_text("adsl.yaml", original.replace(DM, declaration))
    apply_fix(editor, "adsl.yaml", "Declare DM.WEIGHT as float")
    assert editor.get_text("adsl.yaml") == original.replace(DM, expected)
