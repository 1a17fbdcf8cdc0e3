"""The serialization that Define-XML 2.0 and 2.1 have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby
from pathlib import PurePosixPath
from typing import ClassVar
from xml.etree.ElementTree import Element

from yamaa.compiler.metadata.items import ItemDef, is_reproduced
from yamaa.compiler.model.project import Codelist, Term, Terminology
from yamaa.compiler.model.submission import DocumentReference, Method, Note, Origin
from yamaa.submission.define.analysis_results import ARM_NAMESPACE, build_result_displays
from yamaa.submission.define.elements import (
    build_document_refs,
    build_element,
    build_leaf,
    build_optional_container,
    build_translated_text,
    encode_uri,
    format_document,
)
from yamaa.submission.define.model import DefineDocument, RangeCheck, get_codelist_oid
from yamaa.submission.package import SAS_NAME, PackageDataset, is_collected_on_crf

type Attributes = dict[str, object]


class DefineSerializer(ABC):
    """A subclass supplies the elements and attributes in which its version differs."""

    namespace: ClassVar[str]

    def __init__(self, document: DefineDocument) -> None:
        self.document, self.package, self.section = document, document.package, document.package.section

    @abstractmethod
    def get_root_attributes(self) -> Attributes: ...

    @abstractmethod
    def get_metadata_version_attributes(self) -> Attributes: ...

    @abstractmethod
    def get_item_group_attributes(self, dataset: PackageDataset, leaf_id: str | None) -> Attributes:
        """Return the attributes that follow `def:Structure`."""

    @abstractmethod
    def get_item_ref_attributes(self, item: ItemDef) -> Attributes: ...

    @abstractmethod
    def get_origin_attributes(self, origin: Origin, item: ItemDef) -> Attributes: ...

    @abstractmethod
    def get_codelist_attributes(self, codelist: Codelist, standard: Terminology | None) -> Attributes: ...

    @abstractmethod
    def build_standards(self) -> Element | None: ...

    @abstractmethod
    def build_class(self, dataset: PackageDataset) -> Element | None: ...

    def serialize(self) -> bytes:
        package, section, study = self.package, self.section, self.package.study_metadata
        names = {"StudyName": study.name, "StudyDescription": study.description, "ProtocolName": study.protocol_name}
        variables = build_element("GlobalVariables", (build_element(tag, text) for tag, text in names.items()))
        root = build_element(
            "ODM",
            build_element("Study", variables, self._build_metadata_version(), OID=package.study_oid),
            xmlns="http://www.cdisc.org/ns/odm/v1.3",
            xmlns_def=self.namespace,
            xmlns_xlink="http://www.w3.org/1999/xlink",
            xmlns_arm=ARM_NAMESPACE if package.displays else None,
            ODMVersion="1.3.2",
            FileType="Snapshot",
            FileOID=package.file_oid,
            CreationDateTime=package.created_text,
            Originator=section.originator,
            SourceSystem=package.source_system,
            SourceSystemVersion=package.system_version,
            **self.get_root_attributes(),
        )
        return format_document(root, section.stylesheet)

    def _build_metadata_version(self) -> Element:
        package, section, document = self.package, self.section, self.document
        version, entries = section.metadata_version, [item for item in package.items if item.entry]
        element = build_element(
            "MetaDataVersion",
            self.build_standards(),
            self._build_document_list("def:AnnotatedCRF", "annotated_crf"),
            self._build_document_list("def:SupplementalDoc", "supplemental"),
            (
                build_element("def:ValueListDef", self._build_item_refs(enumerate(items, 1)), OID=oid)
                for oid, items in groupby(entries, _get_value_list_oid)
            ),
            (_build_where_clause(oid, checks) for oid, checks in document.where_clauses),
            map(self._build_item_group, package.datasets),
            (self._build_item_def(oid, item) for oid, item in document.items),
            (self._build_codelist(codelist, standard) for codelist, standard in package.codelists),
            self._build_method_defs(),
            (_build_comment_def(oid, comment) for oid, comment in document.comments),
            (build_leaf(each.id, each.link, each.title) for each in section.documents),
            OID=package.version_oid,
            Name=version.name if version else f"{package.study_metadata.name} {package.name} metadata",
            Description=version and version.description,
            def_DefineVersion=section.define_version,
            **self.get_metadata_version_attributes(),
        )
        if section.xml_lang_scope != "none":
            self._set_language(element)
        if (displays := build_result_displays(document)) is not None:
            if section.xml_lang_scope == "all":
                self._set_language(displays)
            element.append(displays)
        return element

    def _set_language(self, root: Element) -> None:
        for element in root.iter("TranslatedText"):
            element.set("xml:lang", self.section.xml_lang or "en")

    def _build_document_list(self, tag: str, kind: str) -> Element | None:
        ids = [document.id for document in self.section.documents if document.kind == kind]
        return build_optional_container(tag, (build_element("def:DocumentRef", leafID=f"LF.{id}") for id in ids))

    def _build_item_refs(self, numbered_items: Iterable[tuple[int, ItemDef]]) -> Iterator[Element]:
        for order_number, item in numbered_items:
            where_oid = self.document.where_clauses.oids.get(item)
            yield build_element(
                "ItemRef",
                build_element("def:WhereClauseRef", WhereClauseOID=where_oid) if where_oid else None,
                ItemOID=self.document.items.oids[item],
                OrderNumber=order_number,
                Mandatory=item.mandatory,
                KeySequence=item.key_sequence,
                Role=item.metadata.role,
                MethodOID=self.document.methods.oids.get(item),
                **self.get_item_ref_attributes(item),
            )

    def _build_item_group(self, dataset: PackageDataset) -> Element:
        metadata, name, is_adam = dataset.metadata, dataset.name, self.package.name == "adam"
        link, description = self.package.get_dataset_link(dataset), metadata.domain_description
        numbered_items = [(item.order or position, item) for position, item in enumerate(dataset.columns, 1)]
        return build_element(
            "ItemGroupDef",
            build_translated_text(metadata.label),
            self._build_item_refs(sorted(numbered_items, key=lambda pair: pair[0])),
            build_element("Alias", Context="DomainDescription", Name=description) if description else None,
            self.build_class(dataset),
            build_leaf(name, link, PurePosixPath(link).name) if link else None,
            OID=f"IG.{name}",
            Name=name,
            Domain=None if is_adam else metadata.domain or name,
            Purpose="Analysis" if is_adam else "Tabulation",
            SASDatasetName=name if SAS_NAME.fullmatch(name) else None,
            Repeating=metadata.repeating,
            IsReferenceData=metadata.reference_data,
            def_Structure=metadata.structure,
            **self.get_item_group_attributes(dataset, link and f"LF.{name}"),
        )

    def _build_item_def(self, oid: str, item: ItemDef) -> Element:
        metadata, name = item.metadata, item.column.name
        sas_name = (item.entry.sas_field_name if item.entry else None) or name
        has_entries = not item.entry and item.column.submission and item.column.submission.value_level
        return build_element(
            "ItemDef",
            build_translated_text(item.label),
            build_element("CodeListRef", CodeListOID=f"CL.{metadata.codelist}") if metadata.codelist else None,
            (self._build_origin(origin, item) for origin in metadata.origins or []),
            build_element("def:ValueListRef", ValueListOID=_get_value_list_oid(item)) if has_entries else None,
            OID=oid,
            Name=(item.entry and item.entry.name) or name,
            DataType=item.data_type,
            Length=self.package.get_length(item),
            SignificantDigits=metadata.significant_digits,
            SASFieldName=sas_name if SAS_NAME.fullmatch(sas_name) else None,
            def_DisplayFormat=item.display_format,
            def_CommentOID=self.document.comments.oids.get(item),
        )

    def _build_origin(self, origin: Origin, item: ItemDef) -> Element:
        documents = origin.documents
        if is_collected_on_crf(origin) and not documents and not is_reproduced(item.spec):
            documents = [DocumentReference(document=self.package.crfs[0].id, location=origin.location)]
        return build_element(
            "def:Origin",
            build_translated_text(origin.description),
            build_document_refs(documents),
            **self.get_origin_attributes(origin, item),
        )

    def _build_codelist(self, codelist: Codelist, standard: Terminology | None) -> Element:
        children = [*map(_build_codelist_item, codelist.items or [])]
        if external := codelist.external:
            href = external.href and encode_uri(external.href)
            children.append(
                build_element("ExternalCodeList", Dictionary=external.dictionary, Version=external.version, href=href)
            )
        return build_element(
            "CodeList",
            children,
            _build_nci_alias(codelist.alias),
            OID=get_codelist_oid(codelist),
            Name=codelist.name,
            DataType=codelist.data_type,
            **self.get_codelist_attributes(codelist, standard),
            SASFormatName=codelist.format_name,
        )

    def _build_method_defs(self) -> Iterator[Element]:
        """A method without a name is named for the first item that refers to it."""
        first_items = {self.document.methods.oids.get(item): item for item in reversed(self.package.items)}
        for oid, method in self.document.methods:
            item = first_items[oid]
            yield _build_method_def(oid, method, method.name or f"{item.spec.domain}.{item.name}")


def _get_value_list_oid(item: ItemDef) -> str:
    return f"VL.{item.spec.domain}.{item.column.name}"


def _build_where_clause(oid: str, checks: list[RangeCheck]) -> Element:
    children = (
        build_element(
            "RangeCheck",
            (build_element("CheckValue", value) for value in check.values),
            Comparator=check.comparator,
            SoftHard="Soft",
            def_ItemOID=check.item_oid,
        )
        for check in checks
    )
    return build_element("def:WhereClauseDef", children, OID=oid)


def _build_codelist_item(term: Term) -> Element:
    value = term.value.value
    return build_element(
        "CodeListItem" if term.decode else "EnumeratedItem",
        build_translated_text(term.decode, "Decode"),
        _build_nci_alias(term.alias),
        CodedValue=f"{Decimal(repr(value)).normalize():f}" if isinstance(value, float) else value,
        Rank=term.rank,
        OrderNumber=term.order,
        def_ExtendedValue=term.extended or None,
    )


def _build_nci_alias(code: str | None) -> Element | None:
    return build_element("Alias", Context="nci:ExtCodeID", Name=code) if code else None


def _build_method_def(oid: str, method: Method, name: str) -> Element:
    expression = method.expression
    return build_element(
        "MethodDef",
        build_translated_text(method.description),
        build_element("FormalExpression", expression.code, Context=expression.context) if expression else None,
        build_document_refs(method.documents),
        OID=oid,
        Name=name,
        Type=method.type,
    )


def _build_comment_def(oid: str, comment: Note) -> Element:
    return build_element(
        "def:CommentDef", build_translated_text(comment.text), build_document_refs(comment.documents), OID=oid
    )
