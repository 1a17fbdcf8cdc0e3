"""Reproduced metadata is written as declared, and is not checked against the data."""

import pytest
from kit import get_conditions

SECTION = {"define_version": "2.0.0", "context": "Other"}
TEXT = {"data_type": "text", "mandatory": True}
OMITTED = dict.fromkeys(("core", "length", "origins", "label")) | {"omitted": True}
METHOD = {"description": "Rule", "oid": "MT.SHARED"}
ENTRY = {"id": "E", "where": {"V": {"comparator": "IN", "values": [""]}}}


def make_project(section=(), dataset=(), **columns):
    columns = {name: columns.get(name, {}) for name in "ktv"}
    columns = {name: fields if fields.get("omitted") else TEXT | fields for name, fields in columns.items()}
    return {"section": SECTION | dict(section), "dataset": {"mode": "reproduced"} | dict(dataset), **columns}


@pytest.mark.parametrize(
    ("changes", "path", "expected"),
    [
        ({"v": {"codelist": "AB", "data_type": "integer"}}, "//o:ItemDef[3]/@DataType", ["integer"]),
        ({}, "//@KeySequence | //def:leaf", []),
        ({"dataset": {"artifact": "data/xx.xpt"}}, "//@xlink:href | //def:title/text()", ["data/xx.xpt", "xx.xpt"]),
        ({"dataset": {"codelists": ["EXT", "AB"]}}, "//o:CodeList/@OID", ["CL.AB", "CL.EXT"]),
        ({"k": OMITTED, "v": {"key_sequence": 1}}, "//o:ItemRef[2]/@*", ["IT.XX.V", "2", "Yes", "1"]),
        ({"k": {"order": 7}, "t": {"order": 2}, "v": {"order": 3}}, "//@OrderNumber", ["2", "3", "7"]),
        ({"t": {"method": METHOD}, "v": {"method": METHOD}}, "//o:MethodDef/@*", ["MT.SHARED", "XX.T", "Computation"]),
        (
            {"v": {"value_level": [ENTRY | {"oid": "IT.OWN", "name": "V.E"}]}},
            "//o:ItemDef[4]/@* | //o:ItemDef[4]/* | //@Comparator",
            ["IN", "IT.OWN", "V.E", "text", "V"],
        ),
        (
            {name: {"value_level": [ENTRY | {"where_oid": "WC.A"}]} for name in "tv"},
            "//def:WhereClauseDef/@OID",
            ["WC.A"],
        ),
        (
            {"section": {"metadata_version": {"id": "A", "name": "B", "oid": "Own, OID"}}},
            "//o:MetaDataVersion/@OID",
            ["Own, OID"],
        ),
        (
            {
                "section": {"define_version": "2.1.0", "context": "Submission"},
                "dataset": {"mode": "verbatim"},
                "v": {"has_no_data": True, "value_level": [{"id": "E", "where": {"XX.T": ["A"]}}]},
            },
            "//@def:ItemOID | //*[@def:HasNoData]/@ItemOID",
            ["IT.XX.T", "IT.XX.V"],
        ),
    ],
)
def test_metadata_is_written_as_declared_although_the_data_contradicts_it(define, changes, path, expected):
    assert define(**make_project(**changes))(path) == expected


@pytest.mark.parametrize(
    ("changes", "condition"),
    [
        ({"section": {"transport": "xpt"}}, "value_not_permitted"),
        ({"section": {"define_version": "2.1.0"}}, "value_not_permitted"),
        ({"section": {"context": "Submission"}}, "value_not_permitted"),
        ({"v": {"data_type": None}}, "submission_metadata_missing"),
        ({"v": {"has_no_data": True}}, "value_not_permitted"),
        ({"v": {"length": 0}}, "value_not_permitted"),
        ({"v": {"codelist": "NONE"}}, "unknown_codelist"),
        ({"v": OMITTED | {"length": 1}}, "value_not_permitted"),
        (dict.fromkeys("ktv", OMITTED), "value_not_permitted"),
        ({"v": OMITTED, "t": {"value_level": [ENTRY]}}, "value_level_where_invalid"),
        ({"v": {"value_level": [{"id": "E", "where": {"XX.T": ["A"]}}]}}, "value_level_where_invalid"),
        ({"k": {"order": 1}, "t": {"order": 2}}, "submission_metadata_missing"),
        ({"k": {"order": 1}, "t": {"order": 2}, "v": {"order": 2}}, "value_not_permitted"),
        ({"v": {"method": METHOD | {"oid": "OWN"}}}, "pattern_mismatch"),
        ({"t": {"method": METHOD}, "v": {"method": METHOD | {"name": "Other"}}}, "duplicate_define_identifier"),
        ({"t": {"method": "Rule"}, "v": {"method": METHOD | {"oid": "MT.XX.T"}}}, "duplicate_define_identifier"),
        ({"v": {"value_level": [ENTRY | {"oid": "IT.XX.T"}]}}, "duplicate_define_identifier"),
    ],
)
def test_what_would_make_the_document_invalid_is_refused(study, changes, condition):
    assert set(get_conditions(study(**make_project(**changes)).submission())) == {condition}


@pytest.mark.parametrize(
    "changes",
    [
        {"dataset": {"artifact": "xx.xpt"}},
        {"dataset": {"codelists": ["AB"]}},
        {"dataset": {"comment": {"text": "Note", "oid": "COM.A"}}},
        {"section": {"metadata_version": {"id": "A", "name": "B", "oid": "C"}}},
        {"v": {"omitted": False}},
        {"v": {"order": 1}},
        {"v": {"key_sequence": 1}},
        {"v": {"has_no_data": True}},
        {"v": {"method": METHOD}},
        {"v": {"value_level": [{"id": "E", "where": {"T": ["A"]}, "where_oid": "WC.A"}]}},
    ],
)
def test_validated_metadata_refuses_the_fields_of_reproduced_metadata(study, changes):
    assert get_conditions(study(**changes).submission()) == ["value_not_permitted"]
