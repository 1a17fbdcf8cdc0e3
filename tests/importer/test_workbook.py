import pytest
import xlsxwriter
from kit import get_conditions

import yamaa

SHEETS = {
    "Study": """
        Attribute|Value
        StudyName|S1
        StudyDescription|A made-up study
        ProtocolName|P1
        StandardName|SDTM-IG
        StandardVersion|3.4""",
    "Datasets": """
        Dataset|Description|Class|Structure|Purpose|Key Variables|Repeating|Reference Data
        QS|Questionnaires|Findings|One record per question|Tabulation|USUBJID, QSTESTCD|Yes|No""",
    "Variables": """
        Order|Dataset|Variable|Label|Data Type|Length|Mandatory|Codelist|Origin|Pages|Method|Role|Assigned Value|My Note
        10|QS|QSDTC|Date|datetime|19|No||eDT|||TIMING
        1|QS|DOMAIN|Domain|text|2|Yes||Assigned|||IDENTIFIER|QS
        2|QS|USUBJID|Subject|text|8|Yes||Derived||M1|IDENTIFIER
        3|QS|QSTESTCD|Question|text|8|No||Protocol|||TOPIC
        4|QS|QSORRES|Result|text|20|No||CRF|7, 12||RESULT||ask data management
        5|QS|VISITDY|Planned Day|integer|8|No||Derived||M2|TIMING""",
    "ValueLevel": """
        Order|Dataset|Variable|Where Clause|Description|Data Type|Length|Codelist
        1|QS|QSORRES|W1|Score|integer|1|SCORE""",
    "WhereClauses": """
        ID|Dataset|Variable|Comparator|Value
        W1|QS|QSTESTCD|IN|Q1, Q2""",
    "Codelists": """
        ID|Name|Data Type|Order|Term|Decoded Value
        SCORE|Score|integer|2|1|Yes
        SCORE|Score|integer|1|0|No
        DOSE|Dose|float|1|2.5|Low""",
    "Dictionaries": "ID|Name|Data Type|Dictionary|Version\nAEDICT|Events|text|MedDRA|27.0",
    "Methods": "ID|Name|Type|Description\nM1||Computation|Site and subject, joined\nM2||Computation|TV.VISITDY",
    "Documents": "ID|Title|Href\nblankcrf|Annotated CRF|acrf.pdf",
}


@pytest.fixture
def workbook(tmp_path):
    def save(*replacements, **sheets):
        with xlsxwriter.Workbook(tmp_path / "spec.xlsx") as book:
            for name, text in (SHEETS | sheets).items():
                for old, new in replacements:
                    text = text and text.replace(old, new)
                sheet = None if text is None else book.add_worksheet(name)
                for number, line in enumerate((text or "").strip().splitlines()):
                    sheet.write_row(number, 0, [int(c) if c.isdigit() else c for c in line.strip().split("|")])
        return tmp_path / "spec.xlsx"

    return save


def test_a_workbook_gives_a_project_whose_only_errors_are_missing_derivations(imported, workbook):
    study = imported(workbook())
    columns = study.columns("sdtm/qs.yaml")
    assert list(columns) == ["DOMAIN", "USUBJID", "QSTESTCD", "QSORRES", "VISITDY", "QSDTC"]
    assert {name: c["derivation"] for name, c in columns.items() if "derivation" in c} == {"DOMAIN": "'QS'"}
    assert columns["QSDTC"]["submission"] == {
        "mandatory": False,
        "role": "Timing",
        "data_type": "datetime",
        "origins": [{"type": "Collected", "source": "Vendor"}],
    }
    pages = {"document": "blankcrf", "pages": {"type": "PhysicalRef", "refs": "7 12"}}
    origin = {"type": "Collected", "source": "Investigator", "documents": [pages]}
    assert columns["QSORRES"]["submission"]["origins"] == [origin]
    assert study.read("project.yaml")["sdtm"]["documents"][0]["kind"] == "annotated_crf"
    assert set(get_conditions(study.check())) - {"core_mandatory_conflict"} == {"missing_derivation"}


