"""The state of one binding pass: the declarations, the current clause, and the references and errors found."""

__lazy_modules__ = ["yamaa.compiler.model.project"]

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.dependencies import find_non_local_columns
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader
from yamaa.compiler.model.project import Codelist, FunctionFile
from yamaa.compiler.model.spec import Intermediate
from yamaa.compiler.plan.nodes import RECORD_NUMBER, ColumnRef, FieldRef, Relation, Scan, SelfReference
from yamaa.compiler.plan.references import OUTPUT_SYMBOL, ReferenceGraph, Symbol, SymbolKind
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import ErrorExpr, Node
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, suggest_similar_name
from yamaa.types import Type

Header = Mapping[str, Type] | Type
"""The fields of an input or, for a file that has not been read, the type to assume for any field."""

UNKNOWN_FIELD_TYPE = Type.ANY | Type.UNKNOWN
ODM_HIERARCHY = (
    "StudyOID", "SubjectKey", "StudyEventOID", "StudyEventRepeatKey", "FormOID", "FormRepeatKey", "ItemGroupOID",
    "ItemGroupRepeatKey",
)  # fmt: skip
ODM_FIELDS = (*ODM_HIERARCHY, "MetaDataVersionOID", "ItemOID", "Value")


class BindContext:
    """An `Error` without diagnostics means that the cause has been recorded, and that binding must stop there."""

    def __init__(
        self, loaded: LoadedSpec, study: LoadedProject | None, loader: SpecLoader, headers: Mapping[str, Header]
    ) -> None:
        self.loaded, self.spec, self.study, self.loader, self.headers = loaded, loaded.spec, study, loader, headers
        self.columns = {str(column.name): column for column in self.spec.columns}
        self.intermediates = {str(declared.id): declared for declared in self.spec.intermediates}
        self.lookups = {name for name, each in self.intermediates.items() if each.key and not each.has_own_records}
        """The names of the intermediates that select a record for each row."""
        self.clause = Clause.NONE
        self.references = ReferenceGraph()
        self.error_count = 0
        self.scope_ids = count()
        self.referenced_columns: dict[str, None] = {}
        """In the order of their first reference."""
        self.self_columns: set[str] = set()
        """The columns that are read through `SELF`."""
        self.bound_intermediates: set[str] = set()
        self.inputs: dict[str, Scan] = {}
        self.eager_relations: list[Relation] = []
        """The relations that are built before any row."""
        self.functions: dict[str, FunctionFile] = {}
        self.resources: set[Path] = set()
        self._symbol = OUTPUT_SYMBOL
        self._shared_nodes: dict[Symbol, Any] = {}
        self._intermediate_stack: list[Intermediate] = []

    def add_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Record errors that do not invalidate the enclosing expression."""
        self.references.diagnostics += [(self._symbol, diagnostic) for diagnostic in diagnostics]

    def record_error(self, error: Error, location: SourceLocation) -> ErrorExpr:
        self.add_diagnostics(error.errors)
        self.references.unbound.add(self._symbol)
        self.error_count += 1
        return ErrorExpr(location=location)

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Record an `Error` that the block raises, and continue after the block."""
        try:
            yield
        except Error as error:
            self.record_error(error, self.spec.location)

    @contextmanager
    def enter_clause(self, clause: Clause) -> Iterator[None]:
        outer = self.clause
        self.clause = outer | clause if clause in Clause.NESTED else clause
        try:
            yield
        finally:
            self.clause = outer

    @contextmanager
    def enter_definition(self, symbol: Symbol) -> Iterator[None]:
        """Attribute the references and errors of the block to `symbol`."""
        outer, self._symbol = self._symbol, symbol
        try:
            yield
        finally:
            self._symbol = outer

    @contextmanager
    def enter_intermediate(self, intermediate: Intermediate) -> Iterator[None]:
        if intermediate in self._intermediate_stack:
            raise Error(
                intermediate.make_diagnostic(Condition.DEPENDENCY_CYCLE, f"{intermediate.id} depends on itself", "id")
            )
        self.bound_intermediates.add(intermediate.id)
        if intermediate.missing_field_errors:
            raise Error(*intermediate.missing_field_errors)
        self.add_reference(SymbolKind.INTERMEDIATE, intermediate.id)
        self._intermediate_stack.append(intermediate)
        try:
            with self.enter_clause(Clause.INTERMEDIATE):
                yield
        finally:
            self._intermediate_stack.pop()

    def add_reference(self, kind: SymbolKind, name: str, qualifier: str = "") -> Symbol:
        """Record that the current definition refers to this symbol."""
        symbol = Symbol(kind, str(name), str(qualifier))
        self.references.edges.setdefault(self._symbol, set()).add(symbol)
        if kind is SymbolKind.COLUMN:
            self.referenced_columns.setdefault(symbol.name)
        return symbol

    def bind_once[N: Node](self, name: str, namespace: str, bind: Callable[[], N]) -> N:
        """Memoize `bind()`, so that all readers share one node and its errors are reported once."""
        symbol = self.add_reference(SymbolKind.SHARED_NODE, name, namespace)
        if symbol not in self._shared_nodes:
            bound = None
            with self.enter_definition(symbol), self.collect_errors():
                bound = bind()
            self._shared_nodes[symbol] = bound
        node: N | None = self._shared_nodes[symbol]
        if not node:
            raise Error
        return node

    def resolve_column(self, name: str, location: SourceLocation) -> ColumnRef:
        """Return a reference to the declared column `name`."""
        self.add_reference(SymbolKind.COLUMN, name)
        if not (type_name := self.columns[name].type):  # reported where the column is bound
            raise Error
        return ColumnRef(name=str(name), dtype=Type.from_name(type_name), location=location)

    def resolve_field(self, relation: Relation, name: str, location: SourceLocation, qualifier: str) -> FieldRef:
        """Return the field `qualifier.name` of `relation`. An intermediate exposes only its `columns`."""
        intermediate = self.intermediates.get(qualifier)
        if intermediate and intermediate.columns is not None and name not in intermediate.columns:
            hint = suggest_similar_name(name, intermediate.columns, f"{qualifier}.")
            message = f"{qualifier} does not list {name} in its `columns`"
            raise Error(Diagnostic(Condition.UNKNOWN_FIELD, message, location, hint or f"Add {name} to that list."))
        return self.resolve_any_field(relation, name, location, qualifier)

    def resolve_any_field(self, relation: Relation, name: str, location: SourceLocation, qualifier: str) -> FieldRef:
        """Like `resolve_field`, but also for a field that `columns` hides from readers."""
        if not (field := relation.resolve_field(name, location)):
            hint = suggest_similar_name(name, relation.schema, f"{qualifier}.")
            raise Error(Diagnostic(Condition.UNKNOWN_FIELD, f"{qualifier} has no variable {name}", location, hint))
        if isinstance(field.relation, Scan) and field.key != f"{field.relation.name}.{RECORD_NUMBER}":
            field.relation.projection.add(str(name))
            self.add_reference(SymbolKind.FIELD, name, field.relation.name)
        elif isinstance(field.relation, SelfReference):
            self.self_columns.add(str(name))
        return field

    def resolve_input(self, name: LocatedStr) -> Scan:
        if name not in self.inputs:
            self.inputs[str(name)] = self._make_scan(name)
        self.add_reference(SymbolKind.INPUT, name)
        return self.inputs[name]

    def _make_scan(self, name: LocatedStr) -> Scan:
        declared, is_odm = self.spec.input[name], name in self.loaded.odm_inputs
        if declared.missing_field_errors:
            raise Error(*declared.missing_field_errors)
        producer = self.loader.load_producer(declared, self.loaded.path)
        header = self.headers.get(name, UNKNOWN_FIELD_TYPE)
        if producer:
            columns = producer.output_columns.items()
            header = {str(field): Type.from_name(column.type or "str") for field, column in columns}
        elif is_odm:
            header = dict.fromkeys(ODM_FIELDS, Type.STR)
        declared_types = {str(field): Type.from_name(type_name) for field, type_name in (declared.types or {}).items()}
        return Scan(
            name=str(name),
            declared=declared,
            path=declared.resolve_path(declared.path, self.loaded.path),
            header=declared_types if isinstance(header, Type) else dict(header),
            default_type=header if isinstance(header, Type) else None,
            producer=producer,
            is_odm=is_odm,
            location=declared.location,
        )

    def resolve_function(self, name: LocatedStr) -> FunctionFile:
        if not self.study:
            raise Error(self.make_missing_project_error(f"the function {name}", name.location))
        if name not in self.study.functions:
            hint = suggest_similar_name(name, self.study.functions) or "List its file under `functions` in the project."
            message = f"the project has no function {name}"
            raise Error(Diagnostic(Condition.UNKNOWN_PROJECT_FUNCTION, message, name.location, hint))
        self.add_reference(SymbolKind.FUNCTION, name)
        return self.functions.setdefault(name, self.study.functions[name])

    def resolve_codelist(self, name: LocatedStr) -> Codelist:
        is_declared = self.study and name in self.study.codelists
        if not is_declared and not all(part.isidentifier() for part in name.split(".")):
            message = f"{name!r} is not a valid codelist id"
            raise Error(Diagnostic(Condition.PATTERN_MISMATCH, message, name.location, "Write the codelist's `id`."))
        if not self.study:
            raise Error(self.make_missing_project_error(f"the codelist {name}", name.location))
        if name not in self.study.codelists:
            message, hint = f"the project has no codelist {name}", suggest_similar_name(name, self.study.codelists)
            raise Error(Diagnostic(Condition.UNKNOWN_CODELIST, message, name.location, hint))
        return self.study.codelists[name]

    def add_resource(self, path: Path) -> None:
        self.resources.add(path)
        self.add_reference(SymbolKind.RESOURCE, str(path))

    @staticmethod
    def make_missing_project_error(subject: str, location: SourceLocation) -> Diagnostic:
        hint = (
            "List the specification in a project.yaml in its directory or a parent directory. "
            "If it is already listed, run yamaa check on that file."
        )
        return Diagnostic(Condition.PROJECT_BINDING_MISSING, f"{subject} requires a project", location, hint)

    @cached_property
    def self_reference(self) -> SelfReference:
        """`SELF`, which has the columns that can be derived while the templates run."""
        in_templates = {name for row in self.spec.rows if not row.is_derived for name in row.derivations}
        columns = {
            name: Type.from_name(column.type)
            for name, column in self.columns.items()
            if column.type and (name in in_templates or self.is_row_local(name))
        }
        return SelfReference(name="SELF", columns=columns, location=self.spec.location)

    def is_row_local(self, name: str) -> bool:
        """Whether the column's own derivation reads no other output row, so that it can run inside a template."""
        return name not in self._non_local_columns

    @cached_property
    def _non_local_columns(self) -> set[str]:
        return find_non_local_columns(self.spec)
