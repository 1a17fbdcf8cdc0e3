"""Finds each use of something that this engine accepts and yamaa 1.0.0 does not."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args

import yaml

from yamaa.compiler.model import checks, project
from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.model.ops.choice import Case, FirstAvailable, Greatest, Least
from yamaa.compiler.model.ops.records import Aggregate, Source
from yamaa.compiler.model.ops.temporal import DateText
from yamaa.compiler.model.project import Term
from yamaa.compiler.model.rules import RULE_FIELDS
from yamaa.compiler.model.spec import File, Input, Intermediate, Output, RowTemplate, Specification
from yamaa.compiler.model.submission import DatasetMetadata, Origin, ValueMetadata
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.date_forms import DateForm
from yamaa.compiler.syntax.document import DocumentStore, YamlNode
from yamaa.compiler.syntax.node import Identifier, Node
from yamaa.compiler.syntax.sources import decode_source
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation

ADDED_SHORTHANDS = (
    FirstAvailable, Greatest, Least, Origin, Term, checks.AllOrNone, checks.AllowedValues, checks.Assert,
    checks.Matches, checks.MaxLength,
)  # fmt: skip
"""The classes that yamaa 1.0.0 accepts only in long form."""


class Subject(NamedTuple):
    """A specification with its project, or a project alone."""

    declarations: list[Node]
    """Every model node, as declared."""
    files: dict[Path, str]
    """The text of each YAML file."""
    documents: DocumentStore
    layers: Sequence[YamlNode]
    plan: nodes.LogicalPlan | None


Finder = Callable[[Subject], Iterable[SourceLocation]]


def find_field(model: type[Node] | tuple[type[Node], ...], name: str, pattern: str = "") -> Finder:
    """Find where a `model` sets the YAML field `name`, to a value in which `pattern` occurs if that is given."""
    return lambda subject: (
        node.get_field_location(name)
        for node in subject.declarations
        if isinstance(node, model)
        and name in (node.field_locations or {})
        and (not pattern or re.search(pattern, str(getattr(node, name)), re.IGNORECASE))
    )


def find_node[N: Node](model: type[N], accepts: Callable[[N], object] = bool) -> Finder:
    """Find each operation, check or formula node of the class `model` that `accepts` selects."""
    return lambda subject: (node.location for node in subject.declarations if isinstance(node, model) and accepts(node))


def _find_nested_operands(subject: Subject) -> Iterator[SourceLocation]:
    for node in subject.declarations:
        if isinstance(node, Operation) and not isinstance(node, Case | Aggregate):
            for operand in node.get_children():
                if isinstance(operand, Operation | operators.NumericExpr) and not isinstance(operand, Source):
                    yield operand.location


def _find_forward_references(subject: Subject) -> Iterator[SourceLocation]:
    if plan := subject.plan:
        indices = {str(column.name): index for index, column in enumerate(plan.loaded.spec.columns)}
        for name, column in plan.columns.items():
            if column.step and not nodes.has_window(column.step):
                references = nodes.find_column_references(column.step)
                if any(indices.get(other, 0) > indices[name] for other in references if other not in plan.keys):
                    yield column.declared.name.location


def _find_lookups_in_history(subject: Subject) -> Iterator[SourceLocation]:
    for operator in subject.plan.pipeline if subject.plan else []:
        if isinstance(operator, nodes.History):
            yield from (node.location for node in operator.walk() if isinstance(node, nodes.LookupField))


def _find_correlated_aggregates(subject: Subject) -> Iterator[SourceLocation]:
    domain = subject.plan and subject.plan.name
    for predicate in (node.filter for node in subject.declarations if isinstance(node, Aggregate) and node.filter):
        yield from (
            each.location for each in predicate.walk() if isinstance(each, Identifier) and each.qualifier == domain
        )


def _find_chained_relations(subject: Subject) -> Iterator[SourceLocation]:
    relations = [node for node in subject.declarations if isinstance(node, Intermediate) and node.has_own_records]
    names = {relation.id for relation in relations}
    return (side.location for each in relations for side in (each.dataset, each.inner_join) if side and side in names)


def _find_undeclared_non_ascii(subject: Subject) -> Iterator[SourceLocation]:
    for path, text in subject.files.items():
        if not text.isascii() and "encoding" not in subject.documents.read(path).fields:
            number, line = next((number, line) for number, line in enumerate(text.split("\n"), 1) if not line.isascii())
            yield SourceLocation(path, number, line_text=line)


def _find_yaml_extensions(subject: Subject) -> Iterator[SourceLocation]:
    for path, text in subject.files.items():
        with suppress(yaml.YAMLError):  # The Markdown fences have their own entry.
            for event in yaml.parse(text, yaml.CSafeLoader):
                is_merge_key = isinstance(event, yaml.ScalarEvent) and event.value == "<<" and not event.style
                is_extension = is_merge_key or isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None)
                if is_extension and (mark := event.start_mark):
                    yield SourceLocation(path, mark.line + 1, mark.column + 1)


def _find_fences(subject: Subject) -> Iterator[SourceLocation]:
    return (SourceLocation(path, 1) for path, text in subject.files.items() if text.lstrip().startswith("```"))


def _find_scalars_for_lists(subject: Subject) -> Iterator[SourceLocation]:
    pending = [*subject.layers]
    for node in pending:
        pending += [*node.fields.values(), *node.elements]
        is_scalar = node.elements and node.location[:3] == node.elements[0].location[:3]
        if is_scalar and not re.search(r"\.odm\.(event|form|item_group)$", node.location.path):
            yield node.location


def _find_calls(subject: Subject) -> Iterator[SourceLocation]:
    return (call.location for call in (subject.plan.loaded.calls if subject.plan else []))


def _find_rule_fields(subject: Subject) -> Iterator[SourceLocation]:
    return (node.location for layer in subject.layers for key, node in layer.fields.items() if key in RULE_FIELDS)


def _uses_added_shorthand(node: Node) -> bool:
    locations = node.field_locations or {}
    is_shorthand = [*locations] == [node.shorthand] and locations[node.shorthand][:3] == node.location[:3]
    return is_shorthand and isinstance(node, ADDED_SHORTHANDS)


def _uses_exclamation_mark(node: operators.Comparison) -> bool:
    return node.operator == "<>" and "!=" in node.location.line_text


_STANDARDS = (project.Guide, project.Terminology)
_COMMENT_OWNERS = (*_STANDARDS, project.Codelist, project.MetadataVersion)

# fmt: off
ADDITIONS: dict[str, Finder] = {
    "an operation or a formula as an operand": _find_nested_operands,
    "COALESCE, GREATEST or LEAST in a formula": find_node(operators.SelectionCall),
    "ROUND or SIGNIF in a formula": find_node(operators.Call, lambda call: call.function in ("ROUND", "SIGNIF")),
    "a call of an operation or a rule": _find_calls,
    "the field rules or library": _find_rule_fields,
    "a date plus or minus an interval": find_node(operators.IntervalArithmetic),
    "the operator !=": find_node(operators.Comparison, _uses_exclamation_mark),
    "the date form dd_mon_yyyy": find_node(DateText, lambda node: "dd_mon_yyyy" in node.forms),
    "a picture in `forms`": find_node(DateText, lambda node: set(node.forms) - set(get_args(DateForm))),
    "a read of a column that is declared later": _find_forward_references,
    "a template with `dataset: SELF`": find_field(RowTemplate, "dataset", "^(?-i:SELF)$"),
    "`expand`": find_field(Intermediate, "expand"),
    "a read of the current row in the filter of an aggregate": _find_correlated_aggregates,
    "a lookup in calculated history": _find_lookups_in_history,
    "`repeat` or `inner_join` over the records of another": _find_chained_relations,
    "an .xlsx, .csv.gz or .dsjc input": find_field(Input, "path", r"\.(xlsx|gz|dsjc)$"),
    "the field allow": find_field(File, "allow"),
    "the field match_missing": find_field(Node, "match_missing"),
    "the field missing_bound": find_field(Node, "missing_bound"),
    "the field ties": find_field(Node, "ties"),
    "the str_case field letters": find_field(Operation, "letters"),
    "the input field sheet": find_field(Input, "sheet"),
    "an output that is neither CSV nor Parquet": find_field(Output, "path", r"(?<!\.csv)(?<!\.parquet)$"),
    "a report that is neither CSV nor Parquet": find_field(Output, "report", r"(?<!\.csv)(?<!\.parquet)$"),
    "an input path with a backslash or an empty segment": find_field(Input, "path", r"\\|//"),
    "an output path with a backslash or an empty segment": find_field(Output, "path", r"\\|//"),
    "`mode: verbatim`": find_field(DatasetMetadata, "mode", "verbatim"),
    "the dataset field key_variables": find_field(DatasetMetadata, "key_variables"),
    "the dataset field domain_description": find_field(DatasetMetadata, "domain_description"),
    "the entry field sas_field_name": find_field(ValueMetadata, "sas_field_name"),
    "the section field terminologies": find_field(project.Section, "terminologies"),
    "the section field infer_metadata": find_field(project.Section, "infer_metadata"),
    "the input field origin": find_field(Input, "origin"),
    "the input field rule_table": find_field(Input, "rule_table"),
    "a working dataset": find_field(Specification, "working"),
    "the codelist field verbatim": find_field(project.Codelist, "verbatim"),
    "non_standard on an external codelist": find_field(project.Dictionary, "non_standard"),
    "an id of a standard": find_field(_STANDARDS, "id"),
    "a comment on a standard, codelist or metadata version": find_field(_COMMENT_OWNERS, "comment"),
    "the guide ADaM-OCCDSIG, ADaMIG-NCA or ADaMIG-popPK": find_field(project.Guide, "name", "OCCDS|NCA|popPK"),
    "a single value in place of a list": _find_scalars_for_lists,
    "this shorthand": find_node(Node, _uses_added_shorthand),
    "text beyond ASCII without `encoding: utf-8`": _find_undeclared_non_ascii,
    "a YAML alias, merge key or tag": _find_yaml_extensions,
    "a file between Markdown fences": _find_fences,
}
"""Each addition, described as the subject of "... is not in yamaa 1.0.0". A new language feature adds its line here."""
# fmt: on


def check_portability(
    roots: Iterable[Node],
    paths: Iterable[Path],
    documents: DocumentStore,
    layers: Sequence[YamlNode] = (),
    plan: nodes.LogicalPlan | None = None,
) -> Iterator[Diagnostic]:
    """Yield a finding for each use of `ADDITIONS` in the models `roots`, which were loaded from `paths`."""
    files = {path: decode_source(documents.sources.read_bytes(path), path) for path in paths}
    subject = Subject([node for root in roots for node in root.walk()], files, documents, layers, plan)
    for description, find_uses in ADDITIONS.items():
        for location in (each for each in find_uses(subject) if not each.rules):  # the call stands for a rule's body
            yield Diagnostic(Condition.NOT_PORTABLE, f"{description} is not in yamaa 1.0.0", location).as_warning()
