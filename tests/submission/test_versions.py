"""What differs between the versions of Define-XML, and the section fields that identify a document."""

import json
from pathlib import Path

import pytest
from kit import get_conditions

import yamaa

V20 = {"define_version": "2.0.0"}
CRF = {"documents": [{"id": "crf", "kind": "annotated_crf", "title": "CRF", "link": "crf.pdf"}], "context": "Other"}
GUIDE = {"name": "SDTMIG", "version": "3.4", "status": "Final"}
TWO_GUIDES = {"standards": [GUIDE | {"id": "NEW", "comment": "Current."}, GUIDE | {"id": "OLD", "version": "3.2"}]}
TITLED_PAGE = {"document": "crf", "pages": {"type": "PhysicalRef", "refs": "1", "title": "Form"}}
ORDERED_CODELIST = {"id": "AB", "name": "Letters", "items": [{"value": "A", "order": 5}, {"value": "B", "order": 2}]}


def make_origin(type, source=None):
    return {"origins": [{"type": type, "source": source, "description": "Reason"}], "method": "Rule"}


def use_codelists(*sources):
    return {"project": {"codelists": [{"codelists": each} for each in sources]}, "t": {"codelist": "AB"}}


@pytest.mark.parametrize(
    ("model", "changes", "path", "expected"),
    [
        ("SDTM", {"section": {"define_version": "2.1.0"}}, "//@def:DefineVersion", ["2.1.0"]),
        ("SDTM", {"section": V20}, "//o:MetaDataVersion/@def:* | //@def:Class", ["2.0.0", "SDTM-IG", "1.0", "EVENTS"]),
        ("ADaM", {"section": V20}, "//@FileOID | //@def:StandardName", ["S.adam.Define-XML_2.0", "ADaM-IG"]),
        ("SDTM", {"section": V20 | CRF, "v": make_origin("Collected", "Investigator")}, "//@Type[.='CRF']", ["CRF"]),
        ("SDTM", {"section": V20, "v": make_origin("Collected", "Vendor")}, "//o:ItemDef[3]//@Type", ["eDT"]),
        ("SDTM", {"section": V20 | {"transport": "xpt"}, "data": "K,T,V|a,A,"}, "//@def:HasNoData", []),
        ("SDTM", {"section": {"transport": "xpt"}, "data": "K,T,V|a,A,"}, "//*[@def:HasNoData]/@ItemOID", ["IT.XX.V"]),
        ("SDTM", {"data": "K,T,V|a,A,"}, "//@def:HasNoData", []),
        ("SDTM", {"section": {"transport": "xpt"}, "v": {"length": None}}, "//o:ItemDef[3]/@Length", ["1"]),
        ("SEND", {"dataset": {"non_standard": True}}, "//@def:IsNonStandard | //@def:StandardOID", ["Yes"]),
        ("SDTM", {"section": TWO_GUIDES, "dataset": {"standard": "OLD"}}, "//@def:StandardOID", ["STD.OLD"]),
        ("SDTM", {"section": TWO_GUIDES}, "//@def:CommentOID | //def:CommentDef/@OID", ["COMS.STD.NEW"] * 2),
        ("ADaM", {"section": {"standards": [GUIDE | {"name": "ADaMIG-NCA"}]}}, "//def:Standard/@Name", ["ADaMIG-NCA"]),
        ("SDTM", {"section": {"xml_lang_scope": "none"}}, "//@xml:lang", []),
        ("SDTM", {"dataset": {"key_variables": ["T", "K"]}}, "//@KeySequence", ["2", "1"]),
        ("SDTM", {"dataset": {"domain_description": "Parent"}}, "//o:Alias/@*", ["DomainDescription", "Parent"]),
        ("SDTM", use_codelists([ORDERED_CODELIST]), "//o:CodeList//@OrderNumber", ["5", "2"]),
        (
            "SDTM",
            use_codelists([ORDERED_CODELIST], [{"id": "AB", "name": "New", "items": ["B", "A"]}]),
            "//o:CodeList/@Name | //@CodedValue",
            ["New", "B", "A"],
        ),
    ],
)
def test_a_declaration_is_written_to_a_schema_valid_document(define, model, changes, path, expected):
    assert define(model, **changes)(path) == expected


def test_version_2_0_writes_the_origins_of_send_in_upper_case(define):
    origins = {"k": make_origin("Derived"), "t": make_origin("Collected"), "v": make_origin("Not Available")}
    assert define("SEND", section=V20, **origins)("//def:Origin/@Type") == ["DERIVED", "COLLECTED", "NOT AVAILABLE"]


@pytest.mark.parametrize(
    ("model", "changes", "section", "path"),
    [
        ("SDTM", {}, {"standards": [GUIDE, GUIDE | {"name": "SDTMIG-MD"}]}, "sdtm.standards"),
        ("SDTM", {}, {"standards": [GUIDE | {"status": "Draft"}]}, "status"),
        ("SDTM", {}, {"standards": [GUIDE | {"comment": "Note."}]}, "comment"),
        ("ADaM", {"dataset": {"subclass": "TIME-TO-EVENT"}}, {}, "submission.subclass"),
        ("SDTM", {"dataset": {"non_standard": True}}, {}, "submission.non_standard"),
        ("SDTM", {"dataset": {"has_no_data": True, "comment": "None."}, "data": "K,T,V"}, {}, "has_no_data"),
        ("SDTM", {"v": {"comment": {"text": "See.", "documents": [TITLED_PAGE]}}}, CRF, "pages.title"),
        ("SDTM", {"v": make_origin("Collected", "Subject")}, CRF, "source"),
        ("SDTM", {"v": make_origin("Assigned", "Vendor")}, {}, "source"),
        ("ADaM", {"v": make_origin("Other")}, {}, "type"),
    ],
)
def test_version_2_0_refuses_what_it_cannot_record(submit, model, changes, section, path):
    (error,) = submit(model, section=V20 | section, **changes).errors
    assert error.condition == "value_not_permitted"
    assert error.location.path.endswith(path)


