"""Binds expressions: resolves their names in a scope and checks their types."""

__lazy_modules__ = ["yamaa.compiler.binder.intervals", "yamaa.compiler.loader.functions"]

from collections.abc import Callable
from functools import cache, singledispatch
from typing import Any

from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.constants import validate_returned_constants
from yamaa.compiler.binder.intervals import lower_interval
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.binder.typecheck import add_cast, format_expression, get_ordinary_type, require_type, unify_types
from yamaa.compiler.loader.decode import decode_node
from yamaa.compiler.loader.expand import expand_node
from yamaa.compiler.loader.functions import convert_literal
from yamaa.compiler.model.field_info import FieldTypes, get_fields
from yamaa.compiler.model.ops import choice, records, text, windows
from yamaa.compiler.model.ops.base import Binding, Derivation, OrderTerm
from yamaa.compiler.plan.codelist_mapping import CodelistMapping
from yamaa.compiler.plan.nodes import FunctionCall, LookupField, UnionExtract
from yamaa.compiler.plan.references import SymbolKind
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, ErrorExpr, Expr, Identifier, Node
from yamaa.diagnostics import Condition, Diagnostic, Error, suggest_similar_name
from yamaa.types import Type

_SELECTION_OPERATIONS: dict[str, type[choice.FirstAvailable | choice.Extremum]] = {
    "COALESCE": choice.FirstAvailable,
    "GREATEST": choice.Greatest,
    "LEAST": choice.Least,
}


def bind_expression(node: Expr, scope: Scope, expected_type: Type | None = None, consumer: str = "this clause") -> Expr:
    """Return the bound `node`. After an error, record it and return an `ErrorExpr`, so that binding continues."""
    try:
        bound = _bind_node(node, scope)
        if expected_type is Type.BOOL and bound.dtype is not Type.BOOL:
            message = f"expected a predicate, but found a value of type {bound.dtype}"
            raise Error(node.make_diagnostic(Condition.INVALID_EXPRESSION, message))
        return require_type(bound, expected_type, consumer) if expected_type else bound
    except Error as error:
        return scope.context.record_error(error, node.location)


def bind_fields[N: Node](node: N, scope: Scope) -> N:
    """Return a validated copy of `node` with its operands bound. Raises at an error."""
    error_count = scope.context.error_count
    bound = _bind_operands(node, scope, {})
    if scope.context.error_count > error_count:
        raise Error
    _validate_node(bound)
    return bound


def bind_derivation(written: Derivation | Binding | Expr, scope: Scope, dtype: Type | None = None) -> Expr:
    """Bind a derivation, with a cast to `dtype` or to the type that it declares."""
    handler = None
    if isinstance(written, Binding):
        dtype, handler, written = Type.from_name(written.type), written.unconvertible, written.derivation
    if isinstance(written, Derivation):
        handler, written = written.unconvertible or handler, written.value
    value = bind_expression(written, scope)
    if not dtype or isinstance(value, ErrorExpr):
        return value
    try:
        converted = add_cast(value, dtype, bind_constant(handler))
        if errors := list(validate_returned_constants(written, handler, dtype)):
            raise Error(*errors)
        return converted
    except Error as error:
        return scope.context.record_error(error, value.location)


def bind_constant(constant: Constant | None) -> Constant | None:
    if not constant:
        return None
    _validate_node(constant)
    return constant.replace(dtype=constant.infer_type())


def bind_filter(predicate: Expr | None, scope: Scope) -> Expr | None:
    return bind_expression(predicate, scope, Type.BOOL) if predicate else None


def bind_order(terms: list[OrderTerm], scope: Scope) -> list[OrderTerm]:
    """Bind the terms of an `order_by`. A term with an error is recorded and left out."""
    bound = []
    for term in terms:
        with scope.context.collect_errors(), scope.context.enter_clause(Clause.ORDER_BY):
            bound_term = bind_fields(term, scope)
            if isinstance(extract := bound_term.variable, UnionExtract) and not _has_one_order(extract.value):
                message = f"{format_expression(extract)} has type {extract.value.dtype}, whose values have no one order"
                hint = "Convert it to one type, as in {type: ..., derivation: ...}."
                raise Error(extract.make_diagnostic(Condition.INCOMPATIBLE_INPUT_TYPE, message, hint=hint))
            bound.append(bound_term)
    return bound


def _has_one_order(value: Expr) -> bool:
    dtype = get_ordinary_type(value)
    return dtype in Type.NUMBER or (dtype in Type.ANY and not dtype.is_union)


def require_bound(value: Expr) -> Expr:
    """Raise if binding `value` failed, for a caller that needs its type."""
    if isinstance(value, ErrorExpr):
        raise Error
    return value


def reject_fields(
    node: Node, fields: tuple[str, ...], allowed_in: str, condition: Condition = Condition.PROHIBITED_CONSTRUCT
) -> None:
    """Raise if `node` sets any of `fields`."""
    if errors := [
        node.make_diagnostic(condition, f"`{field}` is not allowed here, only {allowed_in}", field)
        for field in fields
        if getattr(node, field, None)
    ]:
        raise Error(*errors)


