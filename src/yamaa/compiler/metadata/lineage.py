"""Traces a column to the input field or the constants that it copies, through working variables and datasets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from yamaa.compiler.metadata.origins import get_derivations_by_template
from yamaa.compiler.model.ops.records import Odm
from yamaa.compiler.model.spec import Column
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.types import Type

_RECODINGS = {"mapping", "decode", "str_case", "date_text", "dtc", "duration_text", "to_date", "to_time"}
_STANDARD_DATASET_NAME = re.compile(r"(SUPP)?(AP)?[A-Z]{2}|SUPP[A-Z]{3,4}|AD[A-Z0-9]{2,6}|RELREC")


class FieldSource(NamedTuple):
    """A field of an input that is not a working dataset."""

    scan: nodes.Scan
    name: str
    is_unchanged: bool
    """False if the value is recoded, or converted to another kind of type."""
    variable: str | None = None
    """`DATASET.VARIABLE`, if the input is a submitted dataset."""


type Source = FieldSource | Constant | None
"""None is a computation."""


class Lineage(NamedTuple):
    sources: list[Source]
    """The sources on the rows of all templates, without the constant null."""
    copied_columns: list[Column]
    """The working variables and columns of working datasets that the value passes through unchanged."""

    @property
    def copied_field(self) -> FieldSource | None:
        """The one field of which each value is an unchanged copy."""
        fields = [source for source in self.sources if isinstance(source, FieldSource) and source.is_unchanged]
        identities = {field.variable or (field.scan.path, field.name) for field in fields}
        return fields[0] if len(identities) == 1 and len(fields) == len(self.sources) else None


def is_adam(plan: nodes.LogicalPlan) -> bool:
    model = plan.loaded.spec.model
    return model == "ADaM" if model else plan.name.upper().startswith("AD") and len(plan.name) > 2


def find_submitted_name(scan: nodes.Scan, plan: nodes.LogicalPlan) -> str | None:
    """Return the submitted dataset that `scan` reads for `plan`, or for one of its working datasets.

    That is its producer's. In ADaM, it can also be a standard name of the file or of the input; in SDTM, raw files
    have such names too.
    """
    if scan.declared.rule_table or scan.declared.origin:
        return None
    if scan.producer:
        return None if scan.producer.spec.working else scan.producer.spec.domain
    names = (scan.path.name.partition(".")[0].upper(), scan.name)
    return next(filter(_STANDARD_DATASET_NAME.fullmatch, names), None) if is_adam(plan) else None


class _Read(NamedTuple):
    plan: nodes.LogicalPlan
    value: Expr
    column: str
    """The column that stores `value`."""
    is_unchanged: bool


def trace_column(plan: nodes.LogicalPlan, name: str) -> Lineage:
    lineage = Lineage([], [])
    pending = _list_reads(plan, name, is_unchanged=True)
    visited: set[_Read] = set()
    for read in pending:
        if read not in visited:
            visited.add(read)
            pending += _follow_read(read, lineage, plan)
    return lineage


def _list_reads(plan: nodes.LogicalPlan, name: str, *, is_unchanged: bool) -> list[_Read]:
    values = get_derivations_by_template(plan, name).values()
    return [_Read(plan, value, name, is_unchanged) for value in values]


def _follow_read(read: _Read, lineage: Lineage, root: nodes.LogicalPlan) -> Iterator[_Read]:
    """Yield the reads that supply the value of `read`, or add its source to `lineage`."""
    plan, value = read.plan, read.value
    match value:
        case (
            nodes.FieldRef(relation=nodes.FinishedRows())
            | nodes.LookupField(field=nodes.FieldRef(relation=nodes.FinishedRows()))
        ):
            # A derived row that copies its source row's value adds no source to those of the earlier templates.
            field = value.field if isinstance(value, nodes.LookupField) else value
            lineage.sources.extend([None] * (field.name != read.column or not read.is_unchanged))
        case nodes.Cast() | nodes.UnionExtract():
            yield read._replace(value=value.value)
        case Constant():
            lineage.sources.extend([value] * (value.value is not None))
        case nodes.LookupField() if _is_plain_lookup(value):
            yield read._replace(value=value.field)
        case nodes.GroupValue(keep=None, records=nodes.GroupRows(filter=None)):
            yield read._replace(value=value.field)
        case nodes.ColumnRef(name=name) if plan is not root or (plan.infers_origins and name not in plan.output):
            yield from _enter_column(read, plan, name, lineage)
        case nodes.FieldRef(relation=nodes.Project(steps=steps) | nodes.InnerJoin(steps=steps)) if value.name in steps:
            yield read._replace(value=steps[value.name].value)
        case nodes.FieldRef(relation=nodes.Scan() as scan) if scan.name in plan.working_plans:
            yield from _enter_column(read, plan.working_plans[scan.name], value.name, lineage)
        case nodes.FieldRef(relation=nodes.Scan() as scan):
            is_unchanged = read.is_unchanged and _is_same_representation(scan, value, plan.columns[read.column].type)
            variable = (dataset := find_submitted_name(scan, root)) and f"{dataset}.{value.name}"
            lineage.sources.append(FieldSource(scan, value.name, is_unchanged, variable))
        case nodes.LoweredOperation(written=Odm(item=item)) if item.partition(".")[0] in plan.inputs:
            input_name, _, item_name = item.partition(".")
            lineage.sources.append(FieldSource(plan.inputs[input_name], item_name, is_unchanged=False))
        case _ if value.keyword in _RECODINGS:
            operands = [each for each in value.get_children() if isinstance(each, Expr)]
            variables = [each for each in operands if not isinstance(each, Constant)] or operands
            yield from (read._replace(value=each, is_unchanged=False) for each in variables)
        case _:
            lineage.sources.append(None)


def _enter_column(read: _Read, plan: nodes.LogicalPlan, name: str, lineage: Lineage) -> list[_Read]:
    if name not in plan.columns:
        lineage.sources.append(None)
        return []
    is_unchanged = read.is_unchanged and _is_same_kind(plan.columns[name].type, read.plan.columns[read.column].type)
    lineage.copied_columns.extend([plan.columns[name].declared] * is_unchanged)
    return _list_reads(plan, name, is_unchanged=is_unchanged)


def _is_plain_lookup(value: nodes.LookupField) -> bool:
    """Return whether the record is found by a key alone: that of its input, or any key of a rule table."""
    lookup, relation = value.lookup, value.field.relation
    if lookup.keep or lookup.nearest or lookup.pivot or lookup.match.filter or lookup.match.between or value.absent:
        return False
    return not lookup.declared or (isinstance(relation, nodes.Scan) and relation.declared.rule_table)


def _is_same_kind(first: Type, second: Type) -> bool:
    return first == second or (first | second) in Type.NUMBER


def _is_same_representation(scan: nodes.Scan, field: nodes.FieldRef, dtype: Type) -> bool:
    """SDTM submits a date as text and ADaM as a number. A CSV file stores its numbers as text."""
    if dtype in Type.CHRONOLOGICAL and (
        field.name.endswith("DTC") or (scan.producer and scan.producer.spec.model in ("SDTM", "SEND"))
    ):
        return False
    is_untyped = not scan.producer and (Type.UNKNOWN in field.dtype or ".csv" in scan.path.name.lower())
    return is_untyped or _is_same_kind(field.dtype, dtype)
