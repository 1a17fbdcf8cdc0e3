"""Serializes Analysis Results Metadata 1.0, which is the same in Define-XML 2.0 and 2.1."""

from xml.etree.ElementTree import Element

from yamaa.compiler.model.analysis_results import AnalysisDataset, AnalysisResult, ResultDisplay
from yamaa.submission.define.elements import (
    build_document_refs,
    build_element,
    build_optional_container,
    build_translated_text,
)
from yamaa.submission.define.model import DefineDocument

ARM_NAMESPACE = "http://www.cdisc.org/ns/arm/v1.0"


def build_result_displays(document: DefineDocument) -> Element | None:
    displays = (_build_display(display, document) for display in document.package.displays)
    return build_optional_container("arm:AnalysisResultDisplays", displays)


def _build_display(display: ResultDisplay, document: DefineDocument) -> Element:
    return build_element(
        "arm:ResultDisplay",
        build_translated_text(display.description),
        build_document_refs(display.documents),
        (_build_result(result, document) for result in display.results),
        OID=document.analysis_results.oids[display],
        Name=display.name,
    )


def _build_result(result: AnalysisResult, document: DefineDocument) -> Element:
    parameter_oids = (
        f"IT.{name}.PARAMCD"
        for name in result.datasets
        if any(item.name == "PARAMCD" for item in document.package.datasets_by_name[name].columns)
    )
    datasets = (_build_analysis_dataset(name, dataset, document) for name, dataset in result.datasets.items())
    element = build_element(
        "arm:AnalysisResult",
        build_translated_text(result.description),
        build_element("arm:AnalysisDatasets", datasets, def_CommentOID=document.comments.oids.get(result)),
        OID=document.analysis_results.oids[result],
        ParameterOID=next(parameter_oids, None),
        AnalysisReason=result.reason,
        AnalysisPurpose=result.purpose,
    )
    if note := result.documentation:
        element.append(
            build_element("arm:Documentation", build_translated_text(note.text), build_document_refs(note.documents))
        )
    if program := result.programming_code:
        code = build_element("arm:Code", program.code) if program.code else None
        element.append(
            build_element("arm:ProgrammingCode", code, build_document_refs(program.documents), Context=program.context)
        )
    return element


def _build_analysis_dataset(name: str, dataset: AnalysisDataset, document: DefineDocument) -> Element:
    where_oid = document.where_clauses.oids.get(dataset)
    return build_element(
        "arm:AnalysisDataset",
        build_element("def:WhereClauseRef", WhereClauseOID=where_oid) if where_oid else None,
        (build_element("arm:AnalysisVariable", ItemOID=f"IT.{name}.{variable}") for variable in dataset.variables),
        ItemGroupOID=f"IG.{name}",
    )