def _validate_node(node: Node) -> None:
    if errors := list(node.validate()):
        raise Error(*errors)


def _bind_operands[N: Node](node: N, scope: Scope, bound_fields: dict[str, Node]) -> N:
    changes: dict[str, Any] = dict(bound_fields)
    operation = node.keyword or getattr(node, "function", None) or getattr(node, "operator", None)
    for name, attribute, accepted in _get_operand_fields(type(node)):
        if isinstance(value := getattr(node, attribute), (Node, list, dict)) and name not in changes:
            narrowed = node.get_operand_type(name) if accepted and isinstance(node, Expr) else None
            consumer = f"`{name}` of {operation}" if node.keyword else operation or f"`{name}`"
            changes[attribute] = _bind_value(value, scope, narrowed or accepted, consumer)
    return node.replace(**changes)


def _bind_value(value: Any, scope: Scope, expected_type: Type | None, consumer: str) -> Any:
    if isinstance(value, Expr):
        return bind_expression(value, scope, expected_type, consumer)
    if isinstance(value, list) and value and isinstance(value[0], OrderTerm):
        return bind_order(value, scope)
    if isinstance(value, list):
        return [_bind_value(element, scope, expected_type, consumer) for element in value]
    if isinstance(value, dict):
        return {key: _bind_value(element, scope, expected_type, consumer) for key, element in value.items()}
    return _bind_operands(value, scope, {}) if isinstance(value, Node) else value


def _list_operand_fields(model: type[Node]) -> list[tuple[str, str, Type | None]]:
    """Return the YAML key, the attribute and the accepted types of each field of the node class `model`."""
    return [(name, field.attribute, _get_accepted_types(field.types)) for name, field in get_fields(model).items()]


_get_operand_fields: Callable[[Any], list[tuple[str, str, Type | None]]] = cache(_list_operand_fields)


def _get_accepted_types(field_types: FieldTypes) -> Type | None:
    """Return the types in the annotation of an operand, or of a list of operands."""
    for field_type in field_types:
        if accepted := field_type.annotation or _get_accepted_types(field_type.element_types):
            return accepted
    return None


def _set_dtype(node: Expr) -> Expr:
    node.dtype = node.infer_type()
    return node


@singledispatch
def _bind_node(node: Expr, scope: Scope) -> Expr:
    """The rule for a node whose annotations, `validate()` and `infer_type()` describe it completely."""
    return _set_dtype(bind_fields(node, scope))


@_bind_node.register(ErrorExpr)
def _bind_error(node: ErrorExpr, scope: Scope) -> Expr:
    raise Error(*node.diagnostics)


@_bind_node.register(Identifier)
def _bind_identifier(node: Identifier, scope: Scope) -> Expr:
    return scope.resolve_identifier(node)


@_bind_node.register(records.Source)
def _bind_source(node: records.Source, scope: Scope) -> Expr:
    return scope.resolve_source(node)


@_bind_node.register(records.Aggregate)
def _bind_aggregate(node: records.Aggregate, scope: Scope) -> Expr:
    with scope.context.enter_clause(Clause.AGGREGATE):
        return scope.bind_aggregate(node)


@_bind_node.register(records.Odm)
def _bind_odm(node: records.Odm, scope: Scope) -> Expr:
    return scope.bind_odm_item(node)


@_bind_node.register(operators.ReducerCall)
def _bind_reducer(node: operators.ReducerCall, scope: Scope) -> Expr:
    return scope.bind_reducer(node)


@_bind_node.register(operators.SelectionCall)
def _bind_selection(node: operators.SelectionCall, scope: Scope) -> Expr:
    return _bind_node(_SELECTION_OPERATIONS[node.function](sources=node.arguments, location=node.location), scope)


@_bind_node.register(operators.Arithmetic)
def _bind_arithmetic(node: operators.Arithmetic, scope: Scope) -> Expr:
    """`A + B + ...` is a left-deep tree. A loop binds it, because recursion would exceed the interpreter's limit."""
    spine, error_count = [node], scope.context.error_count
    while isinstance(operand := spine[-1].left, operators.Arithmetic):
        spine.append(operand)
    left = bind_expression(operand, scope, Type.NUMBER, "arithmetic")
    for parent in reversed(spine):
        right = bind_expression(parent.right, scope, Type.NUMBER, "arithmetic")
        left = _set_dtype(parent.replace(left=left, right=right))
    if scope.context.error_count > error_count:
        raise Error
    return left


@_bind_node.register(operators.IntervalArithmetic)
def _bind_interval(node: operators.IntervalArithmetic, scope: Scope) -> Expr:
    source = require_bound(bind_expression(node.source, scope, Type.TEMPORAL, f"`{node.operator} {node.unit}s`"))
    error_count = scope.context.error_count
    shift = _bind_operands(lower_interval(node, source.dtype), scope, {"source": source})
    if scope.context.error_count > error_count:
        raise Error
    _validate_node(shift)
    return _set_dtype(shift)


