import json
import re
from pathlib import Path

import lxml.html
import openpyxl
import pytest
from click.testing import CliRunner
from kit import get_conditions, write_files

import yamaa
from yamaa.commands.main import main
from yamaa.describe.lines import format_lines
from yamaa.reports.mapping_spec.sheets import build_sheets

ROOT = Path(__file__).parents[3]
SPEC = """
domain: ADX
keys: [ID]
input: {A: a.csv}
output: {path: x.csv, columns: [V, ID]}
columns:
- {name: ID, type: str, derivation: A.ID}
- name: V
  type: str
  label: Value
  derivation: {mapping: {source: A.V, dict: dict.yaml}}
"""
FILES = {"spec.yaml": SPEC, "dict.yaml": "a: b"}


def get_sheet_rows(sheets, title="Mapping"):
    sheet = next(sheet for sheet in sheets if sheet.title == title)
    return [dict(zip(sheet.columns, map(format_lines, row.cells), strict=True)) for row in sheet.rows]


@pytest.mark.parametrize(
    ("domain", "model", "first"),
    [
        ("ADLB", None, "Dataset Name"),
        ("LB", None, "Variable Name"),
        ("XL", "ADaM", "Dataset Name"),
        ("ADLB", "SDTM", "Variable Name"),
    ],
)
def test_the_model_or_the_dataset_name_selects_the_layout(domain, model, first, make_plan):
    assert build_sheets([make_plan("T", domain=domain, **({"model": model} if model else {}))])[0].columns[0] == first


