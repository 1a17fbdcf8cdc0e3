"""The Analysis Results Metadata of an `adam` section."""

from dataclasses import field
from typing import Literal

from yamaa.compiler.model.spec import File
from yamaa.compiler.model.submission import Comparison, DocumentReference, Note, WhereClause, list_where_clauses
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Node

AnalysisReason = Literal["SPECIFIED IN PROTOCOL", "SPECIFIED IN SAP", "DATA DRIVEN", "REQUESTED BY REGULATORY AGENCY"]
AnalysisPurpose = Literal["PRIMARY OUTCOME MEASURE", "SECONDARY OUTCOME MEASURE", "EXPLORATORY OUTCOME MEASURE"]


class AnalysisDataset(Node):
    """The records and the variables of one dataset that an analysis uses."""

    where_: dict[LocatedStr, list[str] | Comparison] | None = None
    where_oid: LocatedStr | None = None
    variables: list[LocatedStr] = field(default_factory=list)

    @property
    def clauses(self) -> list[WhereClause]:
        return list_where_clauses(self.where_ or {})


class ProgrammingCode(Node):
    """The program of an analysis: its `code` in the language `context`, its `documents`, or both."""

    context: LocatedStr | None = None
    code: LocatedStr | None = None
    documents: list[DocumentReference] = field(default_factory=list)


class AnalysisResult(Node):
    """One analysis of a display. With several `datasets`, `join` describes how they are joined."""

    id: LocatedStr
    description: LocatedStr
    reason: AnalysisReason
    purpose: AnalysisPurpose
    datasets: dict[LocatedStr, AnalysisDataset]
    oid: LocatedStr | None = None
    join: Note | None = None
    documentation: Note | None = None
    programming_code: ProgrammingCode | None = None


class ResultDisplay(Node):
    """A table or figure of the study report."""

    id: LocatedStr
    name: LocatedStr
    description: LocatedStr
    results: list[AnalysisResult]
    oid: LocatedStr | None = None
    documents: list[DocumentReference] = field(default_factory=list)


class AnalysisResultsSource(Node):
    """Result displays, in the order of define.xml."""

    displays: list[ResultDisplay]


class AnalysisResultsFile(File, AnalysisResultsSource):
    """Result displays in a separate file."""