@pytest.mark.parametrize(
    ("model", "changes", "condition"),
    [
        ("ADaM", {"dataset": {"non_standard": True}}, "value_not_permitted"),
        ("SDTM", {"dataset": {"non_standard": True, "standard": "SDTMIG"}}, "value_not_permitted"),
        ("SDTM", {"v": {"type": "time"}}, "value_not_permitted"),
        ("ADaM", {"v": {"type": "time", "display_format": "TIME5."}}, "value_not_permitted"),
        ("SDTM", {"dataset": {"key_variables": ["NONE"]}}, "unknown_field"),
        ("SDTM", {"section": {"define_version": "2.1"}}, "value_not_permitted"),
        ("SDTM", {"v": {"length": None}}, "submission_length_missing"),
        ("SDTM", {"metadata": {"codelists": "A"}}, "reserved_metadata_key"),
        ("SDTM", use_codelists([ORDERED_CODELIST] * 2), "duplicate_define_identifier"),
        ("SDTM", use_codelists([ORDERED_CODELIST | {"items": [{"value": "A", "order": 0}]}]), "value_not_permitted"),
        (
            "SDTM",
            use_codelists([ORDERED_CODELIST | {"items": [{"value": "A", "order": 1}, {"value": "B"}]}]),
            "codelist_partial_item_field",
        ),
    ],
)
def test_an_invalid_declaration_is_refused_before_any_data_is_read(study, model, changes, condition):
    assert get_conditions(study(model, **changes).check()) == [condition]


def test_the_section_identifies_both_define_xml_and_dataset_json(study):
    project = study(section={"transport": "dataset_json", "study_oid": "OWN", "source_system": "Tool"})
    project.run().save()
    dataset_path, define_path = map(Path, project.submission(created="2026-01-01T00:00:00Z").save())
    header, text = json.loads(dataset_path.read_bytes()), define_path.read_text(encoding="utf-8")
    assert (header["studyOID"], header["sourceSystem"]["name"]) == ("OWN", "Tool")
    assert header["datasetJSONCreationDateTime"] == "2026-01-01T00:00:00Z"
    assert all(part in text for part in ('<Study OID="OWN"', 'SourceSystem="Tool"', '"2026-01-01T00:00:00Z"'))


def test_an_adam_time_is_text_with_an_integer_target_in_dataset_json(submit):
    paths = submit("ADaM", data="K,T,V|a,A,08:30", v={"type": "time"}, section={"transport": "dataset_json"}).save()
    content = json.loads(Path(paths[0]).read_bytes())
    names = ("dataType", "targetDataType", "length", "displayFormat")
    assert [content["columns"][2][name] for name in names] == ["time", "integer", 8, "TIME8."]
    assert content["rows"] == [["a", "A", "08:30:00"]]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("crf 100%.pdf", "crf 100%25.pdf"),
        ("crf%20a.pdf#page=2", "crf%20a.pdf#page=2"),
        ("crf[1].pdf", "crf%5B1%5D.pdf"),
        ("crf#1#2.pdf", "crf%231#2.pdf"),
        ("1:crf.pdf", "1%3Acrf.pdf"),
        ("https://example.org/a:b.pdf", "https://example.org/a:b.pdf"),
    ],
)
def test_a_link_is_written_as_a_valid_uri(define, link, expected):
    section = {"documents": [{"id": "doc", "kind": "other", "title": "Title", "link": link}]}
    assert define(section=section)("//def:leaf[@ID='LF.doc']/@xlink:href") == [expected]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"domain": "SUPPDM"}, ["parent_domain_missing"]),
        ({"domain": "QSPH"}, ["parent_domain_missing"]),
        ({"domain": "SUPPDM", "dataset": {"domain": "DM"}}, []),
        ({"domain": "RELREC"}, []),
        ({"domain": "APDM"}, []),
        ({"v": {"label": "Parkinson's Stage"}}, ["label_characters_unbalanced"]),
        ({"v": {"label": "Stage (a]"}}, ["label_characters_unbalanced"]),
        ({"dataset": {"label": "Stage )a("}}, ["label_characters_unbalanced"]),
        ({"v": {"label": "Dose ([mg] per 'day')"}}, []),
        ({"v": {"label": "Parkinson's Stage"}, "section": {"context": "Other"}}, []),
    ],
)
def test_a_departure_from_convention_is_a_warning(submit, changes, expected):
    result = submit(**changes)
    assert (result.errors, [warning.condition for warning in result.warning_diagnostics]) == ([], expected)


def test_invalid_text_is_one_error_that_lists_every_column(submit):
    (error,) = submit(section={"transport": "xpt"}, data="K,T,V|a,é,ü").errors
    assert (error.condition, error.context["columns"]) == ("transport_text_invalid", ["T", "V"])


@pytest.mark.parametrize(
    "changes",
    [{"dataset": {"key_variables": ["T"]}}, {"section": {"standards": [GUIDE | {"id": "A"}]}}, {"section": {}}],
)
def test_a_portable_lint_lists_the_additions_to_the_metadata(study, changes):
    findings = yamaa.lint(study(**changes).path, portable=True).diagnostics
    expected_count = any(changes.values())
    assert (
        sum("key_variables" in each.message or "id of a standard" in each.message for each in findings)
        == expected_count
    )