def test_the_layouts_have_their_columns_in_the_order_of_the_file(make_plan):
    output = {"path": "x.csv", "columns": ["V", "S"]}
    assert get_sheet_rows(build_sheets([make_plan("D", "date", {"label": "Day"}, output=output)]))[0] == {
        "Dataset Name": "ADXX", "Variable Name": "V", "Variable Label": "Day", "Type": "numeric",
        "Codelist/Controlled Terms": "ISO 8601", "Core": "", "Computational Method": "Copy value from D.",
        "Origin": "Derived (inferred)",
    }  # fmt: skip
    submission = {"core": "Perm", "length": 8, "origins": [{"type": "Derived", "source": "Sponsor"}]}
    column = {
        "submission": submission | {"method": "As T.", "comment": "Note"},
        "verifications": [{"allowed_values": ["a"]}],
    }
    plan = make_plan("T", "str", column, output=output, domain="SUPPAE", model="SDTM")
    assert list(get_sheet_rows(build_sheets([plan]))[0].items()) == [
        ("Variable Name", "V"), ("Variable Label", ""), ("Type", "Char"), ("Length", "8"),
        ("Controlled Terms or Format", '"a"'), ("Origin", "Derived (Sponsor)"), ("Core", "Perm"),
        ("Conversion Definition", "Author's method: As T.\nProgrammed rule: Copy value from T."),
        ("Variable Type", "SUPP"), ("Variable Order", "1"), ("Comments for Define", "Note"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("derivation", "sdtm", "adam"),
    [
        ("'a'", "Assigned", "Assigned"),
        ("NULL", "Assigned", "Assigned"),
        ("A.T", "Collected", "Predecessor"),
        ("B.T", "Collected", "Predecessor"),
        ({"mapping": {"source": "A.T", "dict": {"a": "b"}}}, "Collected", "Derived"),
        ({"mapping": {"source": "T", "dict": {"a": "b"}}}, "Derived", "Derived"),
        ("L.T", "Derived", "Derived"),
        ("T", "Derived", "Derived"),
        ("N + 1", "Derived", "Derived"),
    ],
)
def test_an_origin_is_inferred_and_marked_so(derivation, sdtm, adam, make_plan):
    lookups = [{"id": "L", "dataset": "B", "key": ["S"]}]
    origins = [
        get_sheet_rows(build_sheets([make_plan(derivation, domain=d, intermediates=lookups)]))[1]["Origin"]
        for d in ("LB", "ADLB")
    ]
    assert origins == [f"{sdtm} (inferred)", f"{adam} (inferred)"]


def test_working_variables_are_those_that_a_rule_needs(make_plan):
    lookup = {
        "id": "L",
        "dataset": "B",
        "key": ["T"],
        "derivations": {"W": "B.N + 1", "Z": "W * 2"},
        "filter": "B.N = 1",
    }
    working = get_sheet_rows(build_sheets([make_plan("L.Z", intermediates=[lookup])]), "Working variables")
    assert [(row["Variable Name"], row["Used by"]) for row in working] == [("L.W", "L.Z"), ("L.Z", "V"), ("T", "V")]
    assert working[0]["Rule"].startswith("On every B record, before the filter of L: Compute B.N + 1.")


def test_open_rules_and_metadata_errors_are_listed(tmp_path):
    open_rule = "submission: {method: Ask the monitor., length: 1, core: Perm}"
    document = yamaa.mapping(
        write_files(tmp_path, {"spec.yaml": re.sub("derivation: {mapping.*", open_rule, SPEC) + "model: ADaM"})
    )
    assert document.open == ["ADX.V"]
    assert "Ask the monitor.\nProgrammed rule: Open:" in get_sheet_rows(document.sheets)[0]["Computational Method"]
    points = [row["What keeps it from running"] for row in get_sheet_rows(document.sheets, "Open points")]
    assert points[0] == "No rule has been programmed for V."
    assert "Submission metadata of V: V has no origins." in points


@pytest.mark.parametrize("name", ["V", "submission"])
def test_an_invalid_derivation_is_rejected(name, tmp_path):
    spec = SPEC.replace("[V, ID]", f"[{name}, ID]").replace("name: V", f"name: {name}").replace("A.V", "IDD")
    with pytest.raises(yamaa.Error) as raised:
        yamaa.mapping(write_files(tmp_path, FILES | {"spec.yaml": spec}), tmp_path / "m.html")
    assert get_conditions(raised.value) == ["unknown_field"]
    assert not (tmp_path / "m.html").exists()


def test_the_hash_ignores_directories_comments_and_layers(tmp_path):
    layered = {
        "spec.yaml": "# Why\nparent: base/spec.yaml\ncolumns: [{name: V, label: Value}]\ninput: {A: a.csv}\n"
        "output: {path: x.csv, columns: [V, ID], relative_to: entry}",
        "base/spec.yaml": SPEC.replace("  label: Value\n", ""),
        "base/dict.yaml": "{'a': \"b\"}  # as agreed",
    }
    inline = {"spec.yaml": SPEC.replace("dict.yaml", "{a: b}")}
    hashes = {
        yamaa.mapping(write_files(tmp_path / str(n), files)).hash for n, files in enumerate([FILES, layered, inline])
    }
    assert len(hashes) == 1
    for changed in ({"dict.yaml": "a: c"}, {"spec.yaml": SPEC.replace("Value", "Result")}):
        assert yamaa.mapping(write_files(tmp_path / "changed", FILES | changed)).hash not in hashes


@pytest.mark.parametrize(
    "label", ["=1+1", "<script>x</script> & <b>", "a | b *c* [d](e) `f`", "007", "<r>x</r>", "é  µ"]
)
def test_user_text_is_escaped_in_every_format(label, tmp_path):
    spec = SPEC.replace("Value", json.dumps(label))
    document = yamaa.mapping(write_files(tmp_path, {"spec.yaml": spec, "dict.yaml": f"a: {json.dumps(label)}"}))
    cells = lxml.html.fromstring(document.to_html()).xpath("//tbody/tr")[0].xpath("td")
    assert (cells[2].text, len(cells[2])) == (label, 0)
    assert f'gives "{label}"' in cells[6].text_content()
    cell = openpyxl.load_workbook(document.save(tmp_path / "m.xlsx"))["Mapping"]["C2"]
    assert (cell.value, cell.data_type) == (label, "s")
    written = re.split(r"(?<!\\)\|", document.to_markdown().splitlines()[8])[3].strip()
    assert re.sub(r"\\(.)", r"\1", written.replace("&nbsp;", " ")) == label
    assert not re.search(r"(?<!\\)[<*\[`]", written)


def test_the_workbook_is_set_up_and_a_long_rule_continues_on_further_rows(tmp_path):
    entries = "\n".join(f"term {number}: code {number}" for number in range(2000))
    yamaa.mapping(write_files(tmp_path, FILES | {"dict.yaml": entries}), tmp_path / "m.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "m.xlsx")["Mapping"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:H{sheet.max_row}")
    assert (sheet.page_setup.orientation, sheet.print_title_rows, sheet["G2"].alignment.wrap_text) == (
        "landscape",
        "$1:$1",
        True,
    )
    assert "\n".join(row[6].value for row in sheet.iter_rows(2) if row[1].value == "V").count('gives "code') == 2000
    assert 300 < max(row.height for row in sheet.row_dimensions.values()) < 409


@pytest.mark.parametrize(
    ("name", "condition"), [("m.pdf", "value_not_permitted"), ("a.xlsx", "artifact_path_collision")]
)
def test_an_invalid_output_path_is_rejected(name, condition, tmp_path):
    path = write_files(tmp_path, FILES | {"spec.yaml": SPEC.replace("a.csv", "a.xlsx"), name: "data"})
    with pytest.raises(yamaa.Error) as raised:
        yamaa.mapping(path, tmp_path / name)
    assert (get_conditions(raised.value), (tmp_path / name).read_text()) == ([condition], "data")


@pytest.mark.parametrize("suffix", ["html", "xlsx", "md"])
def test_the_command_writes_a_project(suffix, tmp_path):
    file = tmp_path / f"m.{suffix}"
    result = CliRunner().invoke(main, ["--format", "json", "mapping", str(ROOT / "examples"), "-o", str(file)])
    assert json.loads(result.output)["paths"] == [str(file)]
    text = " ".join(openpyxl.load_workbook(file).sheetnames) if suffix == "xlsx" else file.read_text(encoding="utf-8")
    assert all(title in text for title in ("DM mapping", "ADSL mapping", "Codelists", "Checks", "Revision history"))


@pytest.mark.parametrize("name", ["other.xlsx", "link.md"])
def test_no_file_of_the_project_is_replaced(tmp_path, name):
    project = 'yamaa: "1.0"\ntype: project\nadam: {specs: [spec.yaml, other.yaml]}\n'
    other = SPEC.replace("ADX", "ADY").replace("a.csv", "other.xlsx").replace("x.csv", "y.csv")
    path = write_files(tmp_path, {"project.yaml": project, "other.yaml": other, "other.xlsx": "data"} | FILES)
    (tmp_path / "link.md").symlink_to(path)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(yamaa.Error, match="artifact_path_collision"):
        yamaa.mapping(tmp_path / "spec.yaml", tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_a_project_without_specifications_is_rejected(tmp_path):
    with pytest.raises(yamaa.Error) as raised:
        yamaa.mapping(write_files(tmp_path, {"project.yaml": 'yamaa: "1.0"\ntype: project\n'}))
    assert get_conditions(raised.value) == ["nothing_to_save"]
