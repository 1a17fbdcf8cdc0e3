"""Reads the CDISC controlled terminology that NCI publishes: tab-delimited text, a workbook or ODM XML."""

__lazy_modules__ = ["xlrd", "yamaa.formats.excel.reader"]

import csv
import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from typing import NamedTuple

import xlrd

from yamaa import formats
from yamaa.diagnostics import Error
from yamaa.formats.excel.reader import XlsxReader
from yamaa.importer.define_xml import parse_xml
from yamaa.importer.metadata import ImportedMetadata

_COLUMNS = (
    "Code", "Codelist Code", "Codelist Extensible (Yes/No)", "Codelist Name", "CDISC Submission Value",
    "NCI Preferred Term",
)  # fmt: skip
_NCI_NAMESPACE, _DEFINE_NAMESPACE = b"/xml/odm/EVS/CDISC", b"www.cdisc.org/ns/def/"
_XML_HEADER_BYTES = 1 << 12
_DOWNLOAD_HINT = "Pass a terminology file as NCI publishes it, such as SDTM Terminology.txt."


class PublishedTerm(NamedTuple):
    code: str
    value: str
    preferred_term: str


@dataclass
class PublishedCodelist:
    code: str
    submission_value: str
    name: str
    is_extensible: bool
    terms: list[PublishedTerm] = field(default_factory=list)


class PublishedTerminology(NamedTuple):
    title: str
    """The sheet's name or the `FileOID`, which state the publishing set and the date. A text file has neither."""
    codelists: list[PublishedCodelist]


def read_terminology(metadata: ImportedMetadata) -> PublishedTerminology | None:
    """Return the terminology in `metadata.path`, or None if that is another kind of file."""
    readers = {".txt": _read_text, ".xls": _read_binary_workbook, ".xlsx": _read_workbook, ".xml": _read_odm}
    reader = readers.get(metadata.path.suffix.lower())
    return reader(metadata) if reader else None


def _read_text(metadata: ImportedMetadata) -> PublishedTerminology:
    try:
        with metadata.path.open(encoding="utf-8-sig", newline="") as file:
            rows = [*csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise metadata.make_error(f"this is not tab-delimited UTF-8 text: {error}", _DOWNLOAD_HINT) from None
    return PublishedTerminology("", _parse_rows(rows[0] if rows else [], rows[1:], metadata))


def _read_binary_workbook(metadata: ImportedMetadata) -> PublishedTerminology:
    content = metadata.path.read_bytes()
    try:
        sheets = xlrd.open_workbook(file_contents=content, logfile=io.StringIO()).sheets()
    except Exception as error:  # xlrd has no base class for the errors of a damaged file
        raise metadata.make_error(f"this is not a readable .xls workbook: {error}", _DOWNLOAD_HINT) from None
    for sheet in sheets:
        if sheet.nrows and _COLUMNS[1] in sheet.row_values(0):
            header, *rows = map(sheet.row_values, range(sheet.nrows))
            return PublishedTerminology(sheet.name, _parse_rows(header, rows, metadata))
    hint = "Save a specification workbook as .xlsx. Only NCI's terminology is read from .xls."
    raise metadata.make_error(f"no sheet has the column {_COLUMNS[1]}", hint)


def _read_workbook(metadata: ImportedMetadata) -> PublishedTerminology | None:
    options = formats.ScanOptions(metadata.path, projection=frozenset(_COLUMNS), keep_headings=True)
    reader = XlsxReader(options)
    with suppress(Error):  # The reader of specification workbooks reports a damaged file.
        with reader.open_workbook() as book:
            names = [*book.sheets]
        names = [] if "variables" in map(str.casefold, names) else [name for name in names if "Terminology" in name]
        options = replace(options, sheet=next(iter(names), None))
    if not options.sheet:
        return None
    frame = formats.read_table(options)
    return PublishedTerminology(options.sheet, _parse_rows(frame.columns, frame.iter_rows(), metadata))


def _parse_rows(
    header: Sequence[object], rows: Iterable[Sequence[object]], metadata: ImportedMetadata
) -> list[PublishedCodelist]:
    """A row without a codelist code defines a codelist, and any other row is a term of that codelist."""
    if missing := [name for name in _COLUMNS if name not in header]:
        raise metadata.make_error(f"the terminology has no column {missing[0]}", _DOWNLOAD_HINT)
    indices = [*map(header.index, _COLUMNS)]
    codelists: dict[str, PublishedCodelist] = {}
    terms: dict[str, list[PublishedTerm]] = {}
    for number, row in enumerate(rows, 2):
        if not any(row):
            continue
        if len(row) != len(header):
            raise metadata.make_error(f"row {number} has {len(row)} fields, not {len(header)}", _DOWNLOAD_HINT)
        code, codelist_code, extensible, name, value, preferred_term = (_format_cell(row[index]) for index in indices)
        if codelist_code:
            terms.setdefault(codelist_code, []).append(PublishedTerm(code, value, preferred_term))
        else:
            codelists[code] = PublishedCodelist(code, value, name, extensible == "Yes", terms.setdefault(code, []))
    return [*codelists.values()]


def _format_cell(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value or "")


def _read_odm(metadata: ImportedMetadata) -> PublishedTerminology | None:
    with metadata.path.open("rb") as file:
        header = file.read(_XML_HEADER_BYTES)
    if _NCI_NAMESPACE not in header or _DEFINE_NAMESPACE in header:
        return None
    root, _ = parse_xml(metadata)
    codelists = [
        PublishedCodelist(
            element.get("ExtCodeID", ""),
            element.findtext("CDISCSubmissionValue", ""),
            element.get("Name", ""),
            element.get("CodeListExtensible") == "Yes",
            [
                PublishedTerm(item.get("ExtCodeID", ""), item.get("CodedValue", ""), item.findtext("PreferredTerm", ""))
                for item in element.iterfind("EnumeratedItem")
            ],
        )
        for element in root.iter("CodeList")
    ]
    return PublishedTerminology(root.get("FileOID", ""), codelists)
