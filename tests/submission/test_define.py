"""Define-XML, against CDISC's own schema."""

import random

import pytest
from kit import get_conditions

XPT, OTHER = {"transport": "xpt"}, {"context": "Other"}
DOCUMENTS = {
    "documents": [
        {"id": id, "kind": kind, "title": id.upper(), "link": f"{id}.pdf"}
        for id, kind in (("crf", "annotated_crf"), ("guide", "supplemental"), ("sap", "other"))
    ]
}
PAGE = {"document": "crf", "pages": {"type": "PhysicalRef", "refs": "4 5", "title": "Form"}}
METHOD = {"description": "Twice.", "expression": {"context": "R", "code": "a <- 1\nb"}, "documents": ["sap"]}
LEVELS = [
    {"id": "A", "where": {"T": ["A"], "K": ["a", "b"]}, "length": 3, "label": "First", "codelist": "EXT"},
    {"id": "REST", "where": {"T": {"comparator": "NE", "values": ["A"]}}, "comment": "Own."},
]
NO_DATA = {"dataset": {"has_no_data": True, "comment": "None occurred."}, "data": "K,T,V"}


def make_collected_origin(*documents):
    return {"origins": [{"type": "Collected", "source": "Investigator", "documents": list(documents)}]}


def make_published_codelist(version="2025-03-28", id="AB", **changes):
    terms = [
        {"value": "A", "decode": "a", "rank": 1, "alias": "C2"},
        {"value": "B", "decode": "b", "rank": 2, "extended": True},
    ]
    codelist = {"id": id, "name": id, "alias": "C1", "extensible": True, "format_name": "$AB", "items": terms} | changes
    return {"standard": {"name": "CDISC/NCI", "publishing_set": "SDTM", "version": version}, "codelists": [codelist]}


@pytest.mark.parametrize(
    ("model", "changes", "path", "expected"),
    [
        ("SDTM", {}, "//o:ItemRef/@Mandatory | //@KeySequence", ["Yes", "1", "No", "No"]),
        ("SDTM", {}, "//@Domain | //@Purpose | //@xlink:href", ["XX", "Tabulation", "xx.csv"]),
        ("SEND", {"v": {"origins": [{"type": "Not Available", "description": "Lost"}]}}, "//@Source", []),
        ("ADaM", {"dataset": {"subclass": "TIME-TO-EVENT"}}, "//@Domain | //def:SubClass/@Name", ["TIME-TO-EVENT"]),
        (
            "ADaM",
            {"v": {"type": "date"}, "data": "K,T,V|a,A,2020-01-01"},
            "//o:ItemDef[3]/@* | //o:ItemDef[3]//@Source",
            ["IT.XX.V", "V", "integer", "8", "V", "DATE9.", "Sponsor"],
        ),
        ("SDTM", {"section": XPT}, "//@Length | //@xlink:href", ["xx.xpt", "1", "1", "1"]),
        ("SDTM", {"section": {"transport": "dataset_ndjson"}}, "//@xlink:href", ["xx.ndjson"]),
        ("SDTM", {"section": XPT, **NO_DATA}, "//@def:HasNoData | //@def:ArchiveLocationID | //def:leaf", ["Yes"]),
        (
            "SDTM",
            {"section": DOCUMENTS, "v": make_collected_origin(PAGE)},
            "//@leafID | //@PageRefs",
            ["LF.crf", "LF.guide", "LF.crf", "4 5"],
        ),
        ("SDTM", {"section": DOCUMENTS | OTHER, "v": make_collected_origin()}, "//def:Origin//@leafID", ["LF.crf"]),
        ("SDTM", {"section": DOCUMENTS, "v": {"method": METHOD}}, "//o:FormalExpression/text()", ["a <- 1\nb"]),
        ("SDTM", {"v": {"value_level": LEVELS}}, "//@Comparator", ["EQ", "IN", "NE"]),
        (
            "SDTM",
            {"v": {"value_level": LEVELS, "comment": "Shared."}, "dataset": {"comment": "Whole."}},
            "//def:CommentDef//o:TranslatedText/text()",
            ["Whole.", "Shared.", "Shared.", "Own."],
        ),
        (
            "SDTM",
            {"t": {"codelist": "AB"}, "v": {"codelist": "EXT"}},
            "//o:CodeList/@OID | //@def:IsNonStandard",
            ["CL.AB", "Yes", "CL.EXT"],
        ),
        (
            "SDTM",
            {
                "t": {"codelist": "AB"},
                "project": {"codelists": [make_published_codelist(), make_published_codelist("2020-01-01", "UNUSED")]},
            },
            "//def:Standard/@OID | //@def:ExtendedValue | //o:Alias/@Name",
            ["STD.SDTMIG", "STD.CT_SDTM", "C2", "Yes", "C1"],
        ),
        (
            "SDTM",
            {
                "v": {"type": "float", "codelist": "F"},
                "project": {
                    "codelists": [
                        {
                            "codelists": [
                                {"id": "F", "name": "F", "data_type": "float", "items": [1, 2.0, 80.0, 0.00025]}
                            ]
                        }
                    ]
                },
            },
            "//@CodedValue",
            ["1", "2", "80", "0.00025"],
        ),
        (
            "SDTM",
            {
                "section": OTHER | {"xml_lang": "fr-CA", "stylesheet": 'a&"?>.xsl'},
                "more": [("lower", {"derivation": "R.V"})],
            },
            "//@SASFieldName | (//@xml:lang)[1]",
            ["fr-CA", "K", "T", "V"],
        ),
    ],
)
def test_each_kind_of_document_is_valid_and_says_what_was_declared(define, model, changes, path, expected):
    assert define(model, **changes)(path) == expected


