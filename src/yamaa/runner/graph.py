"""The dependency graph: the datasets that a command targets, and the producers of their linked inputs."""

__lazy_modules__ = ["yamaa.compiler.planner"]  # An update that rebuilds nothing plans nothing.

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from yamaa.compiler.loader.project_loader import LoadedProject, find_duplicates, find_project, load_project
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader, read_dataset_name
from yamaa.compiler.model.spec import Input
from yamaa.compiler.planner import find_used_scans
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path, suggest_similar_name
from yamaa.runner.build_record import has_build_record
from yamaa.runner.file_state import FileState
from yamaa.system.hashing import get_engine_hash
from yamaa.system.paths import get_path_key


class DeclaredInput(NamedTuple):
    name: str
    declaration: Input
    path: Path


class DatasetNode(Struct, eq=False):
    path: Path
    """The specification's file."""
    loaded: LoadedSpec | None
    """None if the specification cannot be loaded, which running it reports."""
    project: LoadedProject | None = None
    is_target: bool = True
    """False for an upstream dataset that the command reads but was not asked to build."""
    project_errors: list[Diagnostic] = field(default_factory=list)
    """Why the specification's project cannot be loaded."""
    producers: dict[str, DatasetNode] = field(default_factory=dict)
    """The datasets that it reads, by input name."""

    @property
    def name(self) -> str:
        return str(self.loaded.spec.domain) if self.loaded else read_dataset_name(self.path)

    @property
    def inputs(self) -> list[DeclaredInput]:
        """Every declared input, whether or not it is used."""
        if not self.loaded:
            return []
        pairs = zip(self.loaded.spec.input.items(), self.loaded.input_paths, strict=True)
        return [DeclaredInput(str(name), declaration, path) for (name, declaration), path in pairs]


