from pathlib import Path

import pytest
from lsp_client import RequestError

import yamaa


def summarize(editor, locations):
    """Return `file:line:text` for each location."""
    named = [(editor.get_name(each["uri"]), each["range"]) for each in locations]
    return [f"{name}:{range['start']['line'] + 1}:{editor.get_range_text(name, range)}" for name, range in named]


@pytest.mark.parametrize(
    ("name", "search", "expected"),
    [
        ("adsl.yaml", "AND A|GE", ["**AGE** `int` Âge 🎂", "DM.AGE"]),
        ("adsl.yaml", "name: AGE|GR", ["`str` Group", '"OLD"']),
        ("adsl.yaml", "DM.S|EX", ["**SEX** `str`", "A field of DM"]),
        ("adsl.yaml", "D|M.SEX", ["dm.csv"]),
        ("adsl.yaml", "ca|se:", ["first branch", "```yaml"]),
        ("adsl.yaml", "codelist: S|EX", ["F = Female"]),
        ("adsl.yaml", "dou|bled(", ["doubled(x)", "Twice"]),
        ("adsl.yaml", "ke|ys:", ["identify a row"]),
        ("adae.yaml", "ADSL.AGE|GR", ["`str` Group", '"OLD"']),
    ],
)
def test_hover_describes_the_name(editor, name, search, expected):
    text = editor.request_at("hover", name, search)["contents"]["value"]
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize(("old", "new"), [("AGE, AGEGR,", "AGE,"), ("DM.SEX", "DM.ABSENT"), ("doubled(AGE)}", '"(')])
def test_hover_describes_an_unused_column_and_one_beside_an_error(editor, old, new):
    editor.replace_text("adsl.yaml", old, new)
    assert '"OLD"' in editor.request_at("hover", "adsl.yaml", "name: AGE|GR")["contents"]["value"]


def test_hover_shows_the_label_that_an_input_file_stores(editor, study):
    editor.replace_text("adsl.yaml", "path: adsl.csv", "path: stored.parquet")
    (study / "stored.yaml").write_text(
        editor.get_text("adsl.yaml").replace("codelist: SEX", "dict: {F: f, M: m}").replace("decode", "mapping"),
        "utf-8",
    )
    yamaa.spec(study / "stored.yaml").run().save()
    editor.replace_text("adae.yaml", "path: adsl.csv\r\n    schema: adsl.yaml", "path: stored.parquet")
    editor.replace_text("adae.yaml", "  - copy: {dataset: ADSL, columns: [AGE]}\r\n", "")
    assert "`str` Group" in editor.request_at("hover", "adae.yaml", "ADSL.AGE|GR")["contents"]["value"]


def test_hover_keeps_a_label_as_text(editor):
    editor.replace_text("adsl.yaml", "label: Group", "label: '![a](b.png) <b>'")
    assert r"\!\[a\](b.png) \<b\>" in editor.request_at("hover", "adsl.yaml", "name: AGE|GR")["contents"]["value"]


@pytest.mark.parametrize(
    ("name", "search", "expected"),
    [
        ("adsl.yaml", "AND A|GE", ["adsl.yaml:11:AGE"]),
        ("adsl.yaml", "keys: [|USUBJID", ["adsl.yaml:10:USUBJID", "common.yaml:7:USUBJID"]),
        ("adsl.yaml", "name: |USUBJID", ["common.yaml:7:USUBJID"]),
        ("adsl.yaml", "DM.S|EX", ["adsl.yaml:7:DM"]),
        ("adsl.yaml", "codelist: SEX|", ["codelists.yaml:4:SEX"]),
        ("adsl.yaml", "dou|bled(", ["common.yaml:5:doubled"]),
        ("adsl.yaml", "comm|on.yaml", ["common.yaml:1:"]),
        ("adsl.yaml", "'A|GE'", []),
        ("adae.yaml", "ADSL.AGE|GR", ["adsl.yaml:12:AGEGR"]),
        ("adae.yaml", "AD|SL.AGEGR", ["adae.yaml:10:ADSL"]),
        ("adae.yaml", "when: A|GE", ["adae.yaml:25:AGE"]),
        ("adae.yaml", "columns: [A|GE]", ["adsl.yaml:11:AGE"]),
        ("adae.yaml", "EARLIEST.LO|WER", ["adae.yaml:19:LOWER"]),
        ("adae.yaml", "source: TE|RM", ["adae.yaml:9:AE"]),
    ],
)
def test_definition(editor, name, search, expected):
    assert summarize(editor, editor.request_at("definition", name, search)) == expected


def test_definition_in_a_half_written_file(editor):
    editor.replace_text("adsl.yaml", "doubled(AGE)}", '"doubled(')
    assert summarize(editor, editor.request_at("definition", "adsl.yaml", "AND A|GE")) == ["adsl.yaml:11:AGE"]


def test_the_unit_of_an_interval_is_not_a_column(editor):
    editor.replace_text("adsl.yaml", "name: TWICE", "name: DAYS")
    editor.replace_text("adsl.yaml", "doubled(AGE)", "DATE '2024-01-01' + 1 DAYS")
    assert editor.request_at("definition", "adsl.yaml", "1 DA|YS") == []


def test_a_field_of_an_aggregate_hides_the_column_of_its_name(editor):
    editor.replace_text("adsl.yaml", "doubled(AGE)", "{aggregate: {expr: MAX(AGEGR), derivations: {AGEGR: DM.AGE}}}")
    assert summarize(editor, editor.request_at("definition", "adsl.yaml", "MAX(|AGEGR")) == ["adsl.yaml:20:AGEGR"]


