"""Reads Define-XML 2.0 and 2.1, with Analysis Results Metadata."""

import re
from copy import replace
from pathlib import Path
from typing import get_args
from xml.etree.ElementTree import Element

from yamaa.compiler.model.project import DefineVersion
from yamaa.importer.define_xml import (
    expand_tabs,
    find_unimported_content,
    get_attribute,
    get_text,
    parse_xml,
    sort_by_order,
)
from yamaa.importer.metadata import (
    Fields,
    ImportedDataset,
    ImportedItem,
    ImportedMetadata,
    RangeCheck,
    TerminologyKey,
    build_document_reference,
    parse_integer,
    parse_order_number,
    parse_yes_no,
)

_TRANSPORTS = {".xpt": "xpt", ".json": "dataset_json", ".ndjson": "dataset_ndjson"}
_NCI_ALIAS = "Alias[@Context='nci:ExtCodeID']"
_REFERENCED_TAGS = ("ItemDef", "ValueListDef", "WhereClauseDef", "MethodDef", "CommentDef")


def read_define(metadata: ImportedMetadata) -> None:
    root, stylesheet = parse_xml(metadata)
    versions = root.findall("Study/MetaDataVersion")
    if len(versions) != 1 or not get_attribute(versions[0], "DefineVersion").startswith("2."):
        hint = "Pass a file with one MetaDataVersion whose def:DefineVersion is 2.0 or 2.1."
        raise metadata.make_error("this is not a Define-XML 2.0 or 2.1 document", hint)
    expand_tabs(root, metadata)
    _DefineParser(metadata, versions[0]).parse_document(root, stylesheet)
    for description, oid in find_unimported_content(root):
        metadata.add_warning(f"{description} is not imported", None, *filter(None, [oid]))


