"""The smallest input or call that raises each condition of a file reader or a tool."""

import bz2
import io
import shutil
from pathlib import Path

import pytest
import xlsxwriter
from kit import get_conditions, write_files

import yamaa
from yamaa.bench import sandbox
from yamaa.bench.answers import grade
from yamaa.bench.check import check
from yamaa.bench.leaderboard import leaderboard

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CASE = BENCHMARKS / "adam-adsl-baseline-bmi"
SPEC = """
    domain: {domain}
    keys: [USUBJID]
    input: {{D: {input}}}
    output: {{path: {domain}.csv, columns: [USUBJID, V]}}
    columns: [{{name: USUBJID, type: str, derivation: D.USUBJID}}, {{name: V, type: str, derivation: D.V}}]
"""


def make_odm(item='<ItemData ItemOID="I" Value="1"/>', attributes='FileType="Snapshot"', metadata=""):
    return f"""<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3" xmlns:a="urn:a" xmlns:b="urn:b" {attributes}>
        <Study OID="S"><MetaDataVersion OID="V">{metadata}</MetaDataVersion></Study>
        <ClinicalData StudyOID="S" MetaDataVersionOID="V"><SubjectData SubjectKey="1">
        <StudyEventData StudyEventOID="E"><FormData FormOID="F"><ItemGroupData ItemGroupOID="G">{item}
        </ItemGroupData></FormData></StudyEventData></SubjectData></ClinicalData></ODM>""".encode()


def make_workbook(*sheet_names):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        for sheet in map(workbook.add_worksheet, sheet_names):
            sheet.write_row(0, 0, ["USUBJID", "V"])
            sheet.write_row(1, 0, ["1", "x"])
    return buffer.getvalue()


ODM_CASES = [
    ("source_odm_archive_member", make_odm(), {"archive_member": "odm.xml"}),
    ("source_odm_attribute_ambiguous", make_odm('<ItemData ItemOID="I" a:ItemName="x" b:ItemName="x"/>'), {}),
    ("source_odm_attribute_invalid", make_odm('<ItemData ItemOID="I" IsNull="Maybe"/>'), {}),
    ("source_odm_attribute_missing", make_odm('<ItemData Value="1"/>'), {}),
    ("source_odm_compression_unsupported", bz2.compress(make_odm()), {}),
    ("source_odm_document_unsupported", b"<html/>", {}),
    ("source_odm_layout_unsupported", make_odm('<SubjectData SubjectKey="2"/>'), {}),
    ("source_odm_metadata_conflict", make_odm(metadata='<ItemDef OID="I" Name="A"/><ItemDef OID="I" Name="B"/>'), {}),
    ("source_odm_no_clinical_data", b'<ODM xmlns="http://www.cdisc.org/ns/odm/v1.3"/>', {}),
    ("source_odm_transactional", make_odm(attributes='FileType="Transactional"'), {}),
    ("source_odm_value_unsupported", make_odm('<ItemData ItemOID="I" Value="1" IsNull="Yes"/>'), {}),
    ("source_odm_xml_unsupported", b"<!DOCTYPE ODM>" + make_odm(), {}),
]


@pytest.mark.parametrize(("condition", "content", "options"), ODM_CASES, ids=[case[0] for case in ODM_CASES])
def test_odm_file_fails_with_exactly_its_condition(tmp_path, condition, content, options):
    (tmp_path / "odm.xml").write_bytes(content)
    with pytest.raises(yamaa.Error) as raised:
        yamaa.read_odm(tmp_path / "odm.xml", **options).to_pylist()
    assert get_conditions(raised.value) == [condition]


INPUT_CASES = [
    ("source_parquet_invalid", "d.parquet", "", b"PAR1 truncated"),
    ("source_sheet_ambiguous", "d.xlsx", "", make_workbook("First", "Second")),
    ("source_sheet_unknown", "d.xlsx", ", sheet: Other", make_workbook("First")),
    ("source_total_row", "d.csv", "", b"Listing,\nUSUBJID,V\n1,2\nTotal,2\n"),
]