def test_text_stays_text(define):
    rng, pieces = random.Random(7), ["<b>", "&amp;", "]]>", " />", '"', "'", "é", "漢", " ", "\n", "<!--", "\\"]
    texts = ["x" + "".join(rng.choices(pieces, k=8)) for _ in range(20)]
    actual = define(more=[(f"C{n}", {"derivation": "R.V", "comment": text}) for n, text in enumerate(texts)])
    assert actual("//def:CommentDef//o:TranslatedText/text()") == texts


def test_lengths_are_measured_across_datasets_but_not_supplements_or_entries(define):
    others = [{"domain": "YY", "v": {"derivation": "'four'"}}, {"domain": "SUPPXX", "v": {"derivation": "'longest'"}}]
    actual = define(section=XPT, v={"value_level": LEVELS}, others=others, data="K,T,V|a,A,22|b,B,1")
    assert actual("//o:ItemDef[@Name='V']/@Length") == ["4", "2", "1", "4", "7"]


@pytest.mark.parametrize(
    ("changes", "condition"),
    [
        ({"project": {"study": None}}, "missing_required_field"),
        ({"section": {"standards": None}}, "missing_required_field"),
        (
            {"t": {"codelist": "AB"}, "project": {"codelists": [make_published_codelist(alias=None)]}},
            "missing_required_field",
        ),
        ({"v": {"label": None}}, "submission_metadata_missing"),
        ({"v": {"bare": True}}, "submission_metadata_missing"),
        ({"dataset": None}, "submission_metadata_missing"),
        ({"dataset": {"has_no_data": True}}, "submission_metadata_missing"),
        (
            {"section": {"standards": [{"name": "ADaMIG", "version": "1", "status": "Final"}]}},
            "standard_model_mismatch",
        ),
        ({"dataset": {"standard": "SDTMIG-MD"}}, "unknown_standard"),
        ({"v": {"method": METHOD}}, "unknown_document"),
        ({"v": make_collected_origin()}, "origin_document_missing"),
        ({"v": make_collected_origin("crf"), "section": DOCUMENTS}, "origin_document_missing"),
        ({"v": make_collected_origin(PAGE, "sap"), "section": DOCUMENTS}, "origin_document_missing"),
        ({"section": {"define": "define.txt"}}, "value_not_permitted"),
        ({"section": XPT | {"define": "other.xml"}}, "value_not_permitted"),
        ({"v": {"comment": "a\x01"}}, "value_not_permitted"),
        (
            {"section": {"documents": [{"id": "XX", "kind": "other", "title": "T", "link": "a"}]}},
            "duplicate_define_identifier",
        ),
        (
            {
                "t": {"codelist": "AB"},
                "v": {"codelist": "OLD", "derivation": "T"},
                "project": {"codelists": [make_published_codelist(), make_published_codelist("2020-01-01", "OLD")]},
            },
            "duplicate_define_identifier",
        ),
        ({"section": {"define": "below/define.xml"}}, "artifact_outside_document"),
        ({"v": {"comment": "a\tb"}}, "untransportable_text"),
        ({"more": [("NINECHARS", {"derivation": "R.V"})]}, "sas_name_too_long"),
        ({"v": {"label": "x" * 41}}, "transport_label_invalid"),
        ({"dataset": {"label": "Données"}, "section": OTHER | XPT}, "transport_label_invalid"),
        (
            {
                "others": [
                    {
                        "domain": "YY",
                        "input": {"R": "r.csv", "XX": {"path": "xx.csv", "schema": "s0.yaml", "key": ["K"]}},
                        "v": {
                            "derivation": "XX.V",
                            "label": "Other",
                            "origins": [{"type": "Predecessor", "description": "XX.V"}],
                        },
                    }
                ]
            },
            "predecessor_label_mismatch",
        ),
    ],
)
def test_a_document_that_would_be_wrong_is_rejected_at_its_cause(submit, changes, condition):
    result = submit(**changes)
    assert get_conditions(result) == [condition]
    assert result.errors[0].location.line