def test_what_the_language_cannot_express_is_kept_and_reported(imported, workbook):
    study = imported(workbook())
    columns = study.columns("sdtm/qs.yaml")
    notes = {"my_note": "ask data management", "source_role": "RESULT", "Q1_Q2_type": "data_type integer, length 1"}
    assert columns["QSORRES"]["metadata"] == notes
    assert columns["QSTESTCD"]["metadata"] == {"source_mandatory": "No"}
    assert len(study.result.warnings) == 3


def test_a_codelist_has_the_type_of_its_columns(imported, workbook):
    score, dose, events = imported(workbook()).read("codelists/study.yaml")["codelists"]
    assert score["items"] == [{"value": "0", "decode": "No"}, {"value": "1", "decode": "Yes"}]
    assert (dose["data_type"], dose["items"][0]["value"]) == ("float", 2.5)
    assert events["external"] == {"dictionary": "MedDRA", "version": "27.0"}


@pytest.mark.parametrize(
    ("clause", "selections"),
    [
        ("W1", [{"QSTESTCD": ["Q1", "Q2"]}]),
        ("QSTESTCD EQ Q1", [{"QSTESTCD": ["Q1"]}]),
        ('QS.QSTESTCD IN ("A, B", C )', [{"QSTESTCD": ["A, B", "C"]}]),
        ("QSTESTCD eq salt and pepper and DOMAIN EQ 'QS'", [{"QSTESTCD": ["salt and pepper"], "DOMAIN": ["QS"]}]),
        ("QSTESTCD EQ Q1 or QSTESTCD EQ Q2", [{"QSTESTCD": ["Q1"]}, {"QSTESTCD": ["Q2"]}]),
        ('QSTESTCD EQ "A or DOMAIN EQ B"', [{"QSTESTCD": ["A or DOMAIN EQ B"]}]),
        ("QSTESTCD NOTIN (Q1, Q2)", [{"QSTESTCD": {"comparator": "NOTIN", "values": ["Q1", "Q2"]}}]),
        ("QSTESTCD EQ Q1 and VISITDY > 1", []),
        ("the first question", []),
    ],
)
def test_a_where_clause_is_named_or_written_out(imported, workbook, clause, selections):
    result = imported(workbook(("|W1|", f"|{clause}|"))).columns("sdtm/qs.yaml")["QSORRES"]
    assert [entry["where"] for entry in result["submission"].get("value_level", [])] == selections
    assert bool(selections) != ("value_level_1" in result["metadata"])


def test_an_irregular_workbook_gives_the_same_files(imported, workbook, tmp_path):
    yamaa.import_metadata(workbook(), tmp_path / "tidy")
    changes = [("Data Type", "DATATYPE "), ("|Variable|", "| variable|"), ("|QS|QSDTC|", "|qs |qsdtc|")]
    changes += [("|M1|", "|Site and subject, joined|"), ("SCORE|Score|integer|1", "|||1")]
    study = imported(workbook(*changes, Variables="Study S1, draft 2\n" + SHEETS["Variables"], Comments=""))
    for name in ("project.yaml", "codelists/study.yaml", "sdtm/qs.yaml"):
        assert (study.directory / name).read_bytes() == (tmp_path / "tidy" / name).read_bytes()


def test_variables_alone_are_enough(imported, workbook):
    variables = "Dataset|Variable|Data Type|Predecessor\nADSL|AGE|integer|DM.AGE\nADAE|X"
    study = imported(workbook(**dict.fromkeys(SHEETS) | {"Variables": variables}))
    assert study.result.variables == {"ADSL": 1, "ADAE": 1}
    assert study.columns("adam/adsl.yaml")["AGE"]["derivation"] == "DM.AGE"
    assert set(get_conditions(study.check())) == {"missing_required_field"}


