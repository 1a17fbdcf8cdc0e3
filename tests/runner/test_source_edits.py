"""An edit to anything that determines a value makes the saved dataset stale, and a rule's edit outdates reviews."""

import shutil

import pytest
from kit import get_conditions, write_files

import yamaa
from yamaa.reports.review_site.page_models import compute_review_hash

FILES = {
    "project.yaml": 'yamaa: "1.0"\ntype: project\nparent: company.yaml\n',
    "company.yaml": """
        yamaa: "1.0"
        type: project
        study: {id: S, name: Study, description: A trial, protocol_name: P}
        codelists: [terms.yaml]
        allow: [number_for_text]
        adam:
          specs: [adxx.yaml, work.yaml]
          standards: [{name: ADaMIG, version: "1.3", status: Final}]
          define: package/define.xml
          transport: dataset_json
          infer_metadata: true
    """,
    "terms.yaml": 'yamaa: "1.0"\ntype: codelists\ncodelists: [{id: C, name: C, items: [{value: A, decode: First}]}]',
    "new.yaml": 'yamaa: "1.0"\ntype: codelists\ncodelists: [{id: C, name: C, items: [{value: A, decode: New}]}]',
    "rules.yaml": "library: 1\nrules: {scale: {params: [x], value: 2 * $x}}",
    "adxx.yaml": """
        include: [rules.yaml]
        model: ADaM
        domain: ADXX
        keys: [USUBJID]
        base: RAW
        input:
          RAW:
            path: raw.csv
            fixed_width: [{name: USUBJID, columns: 1-1}, {name: N, columns: 2-2}]
            types: {N: int}
          LIMITS: {path: limits.csv, key: [USUBJID], rule_table: true}
          WORK: {path: work.csv, schema: work.yaml, key: [USUBJID]}
          EDC: export.xml
        output: {path: adxx.csv, columns: [USUBJID, SCALED, DECODED, LIMIT, WORKED, ITEM, CODE]}
        submission: {label: Data, class: ADAM OTHER}
        intermediates: [{id: EXPORT, dataset: EDC, key: {SubjectKey: USUBJID}}]
        columns:
          - {name: USUBJID, label: Subject, type: str, derivation: RAW.USUBJID}
          - {name: SCALED, label: Scaled, type: int, derivation: scale(RAW.N)}
          - {name: DECODED, label: Decoded, type: str, derivation: {decode: {source: USUBJID, codelist: C}}}
          - {name: LIMIT, label: Limit, type: int, derivation: LIMITS.LIMIT}
          - {name: WORKED, label: Worked, type: str, derivation: WORK.V}
          - {name: ITEM, label: Item, type: str, derivation: EXPORT.ItemName}
          - {name: CODE, label: Code, type: str, derivation: 001}
    """,
    "work.yaml": """
        domain: WORK
        working: true
        keys: [USUBJID]
        input: {RAW: steps.csv}
        output: {path: work.csv, columns: [USUBJID, V]}
        columns:
          - {name: USUBJID, type: str, derivation: RAW.USUBJID}
          - {name: V, type: str, derivation: {decode: {source: RAW.V, codelist: C, unmapped: low}}}
    """,
    "raw.csv": "A12\n",
    "limits.csv": "USUBJID,LIMIT\nA,5\n",
    "steps.csv": "USUBJID,V\nA,B\n",
    "export.xml": """
        <ODM xmlns="http://www.cdisc.org/ns/odm/v1.3" ODMVersion="1.3.2" FileType="Snapshot" FileOID="F">
        <Study OID="S">
        <MetaDataVersion OID="V1" Name="1"><ItemDef OID="I" Name="Age" DataType="text"/></MetaDataVersion>
        <MetaDataVersion OID="V2" Name="2"><ItemDef OID="I" Name="Years" DataType="text"/></MetaDataVersion>
        <MetaDataVersion OID="V3" Name="3"><Include StudyOID="S" MetaDataVersionOID="V1"/></MetaDataVersion>
        </Study>
        <ClinicalData StudyOID="S" MetaDataVersionOID="V3"><SubjectData SubjectKey="A">
        <FormData FormOID="F"><ItemGroupData ItemGroupOID="G"><ItemData ItemOID="I" Value="1"/></ItemGroupData>
        </FormData></SubjectData></ClinicalData></ODM>
    """,
}
FIRST_ROW = {
    "USUBJID": "A",
    "SCALED": "2",
    "DECODED": "First",
    "LIMIT": "5",
    "WORKED": "low",
    "ITEM": "Age",
    "CODE": "1",
}


@pytest.fixture(scope="module")
def built_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    project = yamaa.project(write_files(directory, FILES))
    assert project.update().errors == [] and project.submission().errors == []
    assert read_row(directory) == FIRST_ROW
    return directory


@pytest.fixture
def project(built_study, tmp_path):
    project = yamaa.project(shutil.copytree(built_study, tmp_path, dirs_exist_ok=True) / "project.yaml")
    assert all(run.unchanged for run in project.update().runs.values())
    return project


def read_row(directory):
    header, row = (line.split(",") for line in (directory / "adxx.csv").read_text().splitlines())
    return dict(zip(header, row, strict=True))


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def hash_review(project):
    return compute_review_hash(project.spec("ADXX").plan())


@pytest.mark.parametrize(
    ("name", "old", "new", "changed_cells", "is_rule"),
    [
        ("company.yaml", "[terms.yaml]", "[new.yaml]", {"DECODED": "New"}, True),
        ("project.yaml", "company.yaml", "company.yaml\ncodelists: [new.yaml]", {"DECODED": "New"}, True),
        ("terms.yaml", "First", "Second", {"DECODED": "Second"}, True),
        ("terms.yaml", "First}", "First}, {value: B, decode: Added}", {"WORKED": "Added"}, True),
        ("rules.yaml", "2 * $x", "3 * $x", {"SCALED": "3"}, True),
        ("limits.csv", "5", "6", {"LIMIT": "6"}, True),
        ("work.yaml", "low", "high", {"WORKED": "high"}, True),
        ("adxx.yaml", "2-2", "2-3", {"SCALED": "24"}, True),
        ("steps.csv", "A,B", "A,A", {"WORKED": "First"}, False),
        ("export.xml", 'MetaDataVersionOID="V1"', 'MetaDataVersionOID="V2"', {"ITEM": "Years"}, False),
    ],
)
def test_an_edit_rebuilds_the_dataset(project, tmp_path, name, old, new, changed_cells, is_rule):
    review_hash = hash_review(project)
    replace_text(tmp_path / name, old, new)
    assert set(get_conditions(project.submission())) == {"stale_artifact"}
    assert (hash_review(project) != review_hash) == is_rule
    assert project.update().errors == [] and project.submission().errors == []
    assert read_row(tmp_path) == FIRST_ROW | changed_cells


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_condition"),
    [
        ("company.yaml", "allow: [number_for_text]", "", "number_for_text"),
        ("project.yaml", "company.yaml", "company.yaml\nclear: [allow]", "number_for_text"),
        ("rules.yaml", "library: 1", "library: 999", "value_not_permitted"),
    ],
)
def test_an_edit_that_stops_the_build_is_not_skipped(project, tmp_path, name, old, new, expected_condition):
    replace_text(tmp_path / name, old, new)
    assert project.submission().status == "failed"
    assert get_conditions(project.update()) == [expected_condition]