def test_a_generated_column_is_defined_at_the_call_of_its_rule(editor):
    rule = "rules:\r\n  tagged: {params: [p], columns: [{name: '${p}TAG', type: int, derivation: AGE}]}\r\n"
    editor.replace_text("common.yaml", "rules:\r\n", rule)
    editor.replace_text("adsl.yaml", "doubled(AGE)}", "doubled(XTAG)}\r\n  - use: tagged(X)")
    assert summarize(editor, editor.request_at("definition", "adsl.yaml", "(X|TAG")) == ["adsl.yaml:21:tagged(X)"]
    with pytest.raises(RequestError, match="A rule generates the column XTAG"):
        editor.request_at("rename", "adsl.yaml", "(X|TAG", newName="Y")


def test_a_library_rule_is_defined_in_the_library(editor):
    rule = next(row["name"] for row in yamaa.rules().to_pylist() if not row["call"].startswith("use:"))
    editor.replace_text("adsl.yaml", "doubled(", f"{rule}(")
    (location,) = editor.request_at("definition", "adsl.yaml", f"|{rule}(")
    editor.root = Path(yamaa.__file__).parent / "library"
    assert summarize(editor, [location])[0].endswith(f":{rule}")


@pytest.mark.parametrize(
    ("name", "search", "expected"),
    [
        ("adsl.yaml", "name: AGE|GR", ["adae.yaml:26:AGEGR", "adsl.yaml:8:AGEGR"]),
        ("codelists.yaml", "id: S|EX", ["adsl.yaml:19:SEX"]),
        ("common.yaml", "dou|bled", ["adsl.yaml:20:doubled"]),
        ("adae.yaml", "id: EAR|LIEST", ["adae.yaml:27:EARLIEST"]),
    ],
)
def test_references(editor, name, search, expected):
    references = editor.request_at("references", name, search, context={"includeDeclaration": False})
    assert summarize(editor, references) == expected


def test_outline(editor):
    editor.set_text("adae.yaml")
    outline = editor.request("textDocument/documentSymbol", {"textDocument": {"uri": editor.get_uri("adae.yaml")}})
    children = {each["name"]: [child["name"] for child in each.get("children", [])] for each in outline}
    assert children == {
        "keys": [],
        "input": ["AE", "ADSL"],
        "output": [],
        "intermediates": ["EARLIEST"],
        "columns": ["USUBJID", "SEQ", "AGE", "NOTE", "FIRST"],
    }


def test_rename_follows_links_and_changes_nothing_else(editor):
    adsl, adae = editor.get_text("adsl.yaml"), editor.get_text("adae.yaml")
    assert editor.get_range_text("adae.yaml", editor.request_at("prepareRename", "adae.yaml", "when: A|GE")) == "AGE"
    editor.apply_edit(editor.request_at("rename", "adae.yaml", "when: A|GE", newName="YEARS"))
    for old in (" AGE,", "AND AGE", "(AGE)"):
        adsl = adsl.replace(old, old.replace("AGE", "YEARS"))
    assert editor.texts == {"adsl.yaml": adsl, "adae.yaml": adae.replace("AGE", "YEARS").replace("YEARSGR", "AGEGR")}


def test_rename_covers_every_specification_that_shares_a_layer(editor):
    editor.replace_text("common.yaml", "Subject}", "Subject}\r\n  - {name: SHARED, type: int, derivation: 1}")
    editor.replace_text("adsl.yaml", "doubled(AGE)", "doubled(SHARED)")
    editor.replace_text("adae.yaml", "AGE > 0", "SHARED > 0")
    changes = editor.request_at("rename", "adsl.yaml", "(|SHARED)", newName="ONE")["changes"]
    assert {editor.get_name(uri): len(edits) for uri, edits in changes.items()} == dict.fromkeys(editor.texts, 1)


@pytest.mark.parametrize(
    ("search", "new_name", "message"),
    [
        ("name: |AGE,", "TWICE", "declared twice"),
        ("name: |AGE,", "NOTE", "declared twice"),
        ("name: |AGE,", "a b", "not a valid column name"),
        ("name: |AGE,", "AND", "not a valid column name"),
        ("name: |AGE,", "null", "not a valid column name"),
        ("name: |USUBJID", "ID", "join key"),
        ("DM.|SEX", "GENDER", "Only a column"),
    ],
)
def test_a_rename_that_would_break_the_study_is_refused(editor, search, new_name, message):
    with pytest.raises(RequestError, match=message):
        editor.request_at("rename", "adsl.yaml", search, newName=new_name)


def test_rename_is_refused_while_a_consumer_cannot_be_loaded(editor):
    editor.set_text("adae.yaml")
    editor.replace_text("adae.yaml", "base: AE", "base: [AE")
    with pytest.raises(RequestError, match=r"adae\.yaml cannot be loaded"):
        editor.request_at("rename", "adsl.yaml", "name: |AGE,", newName="YEARS")


def test_rename_is_refused_if_a_rule_uses_the_name_as_text(editor):
    editor.replace_text("common.yaml", "2 * $x", "\"$x + str_length('${x}')\"")
    with pytest.raises(RequestError, match="would change the meaning"):
        editor.request_at("rename", "adsl.yaml", "name: |AGE,", newName="YEARS")
