"""Builds the XML elements that every part of a define.xml uses, and formats the document."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote
from xml.etree.ElementTree import Element, indent, tostring

from yamaa.compiler.model.submission import DocumentReference
from yamaa.diagnostics import Condition, Diagnostic, Error

type Content = Element | Iterable[Element | None] | str | None

_NON_XML_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INVALID_URI_CHARACTER = re.compile(r"%(?![0-9A-Fa-f]{2})|[\[\]]|#(?=.*#)")
_COLON_WITHOUT_SCHEME = re.compile(r"\A(?![A-Za-z][A-Za-z0-9+.-]*:)[^/?#]*:")


def build_element(tag: str, /, *contents: Content, **attributes: object) -> Element:
    """Build an element, omitting each None. An underscore in an attribute's name stands for a colon."""
    element = Element(tag)
    for name, value in attributes.items():
        if value is not None:
            text = ("No", "Yes")[value] if isinstance(value, bool) else value if isinstance(value, str) else str(value)
            element.set(name.replace("_", ":"), text)
    for content in contents:
        if isinstance(content, str):
            element.text = content
        elif isinstance(content, Element):
            element.append(content)
        elif content is not None:
            element.extend([child for child in content if child is not None])
    return element


def build_optional_container(tag: str, children: Iterable[Element]) -> Element | None:
    return element if len(element := build_element(tag, children)) else None


def build_translated_text(text: str | None, tag: str = "Description") -> Element | None:
    return build_element(tag, build_element("TranslatedText", text)) if text else None


def build_document_refs(references: list[DocumentReference]) -> Iterator[Element]:
    for reference in references:
        element = build_element("def:DocumentRef", leafID=f"LF.{reference.document}")
        if pages := reference.pages:
            element.append(build_element("def:PDFPageRef", PageRefs=pages.refs, Type=pages.type, Title=pages.title))
        yield element


def build_leaf(id: str, link: str, title: str) -> Element:
    return build_element("def:leaf", build_element("def:title", title), ID=f"LF.{id}", xlink_href=encode_uri(link))


def encode_uri(link: str) -> str:
    """Percent-encode the characters that make `link` an invalid xs:anyURI. That type allows spaces and non-ASCII."""
    encoded = _INVALID_URI_CHARACTER.sub(lambda match: quote(match[0]), link)
    encoded = _COLON_WITHOUT_SCHEME.sub(lambda match: match[0].replace(":", "%3A"), encoded)
    return link if encoded == link else encoded  # An unchanged `link` keeps its source location.


def format_document(root: Element, stylesheet: str | None) -> bytes:
    """Raises if the document has a character that XML cannot represent."""
    instruction = build_element("xml-stylesheet", type="text/xsl", href=stylesheet)
    if errors := [*_validate_characters(root), *_validate_characters(instruction)]:
        raise Error(*dict.fromkeys(errors))
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    if stylesheet:
        lines.append(f"<?{tostring(instruction, 'unicode').removeprefix('<').removesuffix(' />')}?>")
    indent(root)
    # `>` is escaped in text and in attributes, so the replacement matches only the ends of empty elements.
    return "\n".join([*lines, tostring(root, "unicode").replace(" />", "/>"), ""]).encode()


def _validate_characters(root: Element) -> Iterator[Diagnostic]:
    """Report characters that XML forbids, and white space that XML parsers and stylesheets normalize."""
    for element in root.iter():
        attributes = ((value, "\t\r\n") for value in element.attrib.values())
        for text, normalized in [(element.text or "", "\t\r"), *attributes]:
            if text.isprintable():
                continue
            for character in [*_NON_XML_CHARACTER.findall(text), *(each for each in normalized if each in text)][:1]:
                condition = Condition.UNTRANSPORTABLE_TEXT if character in normalized else Condition.VALUE_NOT_PERMITTED
                message = f"define.xml cannot contain the character {character!r} in {text[:60]!r}"
                yield Diagnostic(condition, message, getattr(text, "location", None), "Replace it with a space.")
