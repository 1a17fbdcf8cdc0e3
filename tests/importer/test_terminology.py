import openpyxl
import pytest
import xlwt
from kit import get_conditions, write_files

import yamaa
from yamaa.compiler.syntax.document import read_document

HEADER = [
    "Code", "Codelist Code", "Codelist Extensible (Yes/No)", "Codelist Name", "CDISC Submission Value",
    "CDISC Synonym(s)", "CDISC Definition", "NCI Preferred Term",
]  # fmt: skip
CODELISTS = {
    ("C1", "No", "Answer", "NY"): [("C11", "NA", "Not Applicable"), ("C12", "007", "Seven")],
    ("C2", "Yes", "Test Code", "XXTESTCD"): [("C21", "HT", "Stature")],
    ("C3", "Yes", "Test Name", "XXTEST"): [("C21", '"Tall" Height', "Stature")],
    ("C4", "No", "Side", "SIDE"): [("C41", "L", "Left")],
}
ROWS = [HEADER]
for (code, extensible, name, value), terms in CODELISTS.items():
    ROWS.append([code, "", extensible, name, value, "", '"Open quote', name])
    ROWS += [[term_code, code, "", name, term, "", "Text", preferred] for term_code, term, preferred in terms]
PROJECT = 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [x.yaml], infer_metadata: true}\ncodelists: [%s]'
SPEC = """
model: SDTM
domain: XX
keys: [A]
input: {R: r.csv}
output: {path: x.csv, columns: [A, B, C]}
columns:
- {name: A, type: str, derivation: R.A, submission: {codelist: NY}}
- {name: B, type: str, derivation: R.B, submission: {codelist: XXTESTCD}}
- {name: C, type: str, derivation: {decode: {source: R.C, codelist: C4}}}
"""
SHEET = "SDTM Terminology 2025-03-28"


def write_text(directory, name=f"{SHEET}.txt", rows=ROWS):
    (path := directory / name).write_text("".join("\t".join(row) + "\r\n" for row in rows), newline="")
    return path


def write_xls(directory):
    book = xlwt.Workbook()
    book.add_sheet("ReadMe")
    sheet = book.add_sheet(SHEET)
    for row_index, row in enumerate(ROWS):
        for column_index, text in enumerate(row):
            sheet.write(row_index, column_index, text)
    book.save(path := directory / "ct.xls")
    return path


def write_xlsx(directory):
    book = openpyxl.Workbook()
    sheet = book.create_sheet(SHEET)
    for row in ROWS:
        sheet.append(row)
    book.save(path := directory / "ct.xlsx")
    return path


def write_odm(directory):
    text = '<ODM xmlns:n="http://ncicb.nci.nih.gov/xml/odm/EVS/CDISC" FileOID="CDISC_CT.SDTM.2025-03-28"><Study>'
    for (code, extensible, name, value), terms in CODELISTS.items():
        text += f'<CodeList Name="{name}" n:ExtCodeID="{code}" n:CodeListExtensible="{extensible}">'
        for term_code, term, preferred in terms:
            text += f"<EnumeratedItem CodedValue='{term}' n:ExtCodeID='{term_code}'>"
            text += f"<n:PreferredTerm>{preferred}</n:PreferredTerm></EnumeratedItem>"
        text += f"<n:CDISCSubmissionValue>{value}</n:CDISCSubmissionValue></CodeList>"
    (path := directory / "ct.odm.xml").write_text(text + "</Study></ODM>")
    return path


@pytest.fixture
def study(tmp_path):
    write_files(tmp_path, {"project.yaml": PROJECT % "", "x.yaml": SPEC, "r.csv": "A,B,C\n007,HT,L\n"})
    return tmp_path


@pytest.mark.parametrize("write_source", [write_text, write_xls, write_xlsx, write_odm])
def test_only_the_named_codelists_are_written(write_source, study):
    result = yamaa.import_metadata(write_source(study), study)
    assert (result.codelists, result.warning_diagnostics) == (["C4", "NY", "XXTESTCD"], [])
    document = read_document(study / "codelists/sdtm-2025-03-28.yaml").to_plain()
    assert document["standard"] == {"name": "CDISC/NCI", "publishing_set": "SDTM", "version": "2025-03-28"}
    assert [(each["alias"], each.get("extensible"), each["items"]) for each in document["codelists"]] == [
        ("C4", None, [{"value": "L", "decode": "Left", "alias": "C41"}]),
        ("C1", None, [{"value": "NA", "alias": "C11"}, {"value": "007", "alias": "C12"}]),
        ("C2", True, [{"value": "HT", "decode": '"Tall" Height', "alias": "C21"}]),
    ]
    write_files(study, {"project.yaml": PROJECT % "codelists/sdtm-2025-03-28.yaml"})
    assert not yamaa.load(study).run().errors


def test_a_release_is_given_and_an_unknown_codelist_is_reported(study):
    write_files(study, {"x.yaml": SPEC.replace("codelist: NY", "codelist: NONE")})
    result = yamaa.import_metadata(write_text(study, "ct.txt"), study, release="adam 2024-01-02")
    assert result.paths == [str(study / "codelists" / "adam-2024-01-02.yaml")]
    assert ["NONE" in each.message for each in result.warning_diagnostics] == [True]


@pytest.mark.parametrize(
    ("name", "rows", "directory", "expected"),
    [
        ("SDTM Terminology.txt", ROWS, ".", "the date"),
        ("2025-03-28.txt", ROWS, ".", "the publishing set"),
        (f"{SHEET}.txt", [], ".", "no column Code"),
        (f"{SHEET}.txt", [*ROWS, ["C9", "C1"]], ".", "has 2 fields"),
        (f"{SHEET}.txt", ROWS[:1], ".", "names no codelist"),
        (f"{SHEET}.txt", ROWS, "new", "does not exist"),
        (f"{SHEET}.xls", ROWS, ".", "not a readable .xls"),
    ],
)
def test_a_bad_source_is_refused_and_nothing_is_written(name, rows, directory, expected, study):
    with pytest.raises(yamaa.Error, match=expected) as raised:
        yamaa.import_metadata(write_text(study, name, rows), study / directory)
    assert get_conditions(raised.value) == ["import_source_invalid"]
    assert not (study / directory / "codelists").exists()
