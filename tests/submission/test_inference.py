"""`infer_metadata`, and working datasets."""

import pytest
from define_documents import parse_valid_define
from kit import get_conditions, write_files

import yamaa

PROJECT = """
yamaa: "1.0"
type: project
study: {{id: S, name: S, description: S, protocol_name: S}}
{section}:
  specs: [{specs}]
  standards: [{{name: {model}IG, version: "1.0", status: Final}}]
  define: define.xml
  {options}
"""
SPEC = """
model: {model}
domain: {domain}
keys: [USUBJID, N]
base: SRC
input:
  SRC: {source}
  T: {{path: t.csv, key: [USUBJID], rule_table: true, types: {{LOW: int}}}}
  OTHER: {{path: t.csv, key: [USUBJID]}}
submission: {{label: Data, {dataset}}}
output: {{path: x.parquet, columns: [USUBJID, N, {name}]}}
columns:
- {{name: USUBJID, type: str, label: Subject, derivation: SRC.USUBJID}}
- {{name: N, type: int, label: Number, derivation: SRC.N}}
- {{name: HIDDEN, type: str, derivation: SRC.S}}
- {{name: {name}, label: Value, {column}}}
{extra}
"""
WORKING = """
domain: TEMP
working: true
keys: [USUBJID, N]
input: {LB: lb.csv}
output: {path: temp.parquet, columns: [USUBJID, N, S, TWICE]}
rows: [{id: early, dataset: LB, filter: N < 9}]
columns:
- {name: USUBJID, type: str, derivation: LB.USUBJID}
- {name: N, type: int, derivation: LB.N}
- {name: S, type: str, derivation: LB.S}
- {name: HALF, type: int, derivation: N + 7}
- {name: TWICE, type: int, derivation: HALF * 2}
"""
VENDOR = "{path: lb.csv, origin: {type: Collected, source: Vendor}}"
LINK = "{path: temp.parquet, schema: temp.yaml}"
ITEM = "//o:ItemDef[@Name='V']"


@pytest.fixture
def build(tmp_path):
    def build(column, *, model="ADaM", values=("a", "bcd"), options="infer_metadata: true", **changes):
        is_adam = model == "ADaM"
        fields = {"source": "lb.csv" if is_adam else VENDOR, "domain": "ADXX" if is_adam else "XX", "name": "V"}
        fields |= {"dataset": "class: ADAM OTHER" if is_adam else "class: EVENTS", "extra": ""} | changes
        specs = "temp.yaml, x.yaml" if fields["source"] == LINK else "x.yaml"
        files = {
            "project.yaml": PROJECT.format(section=model.lower(), model=model, specs=specs, options=options),
            "x.yaml": SPEC.format(model=model, column=column, **fields),
            "temp.yaml": WORKING,
            "lb.csv": "USUBJID,N,S\n" + "".join(f"1,{number},{value}\n" for number, value in enumerate(values, 1)),
            "t.csv": "USUBJID,NAME,LOW\n1,One,0\n",
        }
        write_files(tmp_path, files)
        return yamaa.project(tmp_path / "project.yaml")

    return build


def submit(project):
    project.run().save()
    return project.submission()


def read_define(project):
    tree = parse_valid_define(submit(project).save()[-1])
    namespaces = {prefix or "o": uri for prefix, uri in tree.getroot().nsmap.items()}
    return lambda path: tree.xpath(f"string({path})", namespaces=namespaces).strip()


