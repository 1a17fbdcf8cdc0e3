"""Parses the XML of a define.xml, and reports the content that the importer does not read."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from yamaa.importer.metadata import ImportedMetadata, parse_order_number

_TERM = "CodedValue Rank OrderNumber ExtendedValue"
_IMPORTED_ATTRIBUTES = {
    "ODM": "ODMVersion FileType FileOID CreationDateTime AsOfDateTime Originator SourceSystem SourceSystemVersion "
    "Context schemaLocation",
    "Study": "OID",
    "MetaDataVersion": "OID Name Description DefineVersion StandardName StandardVersion CommentOID",
    "Standard": "OID Name Type PublishingSet Version Status CommentOID",
    "DocumentRef": "leafID",
    "PDFPageRef": "PageRefs FirstPage LastPage Type Title",
    "leaf": "ID href",
    "ValueListDef": "OID",
    "WhereClauseDef": "OID",
    "WhereClauseRef": "WhereClauseOID",
    "RangeCheck": "Comparator SoftHard ItemOID",
    "ItemGroupDef": "OID Name Domain Purpose SASDatasetName Repeating IsReferenceData Structure Class "
    "ArchiveLocationID StandardOID IsNonStandard CommentOID HasNoData",
    "Class": "Name",
    "SubClass": "Name",
    "ItemRef": "ItemOID OrderNumber Mandatory KeySequence Role MethodOID HasNoData",
    "ItemDef": "OID Name DataType Length SignificantDigits SASFieldName DisplayFormat CommentOID",
    "CodeListRef": "CodeListOID",
    "ValueListRef": "ValueListOID",
    "Origin": "Type Source",
    "CodeList": "OID Name DataType StandardOID IsNonStandard SASFormatName CommentOID",
    "CodeListItem": _TERM,
    "EnumeratedItem": _TERM,
    "ExternalCodeList": "Dictionary Version href",
    "Alias": "Context Name",
    "MethodDef": "OID Name Type",
    "FormalExpression": "Context",
    "CommentDef": "OID",
    "TranslatedText": "lang",
    "ResultDisplay": "OID Name",
    "AnalysisResult": "OID ParameterOID AnalysisReason AnalysisPurpose",
    "AnalysisDatasets": "CommentOID",
    "AnalysisDataset": "ItemGroupOID",
    "AnalysisVariable": "ItemOID",
    "ProgrammingCode": "Context",
} | dict.fromkeys(
    (
        *("GlobalVariables", "StudyName", "StudyDescription", "ProtocolName", "Standards", "AnnotatedCRF"),
        *("SupplementalDoc", "title", "CheckValue", "Description", "Decode", "AnalysisResultDisplays"),
        *("Documentation", "Code"),
    ),
    "",
)
"""The elements that are imported or generated again, each with its attributes."""
_DESCRIBED_TAGS = (
    "ItemGroupDef", "ItemDef", "Origin", "MethodDef", "CommentDef", "ResultDisplay", "AnalysisResult", "Documentation",
)  # fmt: skip
_ALIAS_CONTEXTS = {"ItemGroupDef": "DomainDescription"} | dict.fromkeys(
    ("CodeList", "CodeListItem", "EnumeratedItem"), "nci:ExtCodeID"
)
_SINGULAR_TAGS = ("TranslatedText", "FormalExpression", "SubClass")
"""The elements that Define-XML lets repeat in one parent, but of which a specification has only one."""


def parse_xml(metadata: ImportedMetadata) -> tuple[Element, str]:
    """Return the root element without namespaces, which differ between the versions, and the stylesheet's link."""
    builder, parser, stylesheets = TreeBuilder(), expat.ParserCreate(namespace_separator=" "), []

    def strip_namespace(name: str) -> str:
        return name.rpartition(" ")[2]

    def reject_doctype(*_: object) -> None:
        message = "a DOCTYPE is not allowed, because it can define entities"
        raise metadata.make_error(message, "Remove it.", parser.CurrentLineNumber)

    def read_instruction(target: str, content: str) -> None:
        if target == "xml-stylesheet":
            stylesheets.extend(re.findall(r"""href\s*=\s*["']([^"']*)""", content))

    parser.StartElementHandler = lambda tag, attributes: builder.start(
        strip_namespace(tag), {strip_namespace(name): value for name, value in attributes.items()}
    )
    parser.EndElementHandler = lambda tag: builder.end(strip_namespace(tag))
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, reject_doctype
    parser.ProcessingInstructionHandler = read_instruction
    try:
        parser.Parse(metadata.path.read_bytes(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise metadata.make_error(f"this is not readable XML: {error}", "Export it again, as UTF-8.") from None
    return builder.close(), next(iter(stylesheets), "")


def expand_tabs(root: Element, metadata: ImportedMetadata) -> None:
    """Replace the tabs and carriage returns in descriptions and code, which a written define.xml cannot contain."""
    for tag in ("TranslatedText", "FormalExpression", "Code"):
        for element in root.iter(tag):
            if element.text and re.search("[\t\r]", element.text):
                if re.search("[\t\r]", element.text.strip()):
                    metadata.add_warning("tabs in text were replaced by spaces, and carriage returns by line feeds")
                element.text = re.sub("\r\n?", "\n", element.text).expandtabs(4)


def find_unimported_content(parent: Element, parent_oid: str = "") -> Iterator[tuple[str, str]]:
    """Yield a description of each attribute and element that is not imported, with the OID that encloses it."""
    oid = parent.get("OID", parent_oid)
    for name in parent.attrib:
        if name not in _IMPORTED_ATTRIBUTES.get(parent.tag, "").split():
            yield f"the attribute {name} of {parent.tag}", oid
    seen_tags = set()
    for child in parent:
        if child.tag in _SINGULAR_TAGS and child.tag in seen_tags:
            yield f"a second {child.tag}", oid
        elif child.tag == "Alias" and child.get("Context") != _ALIAS_CONTEXTS.get(parent.tag):
            yield f"an Alias of {parent.tag} with the context {child.get('Context')}", oid
        elif (
            child.tag not in _IMPORTED_ATTRIBUTES
            or child.tag == parent.tag
            or (child.tag == "Description" and parent.tag not in _DESCRIBED_TAGS)
        ):
            yield f"the element {child.tag} of {parent.tag}", oid
        else:
            yield from find_unimported_content(child, oid)
        seen_tags.add(child.tag)


def sort_by_order(elements: Iterable[Element]) -> list[Element]:
    return sorted(elements, key=lambda element: parse_order_number(get_attribute(element, "OrderNumber")))


def get_attribute(element: Element | None, name: str) -> str:
    return "" if element is None else element.get(name, "").strip()


def get_text(element: Element | None, path: str = "Description/TranslatedText") -> str:
    return "" if element is None else element.findtext(path, "").strip()
