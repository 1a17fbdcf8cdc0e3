import json
import re
from datetime import date
from pathlib import Path

import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files

import yamaa
from yamaa.commands.main import main

DEFINE = Path(__file__).with_name("define.xml")


def test_a_variable_keeps_its_metadata_and_a_prose_rule_has_no_derivation(imported):
    study = imported(DEFINE)
    advs = study.columns("adam/advs.yaml")
    assert advs["ADT"] == {
        "name": "ADT",
        "type": "date",
        "label": "Analysis Date",
        "submission": {
            "mandatory": False,
            "origins": [{"type": "Derived"}],
            "method": {
                "description": "The date of VS.VSDTC; a missing day is 1",
                "name": "First of the month",
                "type": "Imputation",
                "documents": [{"document": "SAP", "pages": {"type": "PhysicalRef", "refs": "4 5 6"}}],
            },
        },
    }
    entry = {"id": "PULSE", "where": {"PARAMCD": ["PULSE"]}, "label": "Pulse", "significant_digits": 0}
    assert advs["AVAL"]["submission"]["value_level"] == [entry]
    assert study.read("adam/advs.yaml")["keys"] == ["PARAMCD", "USUBJID"]
    assert study.read("adam/adsl.yaml")["output"]["columns"] == ["USUBJID", "SEX", "AGE"]
    assert study.read("codelists/sdtm-2024-03-29.yaml")["codelists"][0]["items"][2] == {"value": "0", "extended": True}
    checked = study.check()
    assert set(get_conditions(checked)) <= {"missing_derivation", "core_mandatory_conflict"}
    assert [i.message for i in checked.errors if i.condition == "missing_derivation"] == ["ADT has no derivation"]
    assert {diagnostic.condition for diagnostic in checked.warning_diagnostics} == {"resource_path_missing"}
    assert not study.warnings


def test_a_predecessor_that_its_dataset_lacks_has_no_derivation(imported, edited):
    study = imported(edited(("<TranslatedText>ADSL.AGE<", "<TranslatedText>ADSL.AG01E<")))
    assert study.warnings == "ADVS.AGE is declared as a copy of ADSL.AG01E, which ADSL does not have"
    assert sorted(yamaa.mapping(study.directory).open) == ["ADVS.ADT", "ADVS.AGE"]


def test_the_project_runs_once_its_missing_derivations_are_added(imported):
    study = imported(DEFINE)
    for path in (study.directory / "adam").iterdir():
        text = path.read_text(encoding="utf-8").replace(".xpt", ".csv")
        text = text.replace("      mandatory:", "      core: Perm\n      mandatory:")
        path.write_text(text.replace("Analysis Date\n", "Analysis Date\n    derivation: VS.VSDTC\n"), encoding="utf-8")
    data = {
        "input/dm.csv": "USUBJID,SEX,AGE\nA,F,30\nB,M,40\n",
        "input/vs.csv": "USUBJID,VSTESTCD,VSSTRESN,VSDTC\nB,PULSE,61,2024-01-02\nB,TEMP,36.5,\nA,PULSE,72,\n",
    }
    write_files(study.directory, data)
    run = yamaa.project(study.directory / "project.yaml").run()
    assert not run.errors
    rows = [("B", "PULSE", 40, 61, date(2024, 1, 2)), ("B", "TEMP", 40, 36.5, None), ("A", "PULSE", 30, 72, None)]
    assert run["ADVS"].frame.rows() == rows


def test_version_2_0_gives_the_same_specifications(imported, edited, tmp_path):
    text = DEFINE.read_text(encoding="utf-8")
    old = edited(
        ("def/v2.1", "def/v2.0"),
        ('"2.1.0"', '"2.0.0" def:StandardName="ADaM-IG" def:StandardVersion="1.3"'),
        (re.search(r"(?s)<def:Standards>.*</def:Standards>", text)[0], ""),
        (' def:StandardOID="STD.CT"', ""),
        (' Source="Sponsor"', ""),
        ('Name="ADVS"', 'Name="ADVS" def:Class="BASIC DATA STRUCTURE"'),
        ('<def:Class Name="BASIC DATA STRUCTURE"/>', ""),
        ("UTF-8", "UTF-16"),
        encoding="utf-16",
    )
    study = imported(old)
    yamaa.import_metadata(DEFINE, tmp_path / "new")
    for name in ("adam/adsl.yaml", "adam/advs.yaml"):
        assert (study.directory / name).read_bytes() == (tmp_path / "new" / name).read_bytes()
    assert study.read("project.yaml")["adam"]["standards"] == [{"name": "ADaMIG", "version": "1.3", "status": "Final"}]
    assert "missing_derivation" in get_conditions(study.check())


@pytest.mark.parametrize(
    ("predecessor", "derivation", "origin"),
    [
        ("DM.AGE", "DM.AGE", "Predecessor"),
        ("SEX", "ADSL.SEX", "Predecessor"),
        ("ADVS.AVAL", "AVAL", "Derived"),
        ("AVAL", "AVAL", "Derived"),
        ("NOWHERE", None, "Predecessor"),
        ("ADVS.AGE", None, "Predecessor"),
        ("VS.VSSTRESN where VSTESTCD is AGE", None, "Predecessor"),
        ("ADSL.AGE or DM.AGE", None, "Predecessor"),
    ],
)
def test_only_a_predecessor_that_is_one_variable_becomes_the_derivation(
    imported, edited, predecessor, derivation, origin
):
    age = imported(edited((">ADSL.AGE<", f">{predecessor}<"))).columns("adam/advs.yaml")["AGE"]
    assert (age.get("derivation"), age["submission"]["origins"][0]["type"]) == (derivation, origin)


