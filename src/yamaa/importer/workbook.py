"""Read a specification workbook in the layout of Pinnacle 21."""

import re
from copy import replace
from typing import get_args

from yamaa import formats
from yamaa.compiler.model.project import PublishingSet
from yamaa.diagnostics import Condition, Error
from yamaa.importer.metadata import (
    Fields,
    ImportedDataset,
    ImportedItem,
    ImportedMetadata,
    RangeCheck,
    TerminologyKey,
    build_document_reference,
    parse_order_number,
)

_QUOTED = r""""[^"]*"|'[^']*'"""
_TEST = r"(?:(\w+)\.)?(\w+)\s+(EQ|NE|IN|NOTIN|[LG][TE])\b"
_CONDITION = re.compile(rf"(?is)(?:\s+(and|or)\s+)?{_TEST}((?>{_QUOTED}|.)*?)(?=\s+(?:and|or)\s+{_TEST}|\Z)")
_OTHER_TEST = re.compile(r"(?i)\b(and|or)\s+(\(|[\w.]+\s*([<>=!^]|is\b|not\b))")
"""Distinguishes an unsupported condition from a value that contains the word `and`."""
_ANALYSIS_SHEETS = ("Analysis Displays", "Analysis Results", "Analysis Criteria")


class _SheetRow:
    """The cells of one row by column name, ignoring letter case and spacing."""

    def __init__(self, cells: dict[str, str | None]) -> None:
        self.cells = {re.sub(r"[\W_]", "", name).lower(): (name, (text or "").strip()) for name, text in cells.items()}
        self.read_columns = {"order"}

    def __call__(self, *column_names: str) -> str:
        self.read_columns.update(column_names)
        return next((text for each in column_names if (text := self.cells.get(each, ("", ""))[1])), "")

    def get_unread_cells(self) -> dict[str, str]:
        """Read the remaining cells, such as a sponsor's notes."""
        remaining = [cell for column_name, cell in self.cells.items() if column_name not in self.read_columns]
        self.read_columns.update(self.cells)
        return {re.sub(r"\W+", "_", name.strip().lower()): text for name, text in remaining}


def read_workbook(metadata: ImportedMetadata) -> None:
    _WorkbookParser(metadata).parse_sheets()


