"""One small project for each clause of the submission rules, with the condition that it states."""

import pickle
from pathlib import Path

import pytest
from define_documents import parse_valid_define
from kit import write_files

import yamaa

COLLECTED = {"type": "Collected", "source": "Investigator"}
XPT = {"transport": "xpt"}


def make_entry(id, where, **metadata):
    return {"id": id, "where": where} | metadata


def make_entries(*clauses, **metadata):
    return {"value_level": [make_entry(f"E{index}", where, **metadata) for index, where in enumerate(clauses)]}


def make_source(*codelists):
    """Return a codelist source. Each of `codelists` is an id, a name and the items."""
    return {"codelists": [{"id": id, "name": name, "items": list(items)} for id, name, items in codelists]}


def make_comparison(comparator, *values):
    return {"comparator": comparator, "values": list(values)}


SHARED_SOURCE = make_source(("AB", "Old", "ABC"), ("KEY", "Keys", "abc"))
NUMBER = [("N", {"type": "int", "derivation": "R.V"})]


def collect_conditions(project):
    run = project.run()
    if run.errors:
        return [error.condition for error in run.errors]
    run.save()
    return [error.condition for error in project.submission().errors]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"v": {"origins": [COLLECTED, COLLECTED]}}, "conflicting_origins"),
        ({"v": {"origins": [COLLECTED, {"type": "Not Available"}]}}, "conflicting_origins"),
        ({"v": {"origins": []}}, "origin_missing"),
        ({"v": {"data_type": "date", "length": None}}, "data_type_failed"),
        ({"v": {"core": "Req"}}, "not_missing_failed"),
        ({"v": make_entries({"K": "c"}, mandatory=True)}, "not_missing_failed"),
        ({"v": make_entries({"K": "a"}, {"T": "A"})}, "value_level_multiple_matches"),
        ({"t": {"codelist": "AB"}, "v": make_entries({"T": "Z"})}, "value_level_where_invalid"),
        (
            {"more": NUMBER, "v": make_entries({"N": make_comparison("GE", "2")}, {"N": make_comparison("LE", "2")})},
            "value_level_overlap",
        ),
        ({"v": make_entries({"K": make_comparison("NE", "a")}, {"K": "b"})}, "value_level_overlap"),
        ({"v": make_entries({"K": make_comparison("GE", "a")})}, "value_level_where_invalid"),
        ({"v": make_entries({"K": make_comparison("IN", "a")})}, "value_level_where_invalid"),
        ({"more": NUMBER, "v": make_entries({"N": "1"})}, "value_level_where_invalid"),
        ({"v": {"has_no_data": True}}, "value_not_permitted"),
        (
            {"t": {"codelist": "AB"}, "project": {"codelists": [SHARED_SOURCE, make_source(("AB", "New", "A"))]}},
            "allowed_values_failed",
        ),
        ({"project": {"codelists": [make_source(*[("AB", "Old", "AB")] * 2)]}}, "duplicate_define_identifier"),
        (
            {"project": {"codelists": [make_source(*[("AB", "Old", "AB")] * 2), make_source(("AB", "New", "AB"))]}},
            "duplicate_define_identifier",
        ),
        ({"dataset": {"standard": "SDTMIG-MD"}}, "unknown_standard"),
        ({"section": XPT, "output": {"decimals": 2}}, "decimals_not_applicable"),
        ({"section": XPT, "output": {"missing": "."}}, "missing_text_not_applicable"),
        ({"section": XPT, "more": [("LONGNAME9", {"derivation": "R.T"})]}, "sas_name_too_long"),
        (
            {
                "project": {
                    "codelists": [
                        {
                            "standard": {"name": "NCI", "publishing_set": "SDTM", "version": "1"},
                            "codelists": [{"id": "A", "name": "A", "items": ["A"]}],
                        }
                    ]
                }
            },
            "value_not_permitted",
        ),
    ],
)
def test_a_project_fails_with_the_condition_of_its_rule(study, changes, expected):
    assert expected in collect_conditions(study(**changes))


def test_a_replacing_codelist_has_the_position_and_standard_of_its_own_source(define):
    standard = {"name": "CDISC/NCI", "publishing_set": "SDTM", "version": "2024-03-29"}
    items = [{"value": value, "alias": f"C{index}"} for index, value in enumerate("abc", 2)]
    published = [{"id": id, "name": id, "alias": "C1", "items": items} for id in ("AB", "KEY")]
    sources = [{"standard": standard, "codelists": published}, make_source(("AB", "KEY", "BA"))]
    xpath = define(k={"codelist": "KEY"}, t={"codelist": "AB"}, project={"codelists": sources})
    assert xpath("//o:CodeList/@Name") == ["KEY", "KEY"]
    assert xpath("//o:CodeList/*/@CodedValue") == list("abcBA")
    assert xpath("//o:CodeList[@def:StandardOID]/*/@CodedValue") == list("abc")


