"""Resolves the names in a file to symbols, and lists the fields that a dataset offers."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.rules.catalog import collect_rules, load_library
from yamaa.compiler.loader.rules.parameters import list_elements
from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.compiler.model.analysis_results import AnalysisDataset
from yamaa.compiler.model.ops.base import Binding
from yamaa.compiler.model.ops.records import Aggregate, Source
from yamaa.compiler.model.spec import Column, Copied, Grid, Input, Intermediate, RowTemplate
from yamaa.compiler.syntax.document import LocatedStr, YamlNode
from yamaa.compiler.syntax.formula import split_name, tokenize_formula
from yamaa.compiler.syntax.node import Identifier
from yamaa.diagnostics import Error, SourceLocation
from yamaa.lsp.headers import read_fields
from yamaa.lsp.names import PATH_ROLES, Name, Role
from yamaa.lsp.sites import Site
from yamaa.lsp.snapshot import Snapshot

CURSOR_MARKER = "zzcursorzz"
"""The name that completion inserts at the cursor, so that the text there parses as a name."""


class Kind(StrEnum):
    COLUMN = auto()
    FIELD = auto()
    DATASET = auto()
    WINDOW = auto()
    CODELIST = auto()
    FUNCTION = auto()
    RULE = auto()
    FILE = auto()


class Symbol(NamedTuple):
    kind: Kind
    name: str
    path: Path
    """The entry file whose namespace has it. For a rule, the file that defines it."""
    dataset: str = ""
    """The input or intermediate of a field."""


class Occurrence(NamedTuple):
    symbol: Symbol
    location: SourceLocation
    is_declaration: bool = False


class Variable(NamedTuple):
    """A column or a field."""

    symbol: Symbol
    type: str = ""
    label: str = ""


@dataclass(eq=False)
class Namespace:
    """The names of one entry file. It lacks the declarations of a specification that cannot be loaded."""

    snapshot: Snapshot
    path: Path
    _fields: dict[str, dict[str, Variable]] = field(default_factory=dict)

    @cached_property
    def loaded(self) -> LoadedSpec | None:
        return self.snapshot.load_spec(self.path) if self.snapshot.catalog.get_type(self.path) == "spec" else None

    @cached_property
    def project(self) -> LoadedProject | None:
        with suppress(Error):
            is_project = self.snapshot.catalog.get_type(self.path) == "project"
            return self.snapshot.load_project(self.path) if is_project else self.snapshot.find_project(self.path)
        return None

    @cached_property
    def columns(self) -> dict[str, Variable]:
        return _make_variables(self.loaded.spec.columns, self.path) if self.loaded else {}

    @cached_property
    def inputs(self) -> dict[str, Input]:
        return {str(name): each for name, each in self.loaded.spec.input.items()} if self.loaded else {}

    @cached_property
    def intermediates(self) -> dict[str, Intermediate]:
        return {str(each.id): each for each in self.loaded.spec.intermediates} if self.loaded else {}

    @cached_property
    def rules(self) -> dict[str, YamlNode]:
        """The rules of its layers, over those of the library release that it pins."""
        paths = self.loaded.layer_paths if self.loaded else self.snapshot.catalog.list_layers(self.path)[::-1]
        layers = [layer for path in paths if (layer := self.snapshot.read_document(path))]
        pins = [layer.fields["library"].value for layer in layers if "library" in layer.fields]
        rules: dict[str, YamlNode] = {}
        with suppress(Error):
            rules |= load_library(pins[-1]) if pins and isinstance(pins[-1], int) else {}
        with suppress(Error):
            rules |= collect_rules(layers)
        return rules

    def is_own_dataset(self, name: str) -> bool:
        """Whether the qualifier `name` stands for the specification's own rows."""
        is_declared = name in self.inputs or name in self.intermediates
        return bool(self.loaded and name in ("SELF", self.loaded.spec.domain) and not is_declared)

    def get_fields(self, dataset: str) -> dict[str, Variable]:
        """Return the fields of an input or intermediate, including those that its `columns` hides."""
        if dataset not in self._fields:
            self._fields[dataset] = {}  # ends a cycle of intermediates
            if dataset in self.inputs:
                self._fields[dataset] = dict(self._iterate_input_fields(dataset))
            elif dataset in self.intermediates:
                self._fields[dataset] = self._list_intermediate_fields(self.intermediates[dataset])
            elif self.is_own_dataset(dataset):
                self._fields[dataset] = self.columns
        return self._fields[dataset]

    def _iterate_input_fields(self, name: str) -> Iterator[tuple[str, Variable]]:
        assert self.loaded
        declared = self.inputs[name]
        described: dict[str, tuple[object, str]] = {
            str(key): (each, "") for key, each in (declared.types or {}).items()
        }
        with suppress(Error):
            scan = BindContext(self.loaded, None, self.snapshot.loader, {}).resolve_input(LocatedStr(name))
            if producer := scan.producer:
                yield from _make_variables(producer.output_columns.values(), producer.path).items()
            elif scan.is_odm:
                described = {key: (dtype, "") for key, dtype in scan.header.items()}
            else:
                nodes = (node for node in self.loaded.spec.walk() if isinstance(node, Identifier))
                used_names = {node.name for node in nodes if node.qualifier == name and CURSOR_MARKER not in node.name}
                stored = read_fields(scan, used_names)
                described = {each.name: (scan.header.get(each.name, each.type), each.label) for each in stored}
        described |= {str(declared.ordinal): ("int", "")} if declared.ordinal else {}
        for key, (dtype, label) in described.items():
            yield key, Variable(Symbol(Kind.FIELD, key, self.path, name), str(dtype), label)

    def _list_intermediate_fields(self, declared: Intermediate) -> dict[str, Variable]:
        inherited = (
            {} if declared.inner_join or declared.repeat or declared.pivot else self.get_fields(declared.dataset)
        )
        types = dict.fromkeys([*declared.field_names, *(declared.pivot.fields if declared.pivot else ())], "")
        types |= {name: each.type for name, each in declared.derivations.items() if isinstance(each, Binding)}
        if (expansion := declared.expand) and expansion.dataset:
            paired = self.get_fields(expansion.dataset)
            paired = {name: each for name, each in paired.items() if name in (expansion.field_names or paired)}
            inherited, types = inherited | paired, {name: each for name, each in types.items() if name not in paired}
        return inherited | {
            str(name): Variable(Symbol(Kind.FIELD, str(name), self.path, str(declared.id)), dtype)
            for name, dtype in types.items()
        }

    def find_read_dataset(self, site: Site) -> str:
        """Return the dataset whose fields the innermost record around `site` names without a qualifier."""
        record = site.find_record(Input, Copied, Intermediate, Aggregate, Source, RowTemplate, Grid)
        if not record or record.model is Input:
            return record.key if record else ""
        if record.model in (Aggregate, Source):
            formula = record.get_text("expr") or record.get_text("variable") or record.node.text
            qualifiers = (split_name(token.text)[0] for token in tokenize_formula(formula) if token.kind == "name")
            return next(filter(None, qualifiers), "")
        if merged := self.find_intermediate(site) if record.model is Intermediate else None:
            return merged.inner_join if merged.inner_join and site.field == "key" else merged.dataset
        return record.get_text("dataset")

    def find_intermediate(self, site: Site) -> Intermediate | None:
        """Return the intermediate around `site`, with its layers merged."""
        return self.intermediates.get(record.get_text("id")) if (record := site.find_record(Intermediate)) else None

    def get_unqualified_fields(self, site: Site) -> dict[str, Variable]:
        """Return the fields that an unqualified name at `site` refers to in preference to a column."""
        intermediate = self.find_intermediate(site)
        if intermediate and site.is_in_field(Intermediate, "derivations", *["key"] * bool(intermediate.inner_join)):
            return self.get_fields(intermediate.dataset) | self.get_fields(intermediate.id)
        if (aggregate := site.find_record(Aggregate)) and (derivations := aggregate.node.fields.get("derivations")):
            stored = self.get_fields(self.find_read_dataset(site)) if site.is_in_field(Aggregate, "derivations") else {}
            return stored | self._make_local_fields(derivations.fields, f"the aggregate at {aggregate.node.location}")
        if (template := site.find_record(RowTemplate)) and (pivot := template.node.fields.get("pivot")):
            names = (each.text for each in list_elements(pivot.fields.get("fields")))
            return self._make_local_fields(names, f"the template {template.get_text('id')}")
        return {}

    def _make_local_fields(self, names: Iterable[str], owner: str) -> dict[str, Variable]:
        return {str(name): Variable(Symbol(Kind.FIELD, str(name), self.path, owner)) for name in names}

    def resolve_name(self, name: Name) -> Iterator[Occurrence]:
        """Yield the symbols that `name` refers to or declares. `DM.AGE` has two, and so has a join key."""
        role, site, (qualifier, text) = name.role, name.site, split_name(name.text)
        if role is Role.PREDECESSOR and text not in self.get_fields(qualifier):
            return
        if qualifier and role in (Role.OPERAND, Role.FIELD, Role.PREDECESSOR):
            if not self.is_own_dataset(qualifier):
                yield Occurrence(Symbol(Kind.DATASET, qualifier, self.path), name.locate(0, len(qualifier)))
            yield Occurrence(self._resolve_field(qualifier, text), name.locate(len(qualifier) + 1))
            return
        if role is Role.COLUMN_AND_FIELD and name.text != "none":
            yield Occurrence(self._resolve_field(self.find_read_dataset(site), name.text), name.locate())
        if symbol := self._resolve_unqualified(name):
            yield Occurrence(symbol, name.locate(), name.is_declaration)

    def _resolve_unqualified(self, name: Name) -> Symbol | None:
        role, site, text = name.role, name.site, name.text
        intermediate = self.find_intermediate(site)
        if role is Role.COLUMN_AND_FIELD and intermediate and intermediate.inner_join:
            return self._resolve_field(intermediate.dataset, text)
        if role in (Role.OPERAND, Role.OWN_FIELD) and (variable := self.get_unqualified_fields(site).get(text)):
            return variable.symbol
        if role in (Role.OPERAND, Role.COLUMN, Role.COLUMN_AND_FIELD):
            return Symbol(Kind.COLUMN, text, self._find_column_owner(site))
        if role is Role.FIELD or (role is Role.OWN_FIELD and intermediate):
            dataset = intermediate.id if intermediate and role is Role.OWN_FIELD else self.find_read_dataset(site)
            return self._resolve_field(dataset, text)
        if role in (Role.DATASET, Role.WINDOW):
            return Symbol(Kind[role.name], text, self.path)
        if role in (Role.CODELIST, Role.FUNCTION):
            return Symbol(Kind[role.name], text, self.project.path if self.project else self.path)
        if role is Role.CALLEE and (rule := self.rules.get(text.lower())):
            return Symbol(Kind.RULE, text.lower(), rule.location.file)
        return Symbol(Kind.FILE, "", site.node.to_located_str().resolved_path) if role in PATH_ROLES else None

    def _resolve_field(self, dataset: str, name: str) -> Symbol:
        variable = self.get_fields(dataset).get(name)
        if not variable and (intermediate := self.intermediates.get(dataset)):
            variable = self.get_fields(intermediate.dataset).get(name)
        return variable.symbol if variable else Symbol(Kind.FIELD, name, self.path, str(dataset))

    def _find_column_owner(self, site: Site) -> Path:
        """An analysis result names the columns of another file, by its `domain`."""
        if (record := site.find_record(AnalysisDataset)) and self.project:
            specs = (self.snapshot.load_spec(path.resolved_path) for path in self.project.spec_paths)
            return next((each.path for each in specs if each and each.spec.domain == record.key), self.path)
        return self.path


def _make_variables(columns: Iterable[Column], path: Path) -> dict[str, Variable]:
    return {
        str(each.name): Variable(Symbol(Kind.COLUMN, str(each.name), path), each.type or "", str(each.label or ""))
        for each in columns
    }