@pytest.mark.parametrize(
    ("column", "adam", "sdtm"),
    [
        ("type: str, derivation: SRC.S", "Predecessor LB.S", "Collected Vendor"),
        ("type: str, derivation: HIDDEN", "Predecessor LB.S", "Collected Vendor"),
        ("type: str, derivation: USUBJID", "Derived", "Derived"),
        ("type: str, derivation: \"'x'\"", "Assigned", "Assigned"),
        ("type: str, derivation: T.NAME", "Assigned From the table t.csv", "Assigned From the table t.csv"),
        ("type: str, derivation: {str_case: {source: SRC.S, to: upper}}", "Derived", "Collected Vendor"),
        ("type: str, derivation: {str_template: 'x{SRC.S}'}", "Derived", "Derived"),
        ("type: str, derivation: SRC.S, submission: {method: Mine.}", "Derived", "Derived"),
        ("type: str, derivation: SRC.S, submission: {origins: [{type: Predecessor, description: SRC.S}]}", None, None),
    ],
)
def test_the_origin_follows_the_derivation(column, adam, sdtm, build):
    for model, expected in (("ADaM", adam), ("SDTM", sdtm)):
        find = read_define(build(column, model=model))
        details = [find(f"{ITEM}/def:Origin{part}") for part in ("/@Type", "/@Source", "")]
        assert " ".join(each for each in details if each not in ("", "Sponsor")) == (expected or "Predecessor SRC.S")
        assert bool(find("//o:MethodDef")) == (expected == "Derived")


@pytest.mark.parametrize(
    ("column", "extra", "expected"),
    [
        ("derivation: OTHER.NAME", "", "OTHER: The file t.csv."),
        ("derivation: {str_template: 'x{HIDDEN}'}", "", "HIDDEN: Copy value from LB.S."),
        ("derivation: {str_template: 'SRC.S {SRC.S}'}", "", 'Concatenate "SRC.S " and LB.S.'),
        ("derivation: SRC.S, submission: {origins: [Derived]}", "", "Copy value from LB.S."),
        ("derivation: SRC.S, submission: {method: Mine.}", "", "Mine."),
        (
            "derivation: W.NAME",
            "intermediates: [{id: W, dataset: T, key: [USUBJID], between: {value: N, lower: LOW}}]",
            "LOW",
        ),
    ],
)
def test_a_method_defines_what_it_reads(column, extra, expected, build):
    assert expected in read_define(build(f"type: str, {column}", extra=extra))("//o:MethodDef")


def test_a_derived_row_keeps_the_predecessor_that_it_copies(build):
    rows = "rows: [{id: all, dataset: SRC}, {id: copy, dataset: SELF, derivations: {N: N + 10}}]"
    find = read_define(build("type: str, derivation: SRC.S", extra=rows))
    assert (find(f"{ITEM}/def:Origin"), find("//o:ItemDef[@Name='N']/def:Origin/@Type")) == ("LB.S", "Derived")
    assert "Take the rows of the earlier templates. Build one row from each," in find("//def:CommentDef")


@pytest.mark.parametrize(
    ("name", "column", "values", "expected"),
    [
        ("V", "type: str", ("a", "bcd"), "text 3 "),
        ("V", "type: str", ("", ""), "text 1 "),
        ("V", "type: str, submission: {length: 9}", ("a", "bcd"), "text 9 "),
        ("V", "type: int", ("-12", "5"), "integer 3 "),
        ("V", "type: float", ("1000", "0.125"), "float 7 3"),
        ("V", "type: float", ("", ""), "float 1 0"),
        ("V", "type: float, submission: {significant_digits: 4}", ("10.5", ""), "float 6 4"),
        ("V", "type: float, submission: {length: 8}", ("10.5", ""), "float 8 1"),
        ("V", "type: str", ("2024-01-02", ""), "text 10 "),
        ("XXDTC", "type: str", ("2024-01-02", ""), "date  "),
        ("XXDTC", "type: str", ("2024-01-02", "2024"), "partialDate  "),
        ("XXDTC", "type: str", ("2024-01-02T10:00", "2024-01-02"), "partialDatetime  "),
        ("XXDTC", "type: str", ("2024---02", ""), "incompleteDatetime  "),
        ("XXDTC", "type: str", ("2023-02-29", ""), "text 10 "),
        ("XXDTC", "type: str, submission: {data_type: text}", ("2024", ""), "text 4 "),
        ("XXDUR", "type: str", ("P2D", ""), "durationDatetime  "),
    ],
)
def test_the_type_and_size_are_measured(name, column, values, expected, build):
    for transport in ("", "\n  transport: xpt")[: 1 + column.startswith("type: str")]:
        options = "infer_metadata: true" + transport
        find = read_define(
            build(f"{column}, derivation: SRC.S", model="SDTM", name=name, values=values, options=options)
        )
        attributes = [
            find(f"//o:ItemDef[@Name='{name}']/@{key}") for key in ("DataType", "Length", "SignificantDigits")
        ]
        assert " ".join(attributes) == expected