def test_a_project_inherits_specifications_and_replaces_a_codelist_of_its_parent(study, tmp_path):
    study(t={"codelist": "AB"}, section={"originator": "Sponsor"} | XPT)
    header = 'yamaa: "1.0"\ntype: project\n'
    codelists = "codelists: [{codelists: [{id: AB, name: New, items: [B, A, Z]}]}]"
    files = {
        "package/middle.yaml": f"{header}parent: ../project.yaml\nstudy: {{name: Child}}\n{codelists}",
        "package/final/project.yaml": header
        + "parent: ../middle.yaml\nclear: [sdtm.originator]\nsdtm: {define: define.xml}",
    }
    write_files(tmp_path, files)
    project = yamaa.project(tmp_path / "package/final/project.yaml")
    assert project.run().save() == [str(tmp_path / "xx.csv")]
    paths = project.submission().save()
    assert list(map(Path, paths)) == [tmp_path / "package/final" / name for name in ("xx.xpt", "define.xml")]
    root = parse_valid_define(paths[-1]).getroot()
    assert root.get("Originator") is None
    assert [each.text for each in root.find(".//{*}GlobalVariables")] == ["Child", "A trial", "P"]
    assert root.xpath("//@CodedValue") == list("BAZ")


def test_an_ordered_where_clause_on_an_adam_date_writes_its_sas_number(define):
    clauses = [{"D": make_comparison(comparator, "2026-03-01")} for comparator in ("GE", "LT")]
    date_column = ("D", {"type": "date", "display_format": "DATE9."})
    xpath = define(
        "ADaM", "K,T,V,D|a,A,1,2026-03-01|b,B,2,", domain="ADXX", more=[date_column], v=make_entries(*clauses)
    )
    assert xpath("//o:RangeCheck/@Comparator") == ["GE", "LT"]
    assert xpath("//o:CheckValue/text()") == ["24166", "24166"]


def test_a_transport_marks_each_column_and_entry_without_a_value(define):
    xpath = define(data="K,T,V|a,,1|b,,", section=XPT, v=make_entries({"K": "a"}, {"K": "b"}, {"K": "z"}))
    assert xpath("//o:ItemGroupDef/o:ItemRef[@def:HasNoData]/@OrderNumber") == ["2"]
    assert xpath("//def:ValueListDef/o:ItemRef[@def:HasNoData]/@OrderNumber") == ["2", "3"]


@pytest.mark.parametrize(
    ("value", "metadata", "expected"),
    [
        ("-1.5", {"length": 3, "significant_digits": 1}, 0),
        ("172.46", {"length": 4}, 1),
        ("172.46", {"significant_digits": 1}, 1),
        ("172.46", {"display_format": "6.1"}, 0),
        ("99.96", {"display_format": "4.1"}, 1),
        ("34", {"display_format": "1."}, 1),
        ("-345", {"type": "int", "length": 4}, 0),
        ("-345", {"type": "int", "length": 3}, 1),
        ("", {"type": "int", "length": 1}, 0),
        ("34", {"display_format": "BEST1."}, 0),
    ],
)
def test_a_number_wider_than_its_declaration_is_a_warning_in_the_report(study, tmp_path, value, metadata, expected):
    study(data=f"K,T,V|a,A,{value}|b,B,", v={"type": "float"} | metadata, output={"report": "report.csv"}).run().save()
    assert (tmp_path / "report.csv").read_text().count("warning,violated,numeric_width_failed,1,") == expected


@pytest.mark.parametrize("metadata", [{"codelist": "AB"}, {"inventory_vocabulary": True}])
def test_a_terminology_binding_requires_a_project(study, tmp_path, metadata):
    study(t=metadata)
    (tmp_path / "project.yaml").unlink()
    assert [error.condition for error in yamaa.spec(tmp_path / "s0.yaml").run().errors] == ["project_binding_missing"]


def test_a_specification_with_metadata_requires_a_model(study, tmp_path):
    study()
    path = tmp_path / "s0.yaml"
    path.write_text(path.read_text().replace('"model": "SDTM",', ""))
    assert [error.condition for error in yamaa.spec(path).run().errors] == ["missing_required_field"]


@pytest.mark.parametrize("transport", ["xpt", "dataset_json"])
def test_a_pickled_submission_saves_the_same_files(submit, transport):
    submission = submit(section={"transport": transport})
    restored = pickle.loads(pickle.dumps(submission))
    expected = {path: Path(path).read_bytes() for path in submission.save()}
    for path in expected:
        Path(path).unlink()
    assert {path: Path(path).read_bytes() for path in restored.save()} == expected


@pytest.mark.parametrize(
    ("aggregate", "origin", "expected"),
    [
        ("ONLY(R.T)", {"type": "Collected", "source": "Vendor"}, []),
        ("ONLY(R.T)", {"type": "Protocol", "source": "Sponsor"}, []),
        ("ONLY(R.T)", {"type": "Predecessor", "description": "R.T"}, ["origin_contradicts_derivation"]),
        ("MAX(R.T)", COLLECTED, ["origin_contradicts_derivation"]),
    ],
)
def test_only_of_a_field_is_a_plain_read_but_no_copy(study, aggregate, origin, expected):
    column = {"derivation": {"aggregate": {"expr": aggregate, "key": ["K"]}}, "origins": [origin]}
    assert collect_conditions(study(more=[("W", column)])) == expected
