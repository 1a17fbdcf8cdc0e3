"""What an import of define.xml keeps, what it warns of, and that `reproduce` writes the document back."""

import pytest
from define_documents import list_differences, parse_valid_define

import yamaa
from yamaa.importer import codelists

ANALYSIS_RESULTS = """<arm:AnalysisResultDisplays xmlns:arm="http://www.cdisc.org/ns/arm/v1.0">
  <arm:ResultDisplay OID="RD.Table 1" Name="Table 1"><Description><TranslatedText>Pulse</TranslatedText></Description>
    <arm:AnalysisResult OID="AR.Table 1.R.1" ParameterOID="IT.PARAMCD" AnalysisReason="SPECIFIED IN SAP"
                        AnalysisPurpose="PRIMARY OUTCOME MEASURE">
      <Description><TranslatedText>Mean</TranslatedText></Description>
      <arm:AnalysisDatasets def:CommentOID="COM.AGE">
        <arm:AnalysisDataset ItemGroupOID="IG.ADVS">
          <def:WhereClauseRef WhereClauseOID="WC.PULSE"/><arm:AnalysisVariable ItemOID="IT.AVAL"/>
        </arm:AnalysisDataset>
        <arm:AnalysisDataset ItemGroupOID="IG.ADSL"/>
      </arm:AnalysisDatasets>
      <arm:Documentation><Description><TranslatedText>ANCOVA</TranslatedText></Description></arm:Documentation>
      <arm:ProgrammingCode Context="R"><arm:Code>x &lt;- 1
  mean(x)</arm:Code><def:DocumentRef leafID="LF.SAP"/></arm:ProgrammingCode>
    </arm:AnalysisResult>
  </arm:ResultDisplay>
</arm:AnalysisResultDisplays></MetaDataVersion>"""
ADD_RESULTS = ("</MetaDataVersion>", ANALYSIS_RESULTS)
SECOND_GUIDE = (
    "</def:Standards>",
    '<def:Standard OID="OLD" Name="ADaMIG" Type="IG" Version="1.1" Status="Final" def:CommentOID="COM.AGE"/>'
    '<def:Standard OID="CT2" Name="CDISC/NCI" Type="CT" PublishingSet="SDTM" Version="2020-01-01" Status="Final"/>'
    "</def:Standards>",
)
FIRST_CHECK = 'Comparator="EQ" SoftHard="Soft" def:ItemOID="IT.PARAMCD"><CheckValue>PULSE'


def replace_check(comparator, oid, value):
    return FIRST_CHECK, f'Comparator="{comparator}" SoftHard="Soft" def:ItemOID="{oid}"><CheckValue>{value}'


@pytest.mark.parametrize(
    "changes",
    [
        [ADD_RESULTS],
        [ADD_RESULTS, replace_check("GE", "IT.ADT", "24166")],
        [replace_check("IN", "IT.SEX", "F")],
        [replace_check("LT", "IT.PARAMCD", "M")],
        [replace_check("EQ", "IT.AVAL", "")],
        [SECOND_GUIDE, ('Name="ADSL"', 'Name="ADSL" def:StandardOID="OLD"')],
        [('Name="ADSL"', 'Name="ADSL" def:IsNonStandard="Yes"'), ('"IT.SEX" O', '"IT.SEX" def:HasNoData="Yes" O')],
        [('Name="Sex"', 'Name="Sex" SASFormatName="SEX" def:CommentOID="COM.AGE"'), ('Value="M"', 'Value=""')],
    ],
)
def test_a_reproduced_document_is_written_back_without_loss(imported, edited, changes):
    source = edited(('FirstPage="4" LastPage="6"', 'PageRefs="4 5 6"'), *changes)
    study = imported(source, reproduce=True)
    (written_path,) = yamaa.project(study.directory / "project.yaml").submission().save()
    parse_valid_define(written_path)
    # The sample omits attributes that the schema requires, and which are therefore added.
    assert [each for each in list_differences(source, written_path) if each[1] is not None] == []
    assert not study.warnings


def test_version_2_0_is_reproduced_in_the_portable_mode(imported, edited):
    source = edited(
        ('"2.1.0"', '"2.0.0" def:StandardName="ADaM-IG" def:StandardVersion="1.3"'),
        ("def:Standards>", "def:Unknown>"),
        (' def:StandardOID="STD.CT"', ""),
        ADD_RESULTS,
    )
    study = imported(source, reproduce=True)
    assert study.read("adam/advs.yaml")["submission"]["mode"] == "reproduced"
    tree = parse_valid_define(*yamaa.project(study.directory / "project.yaml").submission().save())
    assert tree.xpath("//@def:ExtendedValue", namespaces={"def": "http://www.cdisc.org/ns/def/v2.0"}) == ["Yes"]


