"""Loads the plans to describe, lists their source files, and computes the hash that a reviewer signs."""

import json
import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from yamaa.api.project import Project
from yamaa.api.resolution import resolve_specification
from yamaa.api.specification import Spec
from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.metadata.validation import validate_metadata
from yamaa.compiler.model.project import Codelist
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.planner import build_plan
from yamaa.compiler.syntax.document import read_document
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.reports.mapping_spec.rule_tables import list_rule_inputs, read_rule_table
from yamaa.runner.inputs import get_assumed_schema
from yamaa.runner.spec_runner import SpecRunner
from yamaa.runner.timing import PhaseTimer

_METADATA_PATH_PATTERN = re.compile(r"(columns(\.[^.]+|\[\d+\])\.(copy\.)?)?submission\b")


def create_runners(target: Spec | Project) -> list[SpecRunner]:
    """Return a runner for each dataset, in run order."""
    if isinstance(target, Project):
        return [runner for _, runner in target.create_runners(None, PhaseTimer())]
    return [target.create_runner()]


def load_plans(runners: Iterable[SpecRunner]) -> dict[LogicalPlan, list[Diagnostic]]:
    """Return each dataset's plan with its submission metadata errors.

    Raises `Error` for any other error, except a missing derivation.
    """
    prepared = map(SpecRunner.prepare, runners)
    errors_by_plan = {plan: _extract_metadata_errors(plan, diagnostics) for plan, diagnostics, _ in prepared}
    for working_plan in (each for plan in errors_by_plan for each in plan.list_working_plans()):
        _extract_metadata_errors(working_plan, working_plan.errors)
    for scan in list_rule_inputs(*errors_by_plan):
        read_rule_table(scan, is_required=True)
    return errors_by_plan


def plan_without_data(runner: SpecRunner) -> LogicalPlan:
    """Plan the specification as if none of its input files existed."""
    runner.add_working_plans(plan := _plan_with_assumed_schemas(runner), _plan_with_assumed_schemas)
    return plan


def _plan_with_assumed_schemas(runner: SpecRunner) -> LogicalPlan:
    context = BindContext(runner.loaded, runner.study, runner.loader, {})
    assumed_schemas = {
        str(name): get_assumed_schema(context.resolve_input(name))
        for name, each in context.spec.input.items()
        if not each.schema
    }
    plan, diagnostics = build_plan(runner.loaded, runner.study, runner.loader, assumed_schemas)
    _extract_metadata_errors(plan, diagnostics)
    return plan


def _extract_metadata_errors(plan: LogicalPlan, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    metadata_diagnostics = set(validate_metadata(plan))
    metadata_errors = [
        diagnostic
        for diagnostic in diagnostics
        if diagnostic in metadata_diagnostics
        or (diagnostic.location and _METADATA_PATH_PATTERN.match(diagnostic.location.path))
    ]
    if other_errors := [
        diagnostic
        for diagnostic in diagnostics
        if diagnostic.condition != Condition.MISSING_DERIVATION and diagnostic not in metadata_errors
    ]:
        raise Error(*other_errors)
    return metadata_errors


def list_definition_files(plan: LogicalPlan) -> list[Path]:
    """Return the specification's own files and the project files that it uses."""
    project = (
        [*plan.study.layer_paths, *(each.location.file for each in plan.study.codelist_sources)] if plan.study else []
    )
    return [
        *plan.loaded.layer_paths,
        *plan.resources,
        *(each.location.file for each in plan.functions.values()),
        *project,
    ]


def find_open_rules(plan: LogicalPlan) -> list[str]:
    return [name for name in plan.columns if len(plan.get_derivations(name)) < len(plan.templates)]


def find_used_codelists(plan: LogicalPlan) -> list[Codelist]:
    described = [column.declared.submission for column in plan.columns.values() if column.declared.submission]
    names: set[str | None] = {
        each.codelist for metadata in described for each in [metadata, *(metadata.value_level or [])]
    }
    names.update(plan.decoded_codelists)
    return [codelist for name, codelist in plan.study.codelists.items() if name in names] if plan.study else []


def hash_plans(plans: Sequence[LogicalPlan]) -> str:
    """Return the SHA-256 of the resolved specifications, with their dictionaries, codelists and rule tables.

    A working dataset is part of each specification that reads it.
    The hash does not depend on the directory, on comments, or on how a specification is split into layers.
    """
    if len(plans) != 1:
        return _hash_json({plan.name: hash_plans([plan]) for plan in plans})
    tables = [[table.columns, table.rows] for table in map(read_rule_table, list_rule_inputs(*plans))]
    working = {each.name: _list_hashed_content(each) for each in plans[0].list_working_plans()}
    return _hash_json(_list_hashed_content(plans[0]) + [tables, working] * bool(tables or working))


def _list_hashed_content(plan: LogicalPlan) -> list[Any]:
    terms = {
        each.id: [each.name, [[item.value.value, item.decode] for item in each.items or []]]
        + ([each.external.dictionary, each.external.version] if each.external else [])
        for each in find_used_codelists(plan)
    }
    document = resolve_specification(plan)["specification"]
    # Layering affects the declaration order and `relative_to`. Neither changes a result, so neither is hashed.
    for section, id_field in (("columns", "name"), ("intermediates", "id")):
        document[section] = {member[id_field]: member for member in document.get(section, [])}
    for file_reference in [document["output"], *document["input"].values()]:
        file_reference.pop("relative_to", None)
    return [_inline_dictionaries(document, plan), terms]


def _inline_dictionaries(value: Any, plan: LogicalPlan, key: str = "") -> Any:
    if isinstance(value, list):
        return [_inline_dictionaries(member, plan) for member in value]
    if not isinstance(value, dict):
        return value
    if key == "mapping" and isinstance(path := value.get("dict"), str):
        file = (plan.loaded.path.parent / path).resolve()
        if any(file == resource.resolve() for resource in plan.resources):
            value = value | {"dict": read_document(file).to_plain()}
    return {str(name): _inline_dictionaries(child, plan, name) for name, child in value.items()}


def _hash_json(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