class _DefineParser:
    def __init__(self, metadata: ImportedMetadata, version: Element) -> None:
        self.metadata, self.version = metadata, version
        self.definitions: dict[str, dict[str, Element]] = {}
        """The elements that have an OID, by tag and OID."""
        for element in version.iterfind(".//*[@OID]"):
            metadata.add_definition(
                self.definitions.setdefault(element.tag, {}), get_attribute(element, "OID"), element, element.tag
            )
        self.dataset_names: dict[str, list[str]] = {}
        """The datasets that refer to each ItemDef, by its OID."""
        for group in version.iterfind("ItemGroupDef"):
            for ref in group.iterfind("ItemRef"):
                self.dataset_names.setdefault(get_attribute(ref, "ItemOID"), []).append(get_attribute(group, "Name"))

    def parse_document(self, root: Element, stylesheet: str) -> None:
        metadata, version = self.metadata, self.version
        metadata.study = {
            "id": get_attribute(root.find("Study"), "OID").removeprefix("STDY."),
            "name": get_text(root, "Study/GlobalVariables/StudyName"),
            "description": get_text(root, "Study/GlobalVariables/StudyDescription"),
            "protocol_name": get_text(root, "Study/GlobalVariables/ProtocolName"),
        }
        metadata.section = self.parse_section(root) | {"stylesheet": stylesheet}
        self.parse_standards()
        self.parse_documents()
        metadata.datasets = [self.parse_dataset(group) for group in version.iterfind("ItemGroupDef")]
        for codelist in version.iterfind("CodeList"):
            standard = self.resolve_reference("Standard", codelist, "StandardOID")
            key = None if standard is None else _get_terminology_key(standard)
            metadata.codelists.setdefault(key, []).append(self.parse_codelist(codelist))
        metadata.displays = [*map(self.parse_display, version.iterfind("AnalysisResultDisplays/ResultDisplay"))]
        for tag in _REFERENCED_TAGS:
            metadata.warn_of_unreferenced(self.definitions.get(tag, {}), tag)

    def resolve_reference(self, tag: str, element: Element | None, attribute: str) -> Element | None:
        return self.metadata.resolve_reference(self.definitions.get(tag, {}), get_attribute(element, attribute), tag)

    def parse_section(self, root: Element) -> Fields:
        version, is_reproduced = self.version, self.metadata.is_reproduced
        study_oid, version_oid = get_attribute(root.find("Study"), "OID"), get_attribute(version, "OID")
        dataset_extension = Path(get_attribute(version.find("ItemGroupDef/leaf"), "href")).suffix.lower()
        languages = [text.get("lang") for text in version.iter("TranslatedText")]
        result_languages = [text.get("lang") for text in version.iterfind("AnalysisResultDisplays//TranslatedText")]
        language = next(filter(None, languages), None)
        section: Fields = {
            "define_version": self.parse_define_version(),
            "transport": _TRANSPORTS.get(dataset_extension),
            "context": "Other" if root.get("Context") == "Other" else None,
            "file_oid": get_attribute(root, "FileOID"),
            "study_oid": None if study_oid.startswith("STDY.") else study_oid,
            "metadata_version": {
                "id": version_oid.removeprefix("MDV.") or "1",
                "name": get_attribute(version, "Name") or version_oid or "Metadata",
                "description": get_attribute(version, "Description"),
                "oid": version_oid if is_reproduced and not version_oid.startswith("MDV.") else None,
                "comment": self.parse_note(version),
            },
            "originator": get_attribute(root, "Originator"),
            "xml_lang": None if language == "en" else language,
        }
        if is_reproduced:
            section["source_system"] = get_attribute(root, "SourceSystem")
            section["source_system_version"] = get_attribute(root, "SourceSystemVersion")
            if not language or (result_languages and not any(result_languages)):
                section["xml_lang_scope"] = "outside_analysis_results" if language else "none"
        return section

    def parse_define_version(self) -> str | None:
        declared = get_attribute(self.version, "DefineVersion")
        release = "2.0.0" if declared.startswith("2.0") else f"{declared}.0" if declared == "2.1" else declared
        if release in get_args(DefineVersion):
            return release
        self.metadata.add_warning(f"the release {declared} of Define-XML is unknown, so the default is used")
        return None

    def parse_standards(self) -> None:
        metadata, version = self.metadata, self.version
        for standard in version.iterfind("Standards/Standard"):
            name, status = get_attribute(standard, "Name"), get_attribute(standard, "Status").title()
            fields = {"name": name, "version": get_attribute(standard, "Version"), "comment": self.parse_note(standard)}
            if standard.get("Type") == "CT":
                metadata.terminologies[_get_terminology_key(standard)] = fields
            else:
                metadata.guides[get_attribute(standard, "OID")] = fields | {"status": status}
        if not metadata.guides:
            name, number = get_attribute(version, "StandardName"), get_attribute(version, "StandardVersion")
            metadata.guides[""] = {"name": name, "version": number}

    def parse_documents(self) -> None:
        kinds = {
            get_attribute(reference, "leafID"): kind
            for tag, kind in (("SupplementalDoc", "supplemental"), ("AnnotatedCRF", "annotated_crf"))
            for reference in self.version.iterfind(f"{tag}/DocumentRef")
        }
        collected_ids = {
            get_attribute(reference, "leafID")
            for type in ("Collected", "CRF")
            for reference in self.version.iterfind(f"ItemDef/Origin[@Type='{type}']/DocumentRef")
        }
        if len(collected_ids) == 1 and "annotated_crf" not in kinds.values() and not self.metadata.is_reproduced:
            kinds[collected_ids.pop()] = "annotated_crf"
        for leaf in self.version.iterfind("leaf"):
            id, title, link = get_attribute(leaf, "ID"), get_text(leaf, "title"), get_attribute(leaf, "href")
            self.metadata.documents.append(
                {"id": id.removeprefix("LF."), "kind": kinds.get(id), "link": link, "title": title}
            )

    def parse_dataset(self, group: Element) -> ImportedDataset:
        name = get_attribute(group, "Name")
        items = [self.parse_item(ref, name) for ref in sort_by_order(group.iterfind("ItemRef"))]
        sas_names = [(name, get_attribute(group, "SASDatasetName")), *((i.name, i.sas_field_name) for i in items)]
        if different_names := [sas_name for own_name, sas_name in sas_names if sas_name not in ("", own_name)]:
            self.metadata.add_warning("a SAS name that differs from its Name is not imported", None, *different_names)
        keys = sorted((item for item in items if item.key_sequence), key=lambda i: parse_order_number(i.key_sequence))
        submission = {
            "label": get_text(group),
            "class": get_attribute(group, "Class") or get_attribute(group.find("Class"), "Name"),
            "subclass": get_attribute(group.find("Class/SubClass"), "Name"),
            "structure": get_attribute(group, "Structure"),
            "domain": get_attribute(group, "Domain"),
            "domain_description": get_attribute(group.find("Alias[@Context='DomainDescription']"), "Name"),
            "standard": get_attribute(self.resolve_reference("Standard", group, "StandardOID"), "OID"),
            "non_standard": get_attribute(group, "IsNonStandard"),
            "repeating": get_attribute(group, "Repeating"),
            "reference_data": get_attribute(group, "IsReferenceData"),
            "has_no_data": get_attribute(group, "HasNoData"),
            "comment": self.parse_comment(group),
        }
        return ImportedDataset(
            name=name,
            purpose=get_attribute(group, "Purpose"),
            link=get_attribute(group.find("leaf"), "href"),
            keys=[item.name for item in keys],
            submission=submission,
            items=items,
        )

    def parse_item(self, ref: Element, dataset_name: str, *, is_entry: bool = False) -> ImportedItem:
        if (definition := self.resolve_reference("ItemDef", ref, "ItemOID")) is None:
            definition = Element("ItemDef", Name=get_attribute(ref, "ItemOID").rpartition(".")[2])
        value_list_ref = None if is_entry else definition.find("ValueListRef")
        value_list = self.resolve_reference("ValueListDef", value_list_ref, "ValueListOID")
        return ImportedItem(
            oid=get_attribute(ref, "ItemOID"),
            name=get_attribute(definition, "Name"),
            sas_field_name=get_attribute(definition, "SASFieldName"),
            label=get_text(definition),
            data_type=get_attribute(definition, "DataType"),
            length=get_attribute(definition, "Length"),
            significant_digits=get_attribute(definition, "SignificantDigits"),
            display_format=get_attribute(definition, "DisplayFormat"),
            mandatory=get_attribute(ref, "Mandatory"),
            role=get_attribute(ref, "Role"),
            order=get_attribute(ref, "OrderNumber"),
            key_sequence=get_attribute(ref, "KeySequence"),
            has_no_data=get_attribute(ref, "HasNoData"),
            codelist=get_attribute(definition.find("CodeListRef"), "CodeListOID").removeprefix("CL."),
            origins=[
                {
                    "type": get_attribute(origin, "Type"),
                    "source": get_attribute(origin, "Source"),
                    "description": get_text(origin),
                    "documents": _parse_document_references(origin),
                }
                for origin in definition.iterfind("Origin")
            ],
            method=self.parse_method(ref),
            comment=self.parse_comment(definition),
            entries=[] if value_list is None else self.parse_value_list(value_list, dataset_name),
        )

    def parse_value_list(self, value_list: Element, dataset_name: str) -> list[ImportedItem]:
        """Return an entry for each where clause, because the clauses of one ItemRef are alternatives."""
        entries = []
        for ref in sort_by_order(value_list.iterfind("ItemRef")):
            item = self.parse_item(ref, dataset_name, is_entry=True)
            for where_ref in ref.findall("WhereClauseRef") or [Element("WhereClauseRef")]:
                where = self.parse_where_clause(where_ref, dataset_name)
                entries.append(replace(item, where=where, where_oid=get_attribute(where_ref, "WhereClauseOID")))
        return entries

    def parse_where_clause(self, where_ref: Element | None, dataset_name: str) -> list[RangeCheck]:
        clause, checks = self.resolve_reference("WhereClauseDef", where_ref, "WhereClauseOID"), []
        for check in [] if clause is None else clause.iterfind("RangeCheck"):
            owners = self.dataset_names.get(get_attribute(check, "ItemOID"), [dataset_name])
            owner, variable = dataset_name if dataset_name in owners else owners[0], self.get_variable_name(check)
            values = [value.text or "" for value in check.iterfind("CheckValue")]
            checks.append(RangeCheck(owner, variable, get_attribute(check, "Comparator"), values))
        return checks

    def get_variable_name(self, element: Element) -> str:
        return get_attribute(self.resolve_reference("ItemDef", element, "ItemOID"), "Name")

    def parse_method(self, ref: Element) -> Fields | None:
        if (method := self.resolve_reference("MethodDef", ref, "MethodOID")) is None:
            return None
        context = get_attribute(method.find("FormalExpression"), "Context")
        return {
            "description": get_text(method),
            "name": get_attribute(method, "Name"),
            "type": get_attribute(method, "Type"),
            "expression": {"context": context, "code": get_text(method, "FormalExpression")},
            "documents": _parse_document_references(method),
            "oid": get_attribute(method, "OID"),
        }

    def parse_note(self, owner: Element | None) -> Fields | None:
        """Return the comment of `owner` without its OID."""
        return _parse_documented_text(self.resolve_reference("CommentDef", owner, "CommentOID"))

    def parse_comment(self, owner: Element) -> Fields | None:
        return (note := self.parse_note(owner)) and note | {"oid": get_attribute(owner, "CommentOID")}

    def parse_codelist(self, codelist: Element) -> Fields:
        external = codelist.find("ExternalCodeList")
        terms = sort_by_order(child for child in codelist if child.tag in ("CodeListItem", "EnumeratedItem"))
        return {
            "id": get_attribute(codelist, "OID").removeprefix("CL."),
            "name": get_attribute(codelist, "Name"),
            "data_type": get_attribute(codelist, "DataType"),
            "alias": get_attribute(codelist.find(_NCI_ALIAS), "Name"),
            "format_name": get_attribute(codelist, "SASFormatName"),
            "comment": self.parse_note(codelist),
            "external": {name.lower(): get_attribute(external, name) for name in ("Dictionary", "Version", "href")}
            | {"non_standard": (external is not None and codelist.get("IsNonStandard") == "Yes") or None},
            "items": [
                {
                    "value": term.get("CodedValue", ""),
                    "decode": get_text(term.find("Decode"), "TranslatedText"),
                    "rank": parse_integer(get_attribute(term, "Rank")),
                    "order": parse_integer(get_attribute(term, "OrderNumber")),
                    "alias": "" if term.find("Alias") is None else get_attribute(term.find(_NCI_ALIAS), "Name"),
                    "extended": parse_yes_no(get_attribute(term, "ExtendedValue")) or None,
                }
                for term in terms
            ],
        }

    def parse_display(self, display: Element) -> Fields:
        return {
            "oid": get_attribute(display, "OID"),
            "name": get_attribute(display, "Name"),
            "description": get_text(display),
            "documents": _parse_document_references(display),
            "results": [*map(self.parse_result, display.iterfind("AnalysisResult"))],
        }

    def parse_result(self, result: Element) -> Fields:
        datasets = {}
        for dataset in result.iterfind("AnalysisDatasets/AnalysisDataset"):
            group = self.resolve_reference("ItemGroupDef", dataset, "ItemGroupOID")
            name, where_ref = get_attribute(group, "Name"), dataset.find("WhereClauseRef")
            datasets[name or get_attribute(dataset, "ItemGroupOID")] = {
                "where": self.parse_where_clause(where_ref, name),
                "where_oid": get_attribute(where_ref, "WhereClauseOID"),
                "variables": [*filter(None, map(self.get_variable_name, dataset.iterfind("AnalysisVariable")))],
            }
        program = result.find("ProgrammingCode")
        return {
            "oid": get_attribute(result, "OID"),
            "description": get_text(result),
            "reason": " ".join(get_attribute(result, "AnalysisReason").upper().split()),
            "purpose": " ".join(get_attribute(result, "AnalysisPurpose").upper().split()),
            "datasets": datasets,
            "join": self.parse_note(result.find("AnalysisDatasets")),
            "documentation": _parse_documented_text(result.find("Documentation")),
            "programming_code": None
            if program is None
            else {
                "context": get_attribute(program, "Context"),
                "code": re.sub(r"\A\s*\n", "", program.findtext("Code", "").rstrip()),
                "documents": _parse_document_references(program),
            },
        }


def _get_terminology_key(standard: Element) -> TerminologyKey:
    return TerminologyKey(get_attribute(standard, "PublishingSet"), get_attribute(standard, "Version"))


def _parse_documented_text(element: Element | None) -> Fields | None:
    return None if element is None else {"text": get_text(element), "documents": _parse_document_references(element)}


def _parse_document_references(element: Element) -> list[Fields]:
    references = []
    for document in element.iterfind("DocumentRef"):
        for pages in document.findall("PDFPageRef") or [Element("PDFPageRef")]:
            page_range = "-".join(filter(None, (get_attribute(pages, "FirstPage"), get_attribute(pages, "LastPage"))))
            references.append(
                build_document_reference(
                    get_attribute(document, "leafID").removeprefix("LF."),
                    f"{get_attribute(pages, 'PageRefs')} {page_range}".strip(),
                    is_named=get_attribute(pages, "Type") == "NamedDestination",
                    title=get_attribute(pages, "Title"),
                )
            )
    return references