@pytest.mark.parametrize(
    ("variables", "message"), [(None, "lists no variables"), ("Dataset|Name\nQS|X", "has no column Variable")]
)
def test_a_workbook_of_another_layout_is_rejected(workbook, tmp_path, variables, message):
    with pytest.raises(yamaa.Error, match=message):
        yamaa.import_metadata(workbook(Variables=variables), tmp_path / "study")


def test_a_where_clause_keeps_the_conditions_on_rows_without_an_id(imported, workbook):
    study = imported(workbook(WhereClauses=SHEETS["WhereClauses"] + "\n|QS|DOMAIN|EQ|QS"))
    (entry,) = study.columns("sdtm/qs.yaml")["QSORRES"]["submission"]["value_level"]
    assert entry["where"] == {"QSTESTCD": ["Q1", "Q2"], "DOMAIN": ["QS"]}


def test_the_terminology_of_a_codelist_becomes_its_standard(imported, workbook):
    codelists = """
        ID|NCI Codelist Code|Terminology|Term|NCI Term Code
        SCORE|C1|CDISC SDTM 2024-03-29|A|C2
        SCORE|C1||B"""
    source = imported(workbook(Codelists=codelists)).read("codelists/sdtm-2024-03-29.yaml")
    assert source["standard"] == {"name": "CDISC/NCI", "publishing_set": "SDTM", "version": "2024-03-29"}
    assert source["codelists"][0]["items"] == [{"value": "A", "alias": "C2"}, {"value": "B", "extended": True}]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Codelists": "ID|Term|Terminology\nSCORE|1|Ours"}, "the terminology 'Ours' is not imported"),
        ({"Codelists": "ID|Term|Synonym\nSCORE|1|One"}, "a column of the sheet Codelists is not imported: Synonym"),
        ({"Methods": SHEETS["Methods"] + "\nM3|||Unused"}, "each method that nothing refers to is not imported: M3"),
        ({"Methods": SHEETS["Methods"] + "\nM1|||Again"}, "only the first method of each identifier is imported: M1"),
        ({"Study": SHEETS["Study"] + "\nPhase|2"}, "a study attribute is not imported: phase"),
        ({"Analysis Results": "Display|ID\nT1|R1"}, "the sheet Analysis Results is not imported"),
    ],
)
def test_content_that_is_not_imported_gives_a_warning(imported, workbook, sheets, message):
    assert message in imported(workbook(**sheets)).warnings


@pytest.mark.parametrize(
    ("name", "declared_keys", "expected_keys", "domain"),
    [
        ("SUPPDM", ["USUBJID", "IDVAR", "QNAM"], ["USUBJID", "QNAM"], "DM"),
        ("SUPPAE", ["USUBJID", "IDVAR", "QNAM"], ["USUBJID", "IDVAR", "QNAM"], "AE"),
        ("QSPH", ["QNAM", "IDVAR"], ["QNAM", "USUBJID", "QSSEQ"], "QS"),
        ("QS", ["USUBJID", "QNAM"], ["USUBJID", "QNAM"], None),
    ],
)
def test_a_key_that_can_be_missing_does_not_identify_rows(
    imported, workbook, name, declared_keys, expected_keys, domain
):
    variables = [f"{name}|{each}|text" for each in ("USUBJID|Yes", "IDVAR|No", "QNAM|Yes", "QSSEQ|Yes")]
    sheets = {
        "Datasets": f"Dataset|Key Variables|Label\n{name}|{', '.join(declared_keys)}|Data",
        "Variables": "\n".join(["Dataset|Variable|Mandatory|Data Type", *variables]),
    }
    spec = imported(workbook(**sheets)).read(f"sdtm/{name.lower()}.yaml")
    assert (spec["keys"], spec["submission"].get("domain")) == (expected_keys, domain)
    assert spec["submission"].get("key_variables", expected_keys) == declared_keys
