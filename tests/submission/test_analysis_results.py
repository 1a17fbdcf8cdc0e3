"""Analysis Results Metadata."""

import json

import pytest
from kit import get_conditions

import yamaa

RESULT = {
    "id": "R1",
    "description": "Mean",
    "reason": "SPECIFIED IN SAP",
    "purpose": "PRIMARY OUTCOME MEASURE",
    "datasets": {"XX": {"variables": ["V"]}},
}
DISPLAY = {"id": "T1.1", "name": "Table 1.1", "description": "Summary", "results": [RESULT]}
DOCUMENTS = [{"id": "csr", "kind": "other", "title": "Report", "link": "csr.pdf"}]
JOINED_RESULT = RESULT | {
    "datasets": {"XX": {"where": {"T": ["A"], "V": ["1", "2"]}}, "YY": {"variables": ["V", "T"]}},
    "join": "By K.",
    "documentation": {"text": "ANCOVA.", "documents": ["csr"]},
    "programming_code": {"context": "R", "code": "fit <- lm(V ~ T)\n", "documents": ["csr"]},
}


def make_section(*displays, **result):
    displays = displays or [DISPLAY | {"results": [RESULT | result]}]
    return {"analysis_results": [{"displays": list(displays)}], "documents": DOCUMENTS}


def select_records(**where):
    return make_section(datasets={"XX": {"variables": ["V"], "where": where}})


@pytest.mark.parametrize("version", ["2.0.0", "2.1.0", "2.1.11"])
def test_a_result_over_two_datasets_is_valid_in_each_version(define, version):
    section = make_section(**JOINED_RESULT) | {"define_version": version, "xml_lang_scope": "outside_analysis_results"}
    other = {"domain": "YY", "more": [("PARAMCD", {"derivation": "R.T"})]}
    query = define("ADaM", section=section, v={"type": "int"}, others=[other])
    assert query("//arm:AnalysisResult/@OID | //@ParameterOID") == ["AR.T1.1.R1", "IT.YY.PARAMCD"]
    assert query("//arm:AnalysisDatasets//@*") == [
        *("COMA.T1.1.R1", "IG.XX", "WCA.T1.1.R1.XX"),
        *("IG.YY", "IT.YY.V", "IT.YY.T"),
    ]
    assert query("//@Comparator | //o:CheckValue/text()") == ["EQ", "A", "IN", "1", "2"]
    assert query("//arm:Code/text()") == ["fit <- lm(V ~ T)\n"]
    assert (query("//arm:ResultDisplay//@xml:lang"), query("//def:CommentDef//@xml:lang")) == ([], ["en"])


def test_sources_keep_their_order_whether_inline_or_in_a_file(define, tmp_path):
    display = DISPLAY | {"id": "F2", "name": "Figure 2", "oid": "RD.Figure 2"}
    (tmp_path / "arm.yaml").write_text(json.dumps({"yamaa": "1.0", "type": "analysis_results", "displays": [display]}))
    query = define("ADaM", section={"analysis_results": ["arm.yaml", {"displays": [DISPLAY]}]})
    assert query("//arm:ResultDisplay/@OID") == ["RD.Figure 2", "RD.T1.1"]
    assert json.loads(yamaa.schema("analysis_results"))["properties"].keys() == {
        "yamaa",
        "type",
        "encoding",
        "displays",
    }


@pytest.mark.parametrize(
    ("section", "condition"),
    [
        (make_section(datasets={"NONE": {"variables": ["V"]}}), "unknown_dataset"),
        (make_section(datasets={"XX": {"variables": ["NONE"]}}), "analysis_dataset_invalid"),
        (make_section(datasets={"XX": {"variables": ["V", "V"]}}), "analysis_dataset_invalid"),
        (make_section(datasets={"XX": {"variables": ["V"], "where_oid": "WC.A"}}), "value_not_permitted"),
        (make_section(datasets={"XX": {"variables": ["V"]}, "YY": {}}), "missing_required_field"),
        (make_section(datasets={"XX": {}}), "missing_required_field"),
        (make_section(datasets={}), "missing_required_field"),
        (select_records(), "analysis_dataset_invalid"),
        (select_records(T=["Z"]), "analysis_dataset_invalid"),
        (select_records(V=["x"]), "analysis_dataset_invalid"),
        (select_records(V=["24", "24.0"]), "analysis_dataset_invalid"),
        (make_section(join="By K."), "value_not_permitted"),
        (make_section(reason="CURIOSITY"), "value_not_permitted"),
        (make_section(oid="R1"), "pattern_mismatch"),
        (make_section(id="R.1"), "pattern_mismatch"),
        (make_section(programming_code={"code": "x"}), "missing_required_field"),
        (make_section(programming_code={"context": "R"}), "missing_required_field"),
        (make_section(programming_code={"context": "R", "code": "\tx"}), "untransportable_text"),
        (make_section(documentation={"text": "See.", "documents": ["sap"]}), "unknown_document"),
        (make_section(DISPLAY, DISPLAY | {"id": "T2"}), "duplicate_define_identifier"),
        (make_section(DISPLAY, DISPLAY | {"id": "T2", "name": "B", "oid": "RD.T1.1"}), "duplicate_define_identifier"),
        (make_section(DISPLAY | {"results": [RESULT, RESULT]}), "duplicate_identifier"),
        (make_section(DISPLAY | {"results": []}), "missing_required_field"),
    ],
)
def test_an_invalid_result_is_refused(study, section, condition):
    project = study("ADaM", section=section, t={"codelist": "AB"}, v={"type": "int"}, others=[{"domain": "YY"}])
    assert get_conditions(project.submission()) == [condition]


def test_only_adam_has_analysis_results(study):
    assert get_conditions(study(section=make_section()).submission()) == ["unknown_field"]
