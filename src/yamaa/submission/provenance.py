"""Verifies that each saved dataset is what the project would build now."""

from yamaa.compiler.loader.spec_loader import LoadedSpec
from yamaa.diagnostics import Condition, Diagnostic, format_path
from yamaa.runner.freshness import Cause, StaleReason, find_stale_reasons
from yamaa.runner.graph import DatasetNode, DependencyGraph
from yamaa.runner.graph_runner import GraphRunner
from yamaa.runner.options import RunSettings

RUN_HINT = "Run `yamaa run`, then make the submission."

_REFUSED = {Cause.EDITED_OUTPUT, Cause.CHANGED_SOURCE, Cause.MEMORY_INPUT, Cause.OTHER_ENGINE}
_VERIFIED_BY_REBUILD = {Cause.UNTRACKED, Cause.OTHER_PROJECT}


class ProvenanceChecker:
    """Each dataset is examined once, and only if a package contains it or depends on it."""

    def __init__(self, graph: DependencyGraph) -> None:
        """Raises if the graph has a cycle."""
        graph.add_upstream(include_unrecorded=True)
        self.graph = graph
        self.warnings: list[Diagnostic] = []
        self._nodes = {node.loaded: node for node in graph.sort_topologically()}
        self._runner = GraphRunner(graph, RunSettings())
        self._errors: dict[DatasetNode, list[Diagnostic]] = {}
        self._hashes: dict[DatasetNode, str | None] = {}

    def check_dataset(self, loaded: LoadedSpec) -> list[Diagnostic]:
        """Return the errors that disqualify the saved file, which may be those of a dataset upstream."""
        node = self._nodes[loaded]
        for each in self.graph.sort_topologically([node], exclude=self._errors.keys()):
            self._errors[each] = self._check_node(each)
        return self._errors[node] if self._hashes[node] else []

    def is_unrecorded(self, loaded: LoadedSpec) -> bool:
        """Return whether the file exists without a build record. Call `check_dataset` first."""
        return any(reason.cause is Cause.NO_RECORD for reason in self._runner.reasons[self._nodes[loaded]])

    def has_changed(self, loaded: LoadedSpec) -> bool:
        """Return whether the file has been replaced since `check_dataset` examined it."""
        return self.graph.files.get_hash(loaded.output_path) != self._hashes[self._nodes[loaded]]

    def _check_node(self, node: DatasetNode) -> list[Diagnostic]:
        self._hashes[node] = self.graph.files.get_hash(node.loaded.output_path) if node.loaded else None
        reasons = self._runner.reasons[node] = find_stale_reasons(node, self.graph)
        if not node.loaded:  # Binding its consumer reports that.
            return []
        causes = {reason.cause: reason for reason in reversed(reasons)}
        if reason := next((reason for reason in reasons if reason.cause in _REFUSED), None):
            return [make_stale_error(node.loaded, reason.message)]
        if errors := next(filter(None, (self._errors[producer] for producer in node.producers.values())), None):
            return errors
        if Cause.CHANGED_REPORT in causes and node.is_target:
            return [make_stale_error(node.loaded, causes[Cause.CHANGED_REPORT].message)]
        if reason := causes.get(Cause.MISSING_INPUT):
            if self._runner.can_build(node):  # Only a linked file is missing, and rebuilding it settles the question.
                return [make_stale_error(node.loaded, reason.message)]
            self._add_warning(node.loaded, reason)
        elif reason := causes.get(Cause.NO_RECORD):
            self._add_warning(node.loaded, reason)
        elif causes.keys() & _VERIFIED_BY_REBUILD:
            run = self._runner.build_node(node, {})
            if run.errors or run.hash_output() != self._hashes[node]:
                return [make_stale_error(node.loaded, "rebuilding it does not give the same content"), *run.errors]
        return []

    def _add_warning(self, loaded: LoadedSpec, reason: StaleReason) -> None:
        message = f"{loaded.spec.domain} cannot be verified against its sources, because {reason.message}"
        self.warnings.append(
            loaded.spec.output.make_diagnostic(Condition.UNVERIFIED_DATASET, message, "path").as_warning()
        )


def make_stale_error(loaded: LoadedSpec, reason: str) -> Diagnostic:
    message = f"{format_path(loaded.output_path)} is out of date: {reason}"
    return loaded.spec.output.make_diagnostic(Condition.STALE_ARTIFACT, message, "path", RUN_HINT)
