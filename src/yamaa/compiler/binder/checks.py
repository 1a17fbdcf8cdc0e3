"""Binds verifications."""

from collections.abc import Iterator, Sequence

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.constants import is_convertible
from yamaa.compiler.binder.context import BindContext
from yamaa.compiler.binder.expressions import bind_fields
from yamaa.compiler.binder.intermediates import bind_uncorrelated_records
from yamaa.compiler.binder.joins import RelationScope
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.loader.project_loader import find_duplicates
from yamaa.compiler.model.checks import AllowedValues, Check, ColumnCheck, Unique
from yamaa.compiler.model.spec import Column, Intermediate
from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.types import Type


def bind_checks(checks: Sequence[Check], scope: Scope, column: Column | None = None) -> list[Check]:
    """Bind the verifications of the dataset, an intermediate or `column`. One with an error is left out."""
    context, bound = scope.context, []
    context.add_diagnostics(find_duplicates([check.id for check in checks if check.id]))
    for check in checks:
        if check.severity == "warning" and not context.spec.output.report:
            message, hint = "`severity: warning` requires a run report", "Set `output.report` to a file name."
            context.add_diagnostics([check.make_diagnostic(Condition.MISSING_REPORT, message, "severity", hint)])
        with context.collect_errors(), context.enter_clause(Clause.VERIFICATION):
            bound.append(bind_fields(check, scope))
            if column and isinstance(check, ColumnCheck):
                context.add_diagnostics(_validate_column_check(bound[-1], check.applies_to, column))
    return bound


def bind_intermediate_checks(declared: Intermediate, context: BindContext) -> list[nodes.Check]:
    if declared.missing_field_errors:
        raise Error(*declared.missing_field_errors)
    for check in declared.verifications:
        if not isinstance(check, Unique):
            message = f"an intermediate supports only the verification unique, not {check.keyword}"
            raise Error(check.make_diagnostic(Condition.UNKNOWN_OPERATION, message))
        if check.severity == "warning" and not (declared.keep or declared.nearest):
            message = f"`severity: warning` requires {declared.id} to select one of the duplicate records"
            hint = "Add `order_by` and `keep`, or `nearest`."
            raise Error(check.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "severity", hint))
    relation = bind_uncorrelated_records(declared, context)
    scope = RelationScope(
        context, relation, "" if declared.has_own_records else declared.dataset, allows_unqualified=True
    )
    return [
        nodes.Check(name=relation.name, input=relation, check=check, intermediate=declared, location=check.location)
        for check in bind_checks(declared.verifications, scope)
    ]


def _validate_column_check(check: Check, applies_to: Type, column: Column) -> Iterator[Diagnostic]:
    dtype = Type.from_name(column.type or "str")
    if dtype not in applies_to:
        message = f"{check.keyword} applies to {applies_to}, but {column.name} has type {dtype}"
        yield check.make_diagnostic(Condition.INVALID_DECLARATION, message)
    for constant in check.values if isinstance(check, AllowedValues) else []:
        if not is_convertible(constant, dtype):
            message = f"{constant.value} cannot be converted to {dtype}, the type of {column.name}"
            yield constant.make_diagnostic(Condition.INVALID_DECLARATION, message)