def test_no_key_is_invented_for_a_dataset_with_several_records_a_subject(imported, edited):
    study = imported(edited((">DM.AGE<", ">SC.SCSTRESN<")))
    assert study.read("adam/adsl.yaml")["base"] == "DM"
    assert "no_applicable_keys" in get_conditions(study.check())


def test_a_column_has_no_derivation_if_an_entry_has_a_rule_of_its_own(imported, edited):
    study = imported(edited(('"1" Mandatory="No" MethodOID="MT.AVAL"', '"1" Mandatory="No" MethodOID="MT.ADT"')))
    assert "derivation" not in study.columns("adam/advs.yaml")["AVAL"]


@pytest.mark.parametrize(
    "change",
    [
        ('Comparator="EQ"', 'Comparator="LT"'),
        ('def:ItemOID="IT.PARAMCD"', 'def:ItemOID="IT.SEX"'),
        ('def:ItemOID="IT.PARAMCD"', 'def:ItemOID="IT.ADVS.AGE"'),
        (">PULSE</CheckValue>", "></CheckValue>"),
        ('WhereClauseOID="WC.PULSE"', 'WhereClauseOID="WC.NONE"'),
    ],
)
def test_an_entry_that_the_language_cannot_select_is_kept_as_a_note(imported, edited, change):
    study = imported(edited(change))
    aval = study.columns("adam/advs.yaml")["AVAL"]
    assert "value_level" not in aval["submission"]
    assert "label: Pulse" in aval["metadata"]["value_level_1"]
    assert "value-level entries cannot be expressed: ADVS.AVAL" in study.warnings


def test_a_variable_without_its_definition_is_not_lost(imported, edited):
    study = imported(edited(('<ItemDef OID="IT.SEX"', '<ItemDef OID="IT.OTHER"')))
    assert study.result.variables == {"ADSL": 3, "ADVS": 5}
    assert "SEX" in study.columns("adam/adsl.yaml")
    assert "IT.SEX is referenced but not defined" in study.warnings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("<ODM ", '<!DOCTYPE ODM [<!ENTITY a "b">]><ODM '), "DOCTYPE"),
        (("<ODM ", '<!DOCTYPE ODM SYSTEM "define.dtd"><ODM '), "DOCTYPE"),
        (("Subjects", "&nbsp;"), "undefined entity"),
        (("</ODM>", ""), "not readable XML"),
        (("UTF-8", "no-such"), "not readable XML"),
        (('"2.1.0"', '"1.0.0"'), "not a Define-XML 2.0 or 2.1"),
        (('Name="ADSL"', 'Name="../ADSL"'), "is not a valid dataset name"),
        (('Name="ADSL"', 'Name="advs"'), "described 2 times"),
        (("ItemGroupDef", "Other"), "no dataset"),
    ],
)
def test_a_bad_file_is_rejected_and_nothing_is_written(edited, tmp_path, change, message):
    with pytest.raises(yamaa.Error, match=message):
        yamaa.import_metadata(edited(change), tmp_path / "study")
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("name", ["absent.xml", "absent.xlsx", "define.pdf"])
def test_a_file_that_cannot_be_opened_is_an_error(tmp_path, name):
    with pytest.raises(yamaa.Error, match=name):
        yamaa.import_metadata(tmp_path / name, tmp_path / "study")


@pytest.mark.parametrize("is_link", [False, True])
def test_no_file_is_overwritten_and_none_is_left_behind(tmp_path, is_link):
    mine = write_files(tmp_path, {"adam/notes.txt" if is_link else "adam/advs.yaml": "mine"})
    if is_link:
        (tmp_path / "adam/advs.yaml").symlink_to("nowhere")
    before = mine.read_bytes(), sorted(tmp_path.rglob("*"))
    with pytest.raises(yamaa.Error, match=r"advs\.yaml exists already"):
        yamaa.import_metadata(DEFINE, tmp_path)
    assert (mine.read_bytes(), sorted(tmp_path.rglob("*"))) == before


def test_a_failed_write_removes_the_files_before_it(tmp_path):
    write_files(tmp_path, {"adam": "a file where the directory should be"})
    with pytest.raises(yamaa.Error, match="could not be created"):
        yamaa.import_metadata(DEFINE, tmp_path)
    assert not list(tmp_path.rglob("*.yaml"))


def test_the_command_reports_what_it_wrote(tmp_path):
    command = ["--format", "json", "import", str(DEFINE), "-o", str(tmp_path)]
    printed = json.loads(CliRunner().invoke(main, command).output)
    assert (printed["status"], printed["variables"]) == ("succeeded", {"ADSL": 3, "ADVS": 5})
    assert sorted(printed["paths"]) == sorted(map(str, tmp_path.rglob("*.yaml")))
    assert CliRunner().invoke(main, command).exit_code == 1


def test_a_path_that_the_system_refuses_gives_a_message(tmp_path):
    with pytest.raises(yamaa.Error, match="resource_unreadable"):
        yamaa.import_metadata(tmp_path / f"{'x' * 300}.xml", tmp_path / "study")