def test_analysis_results_and_ordered_clauses_are_imported_as_validated_metadata(imported, edited):
    study = imported(edited(ADD_RESULTS, replace_check("GE", "IT.ADT", "24166")))
    where = {"ADT": {"comparator": "GE", "values": ["2026-03-01"]}}
    assert study.columns("adam/advs.yaml")["AVAL"]["submission"]["value_level"][0]["where"] == where
    (result,) = study.read("analysis-results.yaml")["displays"][0]["results"]
    assert result["datasets"] == {"ADVS": {"where": where, "variables": ["AVAL"]}, "ADSL": {"variables": []}}
    assert (result["join"], result["programming_code"]["code"]) == ("Years, ≥ 18", "x <- 1\n  mean(x)")


def test_two_versions_of_one_standard_get_identifiers(imported, edited):
    study = imported(edited(SECOND_GUIDE, ('Name="ADSL"', 'Name="ADSL" def:StandardOID="OLD"')))
    section = study.read("project.yaml")["adam"]
    ids = [standard["id"] for standard in (*section["standards"], *section["terminologies"])]
    assert ids == ["ADaMIG_1.3", "ADaMIG_1.1", "CT_SDTM_2020-01-01"]
    assert study.read("adam/adsl.yaml")["submission"]["standard"] == "ADaMIG_1.1"


@pytest.mark.parametrize(("display_format", "type"), [("TIME8.", "time"), ("TIME5.", "int")])
def test_only_the_fixed_time_format_gives_a_time_column(imported, edited, display_format, type):
    assert imported(edited(("DATE9.", display_format))).columns("adam/advs.yaml")["ADT"]["type"] == type


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([('Name="ADSL"', 'Name="ADSL" def:IsNonStandard="Yes"')], "a non-standard ADaM dataset"),
        ([('"IT.SEX" O', '"IT.SEX" def:IsNonStandard="Yes" O')], "IsNonStandard of ItemRef is not imported: IG.ADSL"),
        ([('Def OID="WC.PULSE"', 'Def OID="WC.PULSE" def:CommentOID="COM.AGE"')], "CommentOID of WhereClauseDef"),
        ([("Sex</TranslatedText>", "Sex</TranslatedText><TranslatedText/>")], "a second TranslatedText"),
        ([('"nci:ExtCodeID" Name="C66731"', '"Sponsor" Name="S"')], "an Alias of CodeList with the context Sponsor"),
        ([("<CodeListRef", "<Question/><CodeListRef")], "the element Question of ItemDef is not imported: IT.SEX"),
        ([(' MethodOID="MT.ADT"', "")], "each MethodDef that nothing refers to is not imported: MT.ADT"),
        ([('Name="SEX"', 'Name="SEX" SASFieldName="GENDER"')], "differs from its Name is not imported: GENDER"),
        ([("a missing day", "a\tmissing day")], "tabs in text were replaced"),
        ([('Value="M"', 'Value=""')], "an empty term is not imported"),
        ([(' def:StandardOID="STD.CT"', "")], "is not marked as extended: SEX"),
        ([ADD_RESULTS, replace_check("LT", "IT.PARAMCD", "M")], "the analysis result AR.Table 1.R.1 is not imported"),
    ],
)
def test_content_that_is_not_imported_gives_a_warning(imported, edited, changes, message):
    assert message in imported(edited(*changes)).warnings


def test_codelists_are_split_into_files_that_can_be_loaded(imported, edited, monkeypatch):
    monkeypatch.setattr(codelists, "MAX_ITEMS", 1030)
    second = '<CodeList OID="B" Name="B" DataType="text" def:StandardOID="STD.CT"><EnumeratedItem CodedValue="B"/>'
    study = imported(edited(("</CodeList>", f"</CodeList>{second}</CodeList>")))
    paths = study.read("project.yaml")["codelists"]
    assert [[each["id"] for each in study.read(path)["codelists"]] for path in paths] == [["SEX"], ["B"]]


def test_a_codelist_that_no_file_can_hold_is_refused(imported, edited, monkeypatch):
    monkeypatch.setattr(codelists, "MAX_ITEMS", 1010)
    with pytest.raises(yamaa.Error, match="the codelist SEX has 3 items"):
        imported(edited())