@pytest.mark.parametrize(
    ("model", "domain", "name", "expected"),
    [
        ("ADaM", "ADSL", "V", "SUBJECT LEVEL ANALYSIS DATASET"),
        ("ADaM", "ADAE", "AETERM", "OCCURRENCE DATA STRUCTURE"),
        ("SDTM", "QSPH", "QSTESTCD", "FINDINGS"),
        ("SDTM", "FA", "FAOBJ", "FINDINGS ABOUT"),
        ("SDTM", "SUPPAE", "V", "RELATIONSHIP"),
    ],
)
def test_the_class_follows_the_names(model, domain, name, expected, build):
    find = read_define(build("type: str, derivation: SRC.S", model=model, domain=domain, name=name, dataset=""))
    attributes = [find(f"//o:ItemGroupDef/{path}") for path in ("def:Class/@Name", "@def:Structure", "@Repeating")]
    assert attributes == [expected, "One record per subject per Number", "Yes"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"dataset": ""}, "missing_required_field"),
        ({"model": "SDTM", "source": "lb.csv"}, "origin_missing"),
        ({"options": ""}, "missing_required_field"),
    ],
)
def test_what_cannot_be_inferred_is_an_error_of_check(changes, expected, build):
    assert {*get_conditions(build("type: str, derivation: SRC.S", **changes).check())} == {expected}


def test_define_xml_sees_through_a_working_dataset(build, tmp_path):
    find = read_define(
        build("type: int, derivation: SRC.TWICE", source=LINK, options="infer_metadata: true\n  transport: xpt")
    )
    assert find("//o:ItemDef[@Name='N']/def:Origin") == "LB.N"
    assert "TWICE: Compute HALF * 2" in find("//o:MethodDef")
    assert "HALF: Compute N + 7" in find("//o:MethodDef")
    assert "N is less than 9" in find("//def:CommentDef")
    assert "TEMP" not in (tmp_path / "define.xml").read_text()
    assert [path.name for path in tmp_path.glob("*.xpt")] == ["adxx.xpt"]


def test_a_declared_comment_moves_the_rows_of_a_working_dataset_into_the_method(build):
    find = read_define(
        build("type: int, derivation: SRC.TWICE", source=LINK, dataset="class: ADAM OTHER, comment: Mine.")
    )
    assert find("//def:CommentDef") == "Mine."
    assert "N is less than 9" in find("//o:MethodDef")


@pytest.mark.parametrize(("description", "is_valid"), [("LB.S", True), ("TEMP.S", False), ("VS.S", False)])
def test_a_declared_predecessor_is_checked_behind_a_working_dataset(description, is_valid, build):
    origins = f"origins: [{{type: Predecessor, description: {description}}}]"
    project = build(f"type: str, derivation: SRC.S, submission: {{{origins}}}", source=LINK)
    assert get_conditions(submit(project)) == ["origin_contradicts_derivation"] * (not is_valid)


def test_the_mapping_and_explain_see_through_a_working_dataset(build, tmp_path):
    build("type: int, derivation: SRC.TWICE", source=LINK).run().save()
    assert "lb.csv record 1" in str(yamaa.explain(tmp_path / "x.yaml", "V", row=1))
    document = yamaa.mapping(tmp_path / "x.yaml")
    assert "Predecessor (LB.N)" in document.to_markdown()
    assert "Compute N + 7" in document.to_markdown()
    write_files(tmp_path, {"temp.yaml": WORKING.replace("N + 7", "N + 8")})
    assert yamaa.mapping(tmp_path / "x.yaml").hash != document.hash


def test_a_portable_lint_lists_each_addition(build, tmp_path):
    build("type: str, derivation: SRC.S", model="SDTM", extra="working: true")
    messages = " ".join(each.message for each in yamaa.lint(tmp_path / "project.yaml", portable=True).diagnostics)
    assert all(name in messages for name in ("infer_metadata", "field origin", "rule_table", "working dataset"))