@pytest.mark.parametrize(("condition", "name", "options", "content"), INPUT_CASES, ids=[c[0] for c in INPUT_CASES])
def test_input_fails_with_exactly_its_condition(tmp_path, condition, name, options, content):
    (tmp_path / name).write_bytes(content)
    spec = write_files(tmp_path, {"x.yaml": SPEC.format(domain="X", input=f"{{path: {name}{options}}}")})
    assert get_conditions(yamaa.spec(spec).run()) == [condition]


@pytest.fixture
def in_study(tmp_path, monkeypatch):
    """Work in a project whose datasets X and Y both have the column V."""
    files = {f"{domain.lower()}.yaml": SPEC.format(domain=domain, input="d.csv") for domain in "XY"}
    files["project.yaml"] = 'yamaa: "1.0"\ntype: project\nsdtm: {specs: [x.yaml, y.yaml]}\n'
    write_files(tmp_path, files | {"d.csv": "USUBJID,V\n1,a\n2,a\n", "job/trial/result.json": "{", "result.py": ""})
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)


def grade_wrong_benchmark():
    case = shutil.copytree(CASE, Path(CASE.name))
    expected_path = case / "expected" / "adsl.csv"
    expected_path.write_text("\n".join(expected_path.read_text().splitlines()[:-1]))
    grade(case, "d.csv")


def save_comparison_over_its_input():
    Path("report.txt").hardlink_to("d.csv")
    yamaa.compare("d.csv", "d.csv").save("report.txt")


TOOL_CASES = [
    ("unknown_specification_name", lambda: yamaa.project("project.yaml").spec("Z")),
    ("ambiguous_column", lambda: yamaa.explain("project.yaml", "V", row=1)),
    ("ambiguous_row", lambda: yamaa.explain("x.yaml", "V", where={"V": "a"})),
    ("rows_not_kept", lambda: yamaa.explain(yamaa.spec("x.yaml").run(parts=2), "V", row=1)),
    ("invalid_tolerance", lambda: yamaa.compare("d.csv", "d.csv", absolute=-1)),
    ("output_is_input", save_comparison_over_its_input),
    ("import_source_invalid", lambda: yamaa.import_metadata(shutil.copy("d.csv", "define.xml"), "imported")),
    ("benchmark_missing", lambda: check("empty")),
    ("benchmark_invalid", grade_wrong_benchmark),
    ("not_gradable", lambda: grade(BENCHMARKS / "negative-dm-unmapped-sex", "d.csv")),
    ("invalid_trial", lambda: leaderboard("job")),
    ("trials_missing", lambda: leaderboard("empty")),
]


@pytest.mark.parametrize(("condition", "call"), TOOL_CASES, ids=[condition for condition, _ in TOOL_CASES])
def test_tool_fails_with_exactly_its_condition(in_study, condition, call):
    with pytest.raises(yamaa.Error) as raised:
        call()
    assert get_conditions(raised.value) == [condition]


@pytest.mark.parametrize(
    ("condition", "script"), [("interpreter_missing", "result.R"), ("sandbox_unavailable", "result.py")]
)
def test_a_script_is_not_run_without_its_programs(in_study, monkeypatch, condition, script):
    Path(script).touch()
    monkeypatch.setenv("PATH", str(Path("empty").absolute()))
    monkeypatch.setattr(sandbox, "probe_bubblewrap", lambda: "bubblewrap is not installed")
    with pytest.raises(yamaa.Error) as raised:
        grade(CASE, script)
    assert get_conditions(raised.value) == [condition]


@pytest.mark.parametrize(
    ("condition", "files"),
    [("review_of_failure", {"d.csv": "USUBJID,V\n1,a\n1,b\n"}), ("review_unreadable", {"reviews/saved.json": "{"})],
)
def test_review_warns_with_exactly_its_condition(in_study, condition, files):
    write_files(Path(), files)
    warnings = yamaa.review("x.yaml", "site").warnings.to_pylist()
    assert [warning["condition"] for warning in warnings] == [condition]


def test_import_warns_of_what_it_cannot_convert(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet("Variables")
        sheet.write_row(0, 0, ["Dataset", "Variable", "Data Type"])
        sheet.write_row(1, 0, ["X", "V", "complex"])
    warnings = yamaa.import_metadata(tmp_path / "book.xlsx", tmp_path / "imported").warnings.to_pylist()
    assert {warning["condition"] for warning in warnings} == {"import_incomplete"}
