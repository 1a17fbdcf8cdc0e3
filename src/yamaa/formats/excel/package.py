"""The parts of a workbook's ZIP package: its sheets, shared strings and styles."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, NoReturn
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

from yamaa.formats.excel.number_formats import BUILT_IN_FORMATS, NumberFormat, parse_number_format

CHUNK_BYTES = 1 << 15
_TRUE = ("1", "true")
_ESCAPES = re.compile("(?:_x[0-9A-Fa-f]{4}_)+")


class Sheet(NamedTuple):
    part: str
    is_visible: bool


class _TreeBuilder(TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        raise ValueError("it has a DOCTYPE")


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Part names are case-insensitive, and some Windows libraries store them with backslashes.
        self._members = {_normalize_part_name(member.filename): member for member in archive.infolist()}
        [main_part] = [part for kind, part in self._read_relationships("").values() if kind == "officeDocument"]
        relationships, root = self._read_relationships(main_part), self._parse_part(main_part)
        self._parts = dict(relationships.values())
        self.uses_1904_epoch = any(element.get("date1904") in _TRUE for element in root.iterfind("{*}workbookPr"))
        self.needs_calculation = any(element.get("fullCalcOnLoad") in _TRUE for element in root.iterfind("{*}calcPr"))
        """Set by the libraries that cannot calculate formulas, and that store 0 or nothing as each result."""
        self.sheets: dict[str, Sheet] = {}
        for element in root.iterfind("{*}sheets/{*}sheet"):
            [(kind, part)] = [relationships[value] for key, value in element.items() if key.endswith("}id")]
            if kind == "worksheet":
                self.sheets[element.attrib["name"]] = Sheet(part, element.get("state", "visible") == "visible")

    def parse_incrementally(self, part: str) -> Iterator[tuple[Element, bool]]:
        """After each chunk of `part`, yield its root element so far, and whether that is complete.

        The caller may delete the elements that it has finished with, which bounds the memory.
        """
        builder = _TreeBuilder()
        document, parser = builder.start("document", {}), XMLParser(target=builder)
        with self._archive.open(self._members[_normalize_part_name(part)]) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                parser.feed(chunk)
                yield from ((root, False) for root in document)
        parser.close()
        yield document[0], True

    @cached_property
    def shared_strings(self) -> list[str]:
        strings: list[str] = []
        if part := self._parts.get("sharedStrings"):
            for root, is_complete in self.parse_incrementally(part):
                strings += map(parse_rich_text, pop_complete_children(root, is_complete))
        return strings

    @cached_property
    def number_formats(self) -> dict[str, NumberFormat]:
        """The number format of each cell style, by the `s` attribute of a cell."""
        styles = self._parse_part(part) if (part := self._parts.get("styles")) else Element("styleSheet")
        codes = BUILT_IN_FORMATS | {
            int(element.attrib["numFmtId"]): element.get("formatCode", "")
            for element in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        return {
            str(index): parse_number_format(codes.get(int(style.get("numFmtId", 0)), ""))
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def _parse_part(self, part: str) -> Element:
        *_, (root, _) = self.parse_incrementally(part)
        return root

    def _read_relationships(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the type and the target part of each relationship of `part`, by its identifier."""
        directory, name = posixpath.split(part)
        return {
            element.attrib["Id"]: (
                posixpath.basename(element.attrib["Type"]),
                posixpath.normpath(posixpath.join(directory, element.attrib["Target"])),
            )
            for element in self._parse_part(posixpath.join(directory, "_rels", f"{name}.rels"))
        }


def pop_complete_children(parent: Element, is_complete: bool) -> list[Element]:
    """Remove and return the children of `parent`. Unless `is_complete`, the last may still be open, and stays."""
    children = parent[: None if is_complete else -1]
    del parent[: len(children)]
    return children


def parse_rich_text(item: Element) -> str:
    """Join the runs of a string, without the phonetic hints (`rPh`) that Japanese Excel adds."""
    text = ""
    for child in item:
        if child.tag.endswith("}t"):
            text += unescape_text(child.text or "")
        elif child.tag.endswith("}r"):
            text += parse_rich_text(child)
    return text


def unescape_text(text: str) -> str:
    """Decode each `_xHHHH_`, which stands for a UTF-16 code unit."""
    if "_x" not in text:
        return text
    return _ESCAPES.sub(lambda match: bytes.fromhex(re.sub("[_x]", "", match[0])).decode("utf-16-be", "replace"), text)


def _normalize_part_name(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