class _WorkbookParser:
    def __init__(self, metadata: ImportedMetadata) -> None:
        self.metadata = metadata
        self.rows_by_sheet: dict[str, list[_SheetRow]] = {}
        self.variables = self.read_rows(["Variables"], "Dataset", "Variable")
        if not self.variables:
            hint = "It needs a sheet Variables with the columns Dataset and Variable, as Pinnacle 21 writes it."
            raise metadata.make_error("the workbook lists no variables", hint)
        self.methods = self.read_definitions("Methods", "method")
        self.comments = self.read_definitions("Comments", "comment")
        self.clauses: dict[str, list[RangeCheck]] = {}
        id = ""
        for row in self.read_rows(["WhereClauses", "Where Clauses"], "ID", "Variable"):
            id = row("id") or id  # A clause of several rows may have its ID on the first only.
            condition = _parse_condition(row("dataset"), row("variable"), row("comparator"), row("value"))
            self.clauses.setdefault(id, []).append(condition)
        documents = self.read_rows(["Documents"], "ID", "Title")
        crfs = (row("id") for row in documents if re.search("crf|case report", row("id") + row("title"), re.IGNORECASE))
        self.crf = next(crfs, "")
        for row in documents:
            kind = "annotated_crf" if row("id") == self.crf else None
            metadata.documents.append({"id": row("id"), "kind": kind, "link": row("href"), "title": row("title")})

    def read_definitions(self, sheet_name: str, kind: str) -> dict[str, _SheetRow]:
        definitions: dict[str, _SheetRow] = {}
        for row in self.read_rows([sheet_name], "ID", "Description"):
            self.metadata.add_definition(definitions, row("id"), row, kind)
        return definitions

    def read_rows(self, sheet_names: list[str], *column_names: str) -> list[_SheetRow]:
        """Return the rows of the first sheet in `sheet_names` that exists."""
        for name in sheet_names:
            source = formats.ScanOptions(
                self.metadata.path, name, sheet=name, projection=frozenset(column_names), keep_headings=True
            )
            try:
                header = formats.read_schema(source)
            except Error as error:
                if error.errors[0].condition not in (Condition.SOURCE_SHEET_UNKNOWN, Condition.SOURCE_HEADER_ABSENT):
                    raise
                continue
            if missing_columns := [column_name for column_name in column_names if column_name not in header]:
                raise self.metadata.make_error(
                    f"the sheet {name} has no column {missing_columns[0]}", "Add the column, or rename an existing one."
                )
            records = formats.read_table(replace(source, projection=frozenset(header))).to_dicts()
            self.rows_by_sheet[name] = [*map(_SheetRow, records)]
            return self.rows_by_sheet[name]
        return []

    def parse_sheets(self) -> None:
        metadata = self.metadata
        study = _SheetRow(
            {row("attribute"): row("value") for row in self.read_rows(["Study", "Define"], "Attribute", "Value")}
        )
        metadata.study = {
            "id": study("studyname"),
            "name": study("studyname"),
            "description": study("studydescription"),
        }
        metadata.study["protocol_name"] = study("protocolname")
        metadata.guides = {"": {"name": study("standardname"), "version": study("standardversion")}}
        metadata.section = {"xml_lang": None if study("language") == "en" else study("language")}
        metadata.datasets = [
            self.parse_dataset(row) for row in self.read_rows(["Datasets"], "Dataset") if row("dataset")
        ]
        datasets = {dataset.name: dataset for dataset in metadata.datasets}
        for row in _sort_by_order(self.variables):
            if not ((name := row("dataset").upper()) and row("variable")):
                metadata.add_warning(
                    f"a row of Variables is skipped because it has only {name or row('variable', 'label')!r}"
                )
                continue
            if name not in datasets:
                metadata.datasets.append(datasets.setdefault(name, ImportedDataset(name=name)))
            datasets[name].items.append(self.parse_item(row))
        items = {(dataset.name, item.name): item for dataset in metadata.datasets for item in dataset.items}
        for row in _sort_by_order(self.read_rows(["ValueLevel", "Value Level"], "Dataset", "Variable")):
            owner, clause = (row("dataset").upper(), row("variable").upper()), row("whereclause")
            if owner in items:
                items[owner].entries += [
                    replace(self.parse_item(row), where=where) for where in self.parse_where_clause(clause)
                ]
            else:
                metadata.add_warning(f"ValueLevel describes {'.'.join(owner)}, which Variables does not list")
        self.parse_codelists()
        self.warn_of_unimported_content(study)

    def warn_of_unimported_content(self, study: _SheetRow) -> None:
        metadata = self.metadata
        for kind, definitions in (("method", self.methods), ("comment", self.comments)):
            metadata.warn_of_unreferenced(definitions, kind)
        metadata.warn_of_unreferenced(self.clauses, "where clause")
        for name in (name for name, text in study.get_unread_cells().items() if text):
            metadata.add_warning("a study attribute is not imported", None, name)
        for sheet_name, rows in self.rows_by_sheet.items():
            read_columns = {column for row in rows for column in row.read_columns}
            for column, (heading, text) in (cell for row in rows for cell in row.cells.items()):
                if text and column not in read_columns:
                    metadata.add_warning(f"a column of the sheet {sheet_name} is not imported", None, heading)
        for sheet_name in _ANALYSIS_SHEETS:
            if self.read_rows([sheet_name]):
                hint = "Declare its content under adam.analysis_results, or import the define.xml."
                metadata.add_warning(f"the sheet {sheet_name} is not imported", hint)

    def parse_dataset(self, row: _SheetRow) -> ImportedDataset:
        submission = {
            "label": row("label", "description"),
            "class": row("class"),
            "subclass": row("subclass"),
            "structure": row("structure"),
            "repeating": row("repeating"),
            "reference_data": row("referencedata"),
            "has_no_data": row("hasnodata"),
            "comment": self.parse_comment(row("comment")),
        }
        name, keys = row("dataset").upper(), re.findall(r"\w+", row("keyvariables", "keys").upper())
        return ImportedDataset(
            name=name, purpose=row("purpose"), keys=keys, submission=submission, notes=row.get_unread_cells()
        )

    def parse_item(self, row: _SheetRow) -> ImportedItem:
        predecessor = row("predecessor")
        origin = {
            "type": row("origin") or ("Predecessor" if predecessor else ""),
            "source": row("source"),
            "description": predecessor,
            "documents": _parse_document_references(self.crf or "acrf", row("pages")) if row("pages") else [],
        }
        return ImportedItem(
            name=row("variable").upper(),
            label=row("label", "description"),
            data_type=row("datatype", "type"),
            length=row("length"),
            significant_digits=row("significantdigits"),
            display_format=row("format", "displayformat"),
            mandatory=row("mandatory"),
            core=row("core"),
            has_no_data=row("hasnodata"),
            role=row("role"),
            codelist=row("codelist"),
            assigned=row("assignedvalue"),
            origins=[origin] if origin["type"] else [],
            method=self.parse_method(row("method")),
            comment=self.parse_comment(row("comment")),
            notes=row.get_unread_cells(),
        )

    def resolve_definition(self, definitions: dict[str, _SheetRow], cell: str, kind: str) -> _SheetRow | None:
        """Resolve `cell` as an ID, or as the description itself if it is an unknown ID of several words."""
        if cell not in definitions and len(cell.split()) > 1:
            return _SheetRow({"description": cell})
        return self.metadata.resolve_reference(definitions, cell, kind) if cell else None

    def parse_method(self, cell: str) -> Fields | None:
        if not (row := self.resolve_definition(self.methods, cell, "method")):
            return None
        return {
            "description": row("description"),
            "name": row("name"),
            "type": row("type"),
            "expression": {"context": row("expressioncontext"), "code": row("expressioncode")},
            "documents": _parse_document_references(row("document"), row("pages")),
        }

    def parse_comment(self, cell: str) -> Fields | None:
        row = self.resolve_definition(self.comments, cell, "comment")
        return (
            {"text": row("description"), "documents": _parse_document_references(row("document"), row("pages"))}
            if row
            else None
        )

    def parse_where_clause(self, cell: str) -> list[list[RangeCheck]]:
        """Return the alternatives of the clause in `cell`, which is an ID or text such as `A EQ X and B IN (Y, Z)`."""
        if cell in self.clauses:
            return [self.metadata.resolve_reference(self.clauses, cell, "where clause") or []]

        alternatives: list[list[RangeCheck]] = []
        end = 0
        while (match := _CONDITION.match(cell, end)) and not _OTHER_TEST.search(re.sub(_QUOTED, "", match[5])):
            if not alternatives or (match[1] or "").lower() == "or":
                alternatives.append([])
            alternatives[-1].append(_parse_condition(*match.groups("")[1:5]))
            end = match.end()
        return alternatives if alternatives and end == len(cell) else [[RangeCheck("", cell, "", [])]]

    def parse_codelists(self) -> None:
        rows = [*self.read_rows(["Codelists"], "ID", "Term"), *self.read_rows(["Dictionaries"], "ID", "Dictionary")]
        groups: dict[str, list[_SheetRow]] = {}
        id = ""
        for row in rows:  # a codelist may have its ID on its first row only
            groups.setdefault(id := row("id") or id, []).append(row)
        for id, (first, *remaining) in groups.items():
            key = self.parse_terminology(first("terminology"))
            terms = [row for row in _sort_by_order([first, *remaining]) if row("term")]
            codelist = {
                "id": id,
                "name": first("name") or id,
                "data_type": first("datatype"),
                "alias": first("ncicodelistcode"),
                "comment": self.parse_comment(first("comment")),
                "external": {"dictionary": first("dictionary"), "version": first("version")},
                "items": [
                    {
                        "value": row("term"),
                        "decode": row("decodedvalue"),
                        "alias": row("ncitermcode"),
                        "extended": bool(key and first("ncicodelistcode") and not row("ncitermcode")) or None,
                    }
                    for row in terms
                ],
            }
            self.metadata.codelists.setdefault(key, []).append(codelist)

    def parse_terminology(self, cell: str) -> TerminologyKey | None:
        """Parse text such as `SDTM 2024-03-29`."""
        publishing_sets = [name for name in get_args(PublishingSet) if name.lower() in cell.lower()]
        if len(publishing_sets) == 1 and (version := re.search(r"\d{4}-\d\d-\d\d", cell)):
            return TerminologyKey(publishing_sets[0], version[0])
        if cell:
            hint = "Write a publishing set and a date, as in SDTM 2024-03-29."
            self.metadata.add_warning(f"the terminology {cell!r} is not imported", hint)
        return None


def _parse_condition(dataset: str, variable: str, comparator: str, text: str) -> RangeCheck:
    comparator, values = comparator.upper().replace(" ", ""), [text.strip()]
    if comparator.endswith("IN"):
        values = re.findall(rf"\s*({_QUOTED}|[^,]+)", re.sub(r"(?s)\A\((.*)\)\Z", r"\1", values[0]))
    values = [value[1:-1] if re.fullmatch(_QUOTED, value) else value.strip() for value in values]
    return RangeCheck(dataset.upper(), variable.upper(), comparator, values)


def _parse_document_references(document: str, pages: str) -> list[Fields]:
    is_named = bool(re.search(r"[^\d\s,;\u2013-]", pages))
    return [build_document_reference(document, re.sub(r"[\s,;]+", " ", pages), is_named=is_named)] if document else []


def _sort_by_order(rows: list[_SheetRow]) -> list[_SheetRow]:
    return sorted(rows, key=lambda row: parse_order_number(row("order")))
