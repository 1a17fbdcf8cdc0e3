"""Loads specifications, each once, with the producers of their linked inputs."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

from msgspec import Struct

from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.depth import validate_expression_depth
from yamaa.compiler.loader.expand import expand_node
from yamaa.compiler.loader.layers import LayeredFileType, LayerReader, merge_layers, read_parent_chain
from yamaa.compiler.loader.path_validation import validate_path_characters, validate_target_path
from yamaa.compiler.loader.rules.expansion import RuleExpander
from yamaa.compiler.model.checks import MaxLength
from yamaa.compiler.model.field_info import IDENTITY_FIELDS
from yamaa.compiler.model.ops.records import Odm
from yamaa.compiler.model.spec import Column, Copied, Input, Layer, Specification
from yamaa.compiler.syntax.calls import NamedCall
from yamaa.compiler.syntax.document import DocumentStore, LocatedStr, YamlNode
from yamaa.compiler.syntax.sources import SourceStore
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path, suggest_similar_name
from yamaa.system.paths import resolve_path
from yamaa.types import Type

SPEC_FILE_TYPE = LayeredFileType(
    "spec",
    Layer,
    named_lists=IDENTITY_FIELDS,
    named_mappings=("input", "windows"),
    merged_records=("output", "submission"),
)


class LoadedSpec(Struct, frozen=True, eq=False, dict=True):
    """A specification with the files that it was loaded from."""

    path: Path
    spec: Specification
    document: YamlNode
    """The merged layers, in long form."""
    layer_paths: list[Path]
    calls: list[NamedCall]
    """The calls of operations and rules, all of which are expanded in `spec`."""

    @cached_property
    def input_paths(self) -> list[Path]:
        """The file of each declared input, whether or not it is used."""
        return [declared.resolve_path(declared.path, self.path) for declared in self.spec.input.values()]

    @cached_property
    def odm_inputs(self) -> set[str]:
        """The names of the inputs that an `odm` operation reads."""
        return {node.item.partition(".")[0] for node in self.spec.walk() if isinstance(node, Odm)}

    @cached_property
    def output_path(self) -> Path:
        return self.spec.output.resolve_path(self.spec.output.path, self.path)

    @cached_property
    def report_path(self) -> Path | None:
        output = self.spec.output
        return output.resolve_path(output.report, self.path) if output.report else None

    @cached_property
    def output_columns(self) -> dict[str, Column]:
        """The declared columns that `output.columns` lists, in that order."""
        declared = {column.name: column for column in self.spec.columns}
        return {name: declared[name] for name in self.spec.output.columns if name in declared}


class UnknownKeyError(Error):
    """A specification has unknown keys or invalid values, and loads once they are corrected or omitted.

    `recovered_spec` is that approximation. Bind it to report more errors, but never run it.
    """

    recovered_spec: LoadedSpec


class SpecLoader:
    def __init__(self, sources: SourceStore | None = None) -> None:
        self.documents = DocumentStore(sources)
        self._loaded_specs: dict[Path, LoadedSpec] = {}
        self._loading_stack: list[Path] = []
        self._producers: dict[LoadedSpec, list[LoadedSpec]] = {}
        self.results: dict[Hashable, Any] = {}
        """The results of the functions that `cache_by_loader` wraps."""

    def load_spec(self, path: Path, location: SourceLocation | None = None, parent: Path | None = None) -> LoadedSpec:
        """Load `path`, which was named at `location`. `parent` overrides the file's own."""
        if (real_path := resolve_path(path)) in self._loaded_specs:
            return self._loaded_specs[real_path]
        if real_path in self._loading_stack:
            message = f"{format_path(path)} depends on its own output"
            raise Error(Diagnostic(Condition.PRODUCER_WORKFLOW_CYCLE, message, location))
        reader = LayerReader(SPEC_FILE_TYPE, self.documents)
        self._loading_stack.append(real_path)
        try:
            loaded = self._decode_layers(path, reader.read_layers(path, location, parent))
        except Error as error:
            raise Error(*reader.key_errors, *error.errors) from None
        finally:
            self._loading_stack.pop()
        if reader.key_errors:
            key_error = UnknownKeyError(*reader.key_errors)
            key_error.recovered_spec = loaded
            raise key_error
        return self._loaded_specs.setdefault(real_path, loaded)

    def load_producer(self, declared: Input, entry_path: Path) -> LoadedSpec | None:
        """The specification that builds the input `declared` of `entry_path`, or None if it is not linked."""
        if not declared.schema:
            return None
        path, location = declared.resolve_path(declared.schema, entry_path), declared.schema.location
        if resolve_path(path) == resolve_path(entry_path):
            message, hint = f"{location.path} names this specification itself", "Declare the fields under `types`."
            raise Error(Diagnostic(Condition.INVALID_PRODUCER_CONTRACT, message, location, hint))
        return self.load_spec(path, location)

    def list_transitive_layers(self, loaded: LoadedSpec) -> list[Path]:
        """The layers of `loaded` and of all its producers, which supply its types, labels and copied columns."""
        specs, visited = [loaded], {loaded}
        for consumer in specs:
            specs += (producers := [each for each in self._list_producers(consumer) if each not in visited])
            visited.update(producers)
        return [path for spec in specs for path in spec.layer_paths]

    def _list_producers(self, consumer: LoadedSpec) -> list[LoadedSpec]:
        if consumer not in self._producers:
            producers = []
            for declared in consumer.spec.input.values():
                with suppress(Error):  # the link of an unused input may be broken
                    producers.append(self.load_producer(declared, consumer.path))
            self._producers[consumer] = [*dict.fromkeys(filter(None, producers))]
        return self._producers[consumer]

    def _decode_layers(self, path: Path, layers: list[YamlNode]) -> LoadedSpec:
        expander = RuleExpander(layers)
        document = merge_layers(self.expand_copies([*map(expander.expand_layer, layers)], path), SPEC_FILE_TYPE)
        spec: Specification = decode_node(document, Specification)
        expander.expand_formulas(spec)
        validate_expression_depth(spec)
        for declared in spec.input.values():
            validate_path_characters(declared.path, declared.path.location)
        for target in filter(None, [spec.output.path, spec.output.report]):
            validate_target_path(target)
        layer_paths = [layer.location.file for layer in layers]
        return LoadedSpec(path, spec, expander.add_used_rules(document), layer_paths, expander.calls)

    def expand_copies(self, layers: list[YamlNode], entry_path: Path) -> list[YamlNode]:
        """Replace each `copy` entry by the columns that it declares, so that later layers can override them."""
        entries_by_layer = [layer.fields["columns"].elements if "columns" in layer.fields else [] for layer in layers]
        if not any("copy" in entry.fields for entries in entries_by_layer for entry in entries):
            return layers
        headers = [{k: v for k, v in layer.fields.items() if k in ("input", "model", "output")} for layer in layers]
        consumer = merge_layers([layers[-1].with_value(header) for header in headers], SPEC_FILE_TYPE)
        expanded_layers = []
        for layer, entries in zip(layers, entries_by_layer, strict=True):
            columns = [column for entry in entries for column in self._expand_column_entry(entry, consumer, entry_path)]
            changes = {"columns": layer.with_value(columns)} if entries else {}
            expanded_layers.append(layer.with_value(layer.fields | changes))
        return expanded_layers

    def _expand_column_entry(self, entry: YamlNode, consumer: YamlNode, entry_path: Path) -> list[YamlNode]:
        if "copy" not in entry.fields:
            return [entry]
        copied: Copied = decode_node(entry.fields["copy"], Copied)
        producer = self._load_copy_source(copied, consumer, entry_path)
        described_names = consumer.to_plain().get("output", {}).get("columns", []) if "model" in consumer.fields else []
        designation = entry.fields["copy"].fields.get("submission")
        columns = []
        for name in copied.columns:
            column = producer.output_columns[name]
            fields: dict[str, Any] = {"name": name, "type": column.type, "label": column.label}
            fields["derivation"] = f"{copied.dataset}.{name}"
            if name in described_names:
                inherited = _inherit_submission_metadata(column, producer.spec)
                fields["submission"] = inherited | (designation.fields if designation else {})
            fields = {key: value for key, value in fields.items() if value is not None}
            columns.append(expand_node(YamlNode.from_plain(fields, name.location), Column, f"columns.{name}"))
        return columns

    def _load_copy_source(self, copied: Copied, consumer: YamlNode, entry_path: Path) -> LoadedSpec:
        """The producer of `copied.dataset`, which must output every one of `copied.columns`."""
        dataset, inputs = copied.dataset, consumer.fields["input"].fields if "input" in consumer.fields else {}
        if dataset not in inputs:
            raise Error(_make_unknown_name_error(f"no input is called {dataset}", dataset, inputs))
        if not (producer := self.load_producer(decode_node(inputs[dataset], Input), entry_path)):
            message = f"copy requires a linked input, but {dataset} has no schema"
            hint = f"Set the schema of the input {dataset} to the specification that builds it."
            raise Error(Diagnostic(Condition.PROHIBITED_CONSTRUCT, message, dataset.location, hint))
        errors = [
            _make_unknown_name_error(f"{dataset} has no variable {name}", name, producer.output_columns)
            for name in copied.columns
            if name not in producer.output_columns
        ]
        if errors:
            raise Error(*errors)
        return producer