def _coerce_comparison_operands(*values: Expr) -> list[Expr]:
    """A lookup with `absent` keeps its union type, which fails only on a row that compares two different types."""
    return [
        value if isinstance(value, LookupField) and value.absent else unified
        for value, unified in zip(values, unify_types(values), strict=True)
    ]


@_bind_node.register(operators.Comparison)
def _bind_comparison(node: operators.Comparison, scope: Scope) -> Expr:
    node = bind_fields(node, scope)
    node.left, node.right = _coerce_comparison_operands(node.left, node.right)
    return _set_dtype(node)


@_bind_node.register(operators.In)
def _bind_in(node: operators.In, scope: Scope) -> Expr:
    node = bind_fields(node, scope)
    node.operand, *node.items = _coerce_comparison_operands(node.operand, *node.items)
    return _set_dtype(node)


@_bind_node.register(operators.Between)
def _bind_between(node: operators.Between, scope: Scope) -> Expr:
    node = bind_fields(node, scope)
    node.operand, node.lower, node.upper = _coerce_comparison_operands(node.operand, node.lower, node.upper)
    return _set_dtype(node)


@_bind_node.register(choice.Case)
def _bind_case(node: choice.Case, scope: Scope) -> Expr:
    _validate_node(node)
    return _set_dtype(bind_fields(node, scope))


@_bind_node.register(choice.Mapping)
def _bind_mapping(node: choice.Mapping, scope: Scope) -> Expr:
    if isinstance(path := node.dict_, LocatedStr):
        dict_type = dict[LocatedStr, Constant]
        document = scope.context.loader.documents.read(path.resolved_path, path.location)
        node = node.replace(dict_=decode_node(expand_node(document, dict_type, path.location.path), dict_type))
        scope.context.add_resource(path.resolved_path)
    return _set_dtype(bind_fields(node, scope))


@_bind_node.register(choice.Decode)
def _bind_decode(node: choice.Decode, scope: Scope) -> Expr:
    codelist = scope.context.resolve_codelist(node.codelist)
    scope.context.add_reference(SymbolKind.DECODED_CODELIST, node.codelist)
    return _set_dtype(bind_fields(CodelistMapping.from_decode(node, codelist), scope))


@_bind_node.register(text.Template)
def _bind_string_template(node: text.Template, scope: Scope) -> Expr:
    with scope.context.enter_clause(Clause.STRING_TEMPLATE):
        return _set_dtype(bind_fields(node, scope))


@_bind_node.register(windows.WindowFunction)
def _bind_window_function(node: windows.WindowFunction, scope: Scope) -> Expr:
    context, error_count = scope.context, scope.context.error_count
    window, clause = node.window or windows.Window(location=node.location), Clause.NONE
    if isinstance(window, LocatedStr):
        if window not in context.spec.windows:
            hint = suggest_similar_name(window, context.spec.windows)
            raise Error(
                Diagnostic(Condition.UNKNOWN_WINDOW, f"`windows` does not declare {window}", window.location, hint)
            )
        window, clause = context.spec.windows[window], Clause.NAMED_WINDOW
    if isinstance(node, windows.BaselineFlag) and not window.order_by:
        window = window.replace(order_by=[OrderTerm(variable=node.date, location=node.location)])
    with context.enter_clause(clause), context.enter_clause(Clause.WINDOW):
        window = _bind_operands(window, scope, {})
    with context.enter_clause(Clause.WINDOW):
        bound = _bind_operands(node, scope, {"window": window})
    if context.error_count > error_count:
        raise Error
    _validate_node(bound)
    return _set_dtype(scope.bind_window(bound))


@_bind_node.register(choice.Function)
def _bind_function(node: choice.Function, scope: Scope) -> Expr:
    condition, function = Condition.INVALID_FUNCTION_ARGUMENT, scope.context.resolve_function(node.name)
    passed, parameters = bind_fields(node, scope).args or {}, {param.name: param for param in function.params}
    errors = [
        Diagnostic(
            condition, f"{node.name} has no parameter {name}", name.location, suggest_similar_name(name, parameters)
        )
        for name in passed
        if name not in parameters
    ]
    arguments: dict[str, Expr] = {}
    for name, parameter in parameters.items():
        if name in passed:
            dtype = Type.from_name(parameter.type)
            arguments[str(name)] = require_type(passed[name], dtype, f"`{name}` of {node.name}", condition)
        elif parameter.default:
            default = parameter.default.replace(value=convert_literal(parameter.default, parameter.type))
            arguments[str(name)] = bind_expression(default, scope)
        else:
            errors.append(node.make_diagnostic(condition, f"{node.name} requires the argument {name}"))
    if errors:
        raise Error(*errors)
    return FunctionCall(
        function=function, arguments=arguments, dtype=Type.from_name(function.returns), location=node.location
    )
