"""The definitions of a define.xml with their OIDs, independent of the version of Define-XML."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time
from typing import NamedTuple

from yamaa.compiler.metadata.items import ItemDef, get_column_type, get_metadata_mode
from yamaa.compiler.metadata.where_values import parse_where_value, to_sas_number
from yamaa.compiler.model.analysis_results import AnalysisDataset, AnalysisResult, ResultDisplay
from yamaa.compiler.model.project import Codelist, Guide, Terminology
from yamaa.compiler.model.submission import Comment, Method, Note, WhereClause
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation
from yamaa.submission.package import PackageDataset, SubmissionPackage, make_oid


class RangeCheck(NamedTuple):
    item_oid: str
    comparator: str
    values: list[str]


class _Declaration[T](NamedTuple):
    value: T
    declared_oid: LocatedStr | None
    location: SourceLocation


@dataclass
class DefinitionTable[T]:
    """The definitions of one element type in document order, and the OID by which each owner refers to one."""

    is_shareable: bool = True
    """Whether equal definitions that declare the same OID are written once. Otherwise they are an error."""
    oids: dict[object, str] = field(default_factory=dict)
    errors: list[Diagnostic] = field(default_factory=list)
    _declarations: dict[str, _Declaration[T]] = field(default_factory=dict)

    def add_definition(
        self, owner: object, value: T, generated_oid: str, declared_oid: LocatedStr | None, location: SourceLocation
    ) -> None:
        oid = self.oids[owner] = declared_oid or generated_oid
        declaration = _Declaration(value, declared_oid, location)
        first = self._declarations.setdefault(oid, declaration)
        if first is declaration:
            return
        if not (self.is_shareable and declared_oid and first.declared_oid and repr(first.value) == repr(value)):
            declared = declared_oid or first.declared_oid
            message = f"the OID {oid} would identify two different definitions"
            self.errors.append(
                Diagnostic(Condition.DUPLICATE_DEFINE_IDENTIFIER, message, declared.location if declared else location)
            )

    def __iter__(self) -> Iterator[tuple[str, T]]:
        return ((oid, declaration.value) for oid, declaration in self._declarations.items())


class DefineDocument:
    """The definitions of a valid `package`. It can be serialized only if `errors` is empty."""

    def __init__(self, package: SubmissionPackage) -> None:
        self.package = package
        self.items = DefinitionTable[ItemDef](is_shareable=False)
        self.methods = DefinitionTable[Method]()
        self.comments = DefinitionTable[Note]()
        self.where_clauses = DefinitionTable[list[RangeCheck]]()
        self.analysis_results = DefinitionTable[ResultDisplay | AnalysisResult](is_shareable=False)
        for dataset in package.datasets:
            self._add_dataset(dataset)
        for display in package.displays:
            self._add_display(display)
        for standard in package.standards:
            self._add_comment(standard, standard.comment, f"COMS.{get_standard_oid(standard)}")
        for codelist, _ in package.codelists:
            self._add_comment(codelist, codelist.comment, f"COMS.{get_codelist_oid(codelist)}")
        if version := package.section.metadata_version:
            self._add_comment(version, version.comment, "COMS.MDV")

    @property
    def errors(self) -> list[Diagnostic]:
        tables = (self.items, self.methods, self.comments, self.where_clauses, self.analysis_results)
        return [error for table in tables for error in table.errors]

    def _add_dataset(self, dataset: PackageDataset) -> None:
        self._add_comment(dataset, dataset.metadata.comment, f"COM.{dataset.name}")
        for item in dataset.items:
            location = item.metadata.location
            self.items.add_definition(
                item, item, make_oid("IT", item), item.entry.oid if item.entry else None, location
            )
            self._add_comment(item, item.metadata.comment, make_oid("COM", item))
            if method := item.metadata.method:
                self.methods.add_definition(item, method, make_oid("MT", item), method.oid, method.location)
            if entry := item.entry:
                checks = [_make_range_check(clause, dataset) for clause in entry.clauses]
                self.where_clauses.add_definition(item, checks, make_oid("WC", item), entry.where_oid, location)

    def _add_display(self, display: ResultDisplay) -> None:
        self.analysis_results.add_definition(display, display, f"RD.{display.id}", display.oid, display.location)
        for result in display.results:
            id = f"{display.id}.{result.id}"
            self.analysis_results.add_definition(result, result, f"AR.{id}", result.oid, result.location)
            self._add_comment(result, result.join, f"COMA.{id}")
            for name, analysis_dataset in result.datasets.items():
                self._add_analysis_where_clause(analysis_dataset, name, f"WCA.{id}.{name}")

    def _add_analysis_where_clause(self, analysis_dataset: AnalysisDataset, name: str, generated_oid: str) -> None:
        dataset = self.package.datasets_by_name[name]
        if checks := [_make_range_check(clause, dataset) for clause in analysis_dataset.clauses]:
            self.where_clauses.add_definition(
                analysis_dataset, checks, generated_oid, analysis_dataset.where_oid, analysis_dataset.location
            )

    def _add_comment(self, owner: Node | ItemDef | PackageDataset, comment: Note | None, generated_oid: str) -> None:
        if comment:
            declared_oid = comment.oid if isinstance(comment, Comment) else None
            self.comments.add_definition(owner, comment, generated_oid, declared_oid, comment.location)


def get_standard_oid(standard: Guide | Terminology) -> str:
    return f"STD.{standard.reference_name}"


def get_codelist_oid(codelist: Codelist) -> str:
    return f"CL.{codelist.id}"


def _make_range_check(clause: WhereClause, dataset: PackageDataset) -> RangeCheck:
    """ADaM stores a temporal value as a SAS number, so its check values are converted."""
    name, comparator, values = clause
    if "." in name:
        return RangeCheck(f"IT.{name}", comparator, values)
    spec = dataset.loaded.spec
    if spec.model == "ADaM" and (clause.is_ordered or get_metadata_mode(spec) == "validated"):
        dtype = get_column_type(dataset.loaded.output_columns[name])
        values = [
            str(to_sas_number(value)) if isinstance(value := parse_where_value(text, dtype), date | time) else text
            for text in values
        ]
    return RangeCheck(f"IT.{dataset.name}.{name}", comparator, values)