def cache_by_loader[P: Hashable, R](
    function: Callable[[LoadedSpec, P, SpecLoader], R],
) -> Callable[[LoadedSpec, P, SpecLoader], R]:
    """Memoize a function of a specification, its project and its loader, for the lifetime of that loader."""

    @wraps(function)
    def get_result(loaded: LoadedSpec, study: P, loader: SpecLoader) -> R:
        if (key := (get_result, loaded, study)) not in loader.results:
            loader.results[key] = function(loaded, study, loader)
        result: R = loader.results[key]
        return result

    return get_result


def read_dataset_name(path: Path) -> str:
    """The name of a specification that cannot be loaded: its `domain` if that is readable, or else its file name."""
    domains = (layer.fields["domain"].text for layer in read_parent_chain(path) if "domain" in layer.fields)
    return next(filter(None, domains), path.stem.upper())


def _make_unknown_name_error(message: str, name: LocatedStr, candidates: dict[str, Any]) -> Diagnostic:
    return Diagnostic(Condition.UNKNOWN_FIELD, message, name.location, suggest_similar_name(name, candidates))


def _inherit_submission_metadata(column: Column, producer: Specification) -> dict[str, Any]:
    """The submission metadata that a copy of `column` inherits from `producer`. A working dataset is no origin."""
    has_own_format = Type.from_name(column.type or "str") in Type.STR | Type.NUMBER
    names = ("data_type", "length", "significant_digits", "display_format") if has_own_format else ()
    fields = {name: getattr(column.submission, name, None) for name in (*names, "codelist")}
    max_lengths = [check.max for check in column.verifications if isinstance(check, MaxLength)]
    if max_lengths and fields.get("length") is None and fields.get("data_type") in (None, "text"):
        fields["length"] = max_lengths[0]
    if not producer.working:
        fields["origins"] = [{"type": "Predecessor", "description": f"{producer.domain}.{column.name}"}]
    return {name: value for name, value in fields.items() if value is not None}