class DependencyGraph:
    """Add targets with `add_project` or `add_spec`, then optionally call `add_upstream`, then `sort_topologically`.

    Building and sorting take time linear in the number of datasets and links.
    """

    def __init__(self, loader: SpecLoader, *, use_records: bool = False) -> None:
        """With `use_records`, a build record tells which inputs an unchanged specification uses, without planning."""
        self.loader, self.files = loader, FileState()
        self.project: LoadedProject | None = None
        self._use_records = use_records
        self._nodes: dict[str, DatasetNode] = {}
        self._nodes_by_output: dict[str, DatasetNode] = {}
        self._listed_keys: set[str] = set()
        self._used_inputs: dict[DatasetNode, list[DeclaredInput]] = {}
        self._projects: dict[Path, LoadedProject] = {}

    def add_project(self, project: LoadedProject, sections: Collection[str] | None = None) -> None:
        """Add the datasets of `sections` (default: all) as targets. Raises if the specifications conflict."""
        for section in sections or []:
            if section not in project.file.sections:
                message = f"the project has no section {section}; it has {', '.join(project.file.sections) or 'none'}"
                hint = suggest_similar_name(section, project.file.sections)
                raise Error(Diagnostic(Condition.UNKNOWN_SECTION, message, project.file.location, hint))
        self._set_project(project)
        nodes = {
            self._load_listed_spec(path.resolved_path, project, path): name
            for name, section in project.file.sections.items()
            for path in section.specs
        }
        specs = [node.loaded for node in nodes if node.loaded]
        errors = [*find_duplicates([loaded.spec.domain for loaded in specs], Condition.DUPLICATE_SPECIFICATION_NAME)]
        errors += _find_path_collisions(specs)
        targets = [node for node, section in nodes.items() if sections is None or section in sections]
        for node in targets:
            self._add_node(node)
        for node in targets:
            errors += self._link_targets(node)
        if errors:
            raise Error(*errors)

    def add_spec(self, path: Path, project_path: Path | None, given: Collection[str] = ()) -> DatasetNode:
        """Add one target. `given` names the inputs that the caller replaces with in-memory tables."""
        node = self._load_spec(path, project_path, is_target=True)
        if node.project:
            self._set_project(node.project)
        self._add_node(node)
        if given:
            self._used_inputs[node] = [each for each in self.get_used_inputs(node) if each.name not in given]
        return node

    def add_upstream(self, *, include_unrecorded: bool = False) -> None:
        """Add the producers of the targets' other linked inputs, transitively.

        A file that yamaa never saved has no known sources, so by default a target just reads it.
        """
        pending = list(self._nodes.values())
        for node in pending:
            if not node.loaded or (not node.is_target and self._is_foreign_file(node.loaded.output_path)):
                continue
            links = [each for each in node.inputs if each.declaration.schema and each.name not in node.producers]
            if node.is_target and not include_unrecorded:
                links = [link for link in links if has_build_record(link.path)]
            used_names = {each.name for each in self.get_used_inputs(node)} if links else set()
            for link in (link for link in links if link.name in used_names):
                producer = self._nodes_by_output.get(get_path_key(link.path))
                if not producer and (producer := self._load_producer(link, node.loaded)):
                    pending.append(self._add_node(producer))
                if producer and producer is not node:
                    node.producers[link.name] = producer

    def sort_topologically(
        self, roots: Collection[DatasetNode] | None = None, exclude: Collection[DatasetNode] = ()
    ) -> list[DatasetNode]:
        """Return `roots` (default: all nodes) and their ancestors, each after its producers. Raises at a cycle.

        The order is otherwise the listing order. The search stops at the nodes in `exclude`.
        """
        ordered: dict[DatasetNode, None] = {}
        for root in self._nodes.values() if roots is None else roots:
            stack = {} if root in ordered or root in exclude else {root: iter(root.producers.values())}
            while stack:
                producers = next(reversed(stack.values()))
                unvisited = (each for each in producers if each not in ordered and each not in exclude)
                if not (producer := next(unvisited, None)):
                    ordered[stack.popitem()[0]] = None
                elif producer in stack:
                    raise _make_cycle_error([*stack][[*stack].index(producer) :])
                else:
                    stack[producer] = iter(producer.producers.values())
        return list(ordered)

    def get_used_inputs(self, node: DatasetNode) -> list[DeclaredInput]:
        """Return the inputs that the dataset reads, or all declared inputs if its specification has errors."""
        if node not in self._used_inputs:
            self._used_inputs[node] = self._find_used_inputs(node, node.loaded) if node.loaded else []
        return self._used_inputs[node]

    def _find_used_inputs(self, node: DatasetNode, loaded: LoadedSpec) -> list[DeclaredInput]:
        record = self.files.get_record(loaded.output_path) if self._use_records or not node.is_target else None
        if (
            record
            and not record.given
            and record.engine_hash == get_engine_hash()
            and record.resolved.get(loaded.path) == self.files.get_document_hash(loaded)
            and record.inputs.keys() <= set(loaded.input_paths)
        ):
            return [each for each in node.inputs if each.path in record.inputs]
        scans, errors = find_used_scans(loaded, node.project, self.loader)
        return [each for each in node.inputs if errors or each.name in scans]

    def _set_project(self, project: LoadedProject) -> None:
        self.project = self._projects[project.path] = project
        self._listed_keys = {get_path_key(path.resolved_path) for path in project.spec_paths}

    def _add_node(self, node: DatasetNode) -> DatasetNode:
        self._nodes[get_path_key(node.path)] = node
        if node.loaded:
            self._nodes_by_output[get_path_key(node.loaded.output_path)] = node
        return node

    def _is_foreign_file(self, path: Path) -> bool:
        """Return whether the file exists with content that no recorded build wrote."""
        return bool(self.files.get_hash(path)) and not self.files.get_record(path)

    def _load_listed_spec(self, path: Path, project: LoadedProject, listing: LocatedStr) -> DatasetNode:
        try:
            return DatasetNode(path, self.loader.load_spec(path, listing.location), project)
        except Error as error:  # Running the dataset reports any other error.
            if any(
                each.condition in (Condition.PRODUCER_WORKFLOW_CYCLE, Condition.RESOURCE_PATH_MISSING)
                for each in error.errors
            ):
                raise
            return DatasetNode(path, None, project)

    def _load_spec(self, path: Path, project_path: Path | None, *, is_target: bool) -> DatasetNode:
        """Without `project_path`, the project is a project.yaml that lists `path`, in its directory or a parent."""
        node = DatasetNode(path, None, is_target=is_target)
        with suppress(Error):
            node.loaded = self.loader.load_spec(path)
        try:
            if project_path and project_path not in self._projects:
                self._projects[project_path] = load_project(project_path, self.loader.documents)
            node.project = self._projects[project_path] if project_path else find_project(path, self.loader.documents)
        except Error as error:
            node.project_errors = error.errors
        return node

    def _load_producer(self, link: DeclaredInput, consumer: LoadedSpec) -> DatasetNode | None:
        """Load the specification that writes a linked file, unless none does.

        That is the one that `schema` names. If `schema` only types the file, it is the one in the build record.
        """
        assert link.declaration.schema
        record = self.files.get_record(link.path)
        schema_path = link.declaration.resolve_path(link.declaration.schema, consumer.path)
        for path in [schema_path, *([record.specification] if record else [])]:
            with suppress(Error):
                if get_path_key(self.loader.load_spec(path).output_path) == get_path_key(link.path):
                    project_path = record.project if record and record.project and record.project.is_file() else None
                    if self.project and get_path_key(path) in self._listed_keys:
                        project_path = self.project.path
                    return self._load_spec(path, project_path, is_target=False)
        return None

    def _link_targets(self, node: DatasetNode) -> Iterator[Diagnostic]:
        """Link `node` to the targets that it reads, and yield an error for each such input without `schema`."""
        for name, declaration, path in node.inputs:
            schema_path = declaration.schema and declaration.resolve_path(declaration.schema, node.path)
            linked = self._nodes.get(get_path_key(schema_path)) if schema_path else None
            producer = self._nodes_by_output.get(get_path_key(path))
            if linked and not linked.loaded:  # Its output path is unknown.
                producer = producer or linked
            if not producer or producer is node or all(each.name != name for each in self.get_used_inputs(node)):
                continue
            if producer is linked:
                node.producers[name] = producer
            else:
                message = f"the input {name} reads the output of {producer.name}, but is not linked to it"
                hint = f"Link it with schema: {producer.path.name}, so that it is built first."
                yield declaration.make_diagnostic(Condition.UNLINKED_PRODUCER, message, "path", hint)


def _find_path_collisions(specs: list[LoadedSpec]) -> Iterator[Diagnostic]:
    reserved_keys = {get_path_key(path) for loaded in specs for path in loaded.layer_paths}
    input_keys = {get_path_key(path) for loaded in specs for path in loaded.input_paths}
    for loaded in specs:
        for path in filter(None, (loaded.output_path, loaded.report_path)):
            key = get_path_key(path)
            if key in reserved_keys or (path == loaded.report_path and key in input_keys):
                message = f"{format_path(path)} cannot be written, because the project already uses that file"
                yield loaded.spec.output.make_diagnostic(Condition.ARTIFACT_PATH_COLLISION, message, "path")
            reserved_keys.add(key)


def _make_cycle_error(cycle: list[DatasetNode]) -> Error:
    message = f"these datasets read each other: {' -> '.join(node.name for node in [*cycle, cycle[0]])}"
    specs = [node.loaded.spec for node in cycle if node.loaded]
    return Error(*(spec.make_diagnostic(Condition.PRODUCER_WORKFLOW_CYCLE, message, "input") for spec in specs))
