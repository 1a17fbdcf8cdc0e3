"""Validates the definition of a project function, without importing or calling it."""

from collections.abc import Iterator

from yamaa.compiler.model.project import FunctionFile, FunctionTest, Parameter
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type

_INVALID = Condition.FUNCTION_FILE_INVALID
_ARGUMENT_BY_TAG = {
    "accepted-missing": None,
    "short-circuit-missing": None,
    "boolean-true": True,
    "boolean-false": False,
}


def convert_literal(constant: Constant, type_name: str) -> object:
    """The value of a default, a test argument or a test result. Raises ValueError unless it has that type."""
    value, expected_type = constant.value, Type.from_name(type_name)
    if value is not None and expected_type in Type.CHRONOLOGICAL:
        value = expected_type.chronological.parse_text(str(value)) or value
    if value is not None and Type.from_value(value) is not expected_type:
        raise ValueError(f"{constant.value} is not of type {type_name}")
    return value


def validate_function_file(function: FunctionFile) -> Iterator[Diagnostic]:
    if len({param.name for param in function.params}) < len(function.params):
        yield function.make_diagnostic(_INVALID, f"two params of {function.name} have the same name", "params")
    if len({test.id for test in function.tests}) < len(function.tests):
        yield function.make_diagnostic(_INVALID, f"two tests of {function.name} have the same id", "tests")
    for param in function.params:
        if param.required == bool(param.default):
            message = f"the parameter {param.name} must have both a default and required: false, or neither"
            yield param.make_diagnostic(_INVALID, message)
        elif param.default:
            yield from _validate_literal_type(param.default, param.type)
    for test in function.tests:
        yield from _validate_test(test, function)
    covered_tags = {tag for test in function.tests for tag in test.covers}
    if missing_tags := [tag for tag in _list_required_tags(function) if tag not in covered_tags]:
        message = f"no test of {function.name} covers {', '.join(missing_tags)}"
        yield function.make_diagnostic(_INVALID, message, "tests")


def _validate_literal_type(constant: Constant, type_name: str) -> Iterator[Diagnostic]:
    try:
        convert_literal(constant, type_name)
    except ValueError as error:
        hint = "Write a float with a decimal point, as in 70.0." if type_name == "float" else None
        yield constant.make_diagnostic(_INVALID, str(error), hint=hint)


def _validate_test(test: FunctionTest, function: FunctionFile) -> Iterator[Diagnostic]:
    param_names = {param.name for param in function.params}
    for name in (name for name in test.args if name not in param_names):
        yield Diagnostic(_INVALID, f"{function.name} has no parameter {name}", name.location)
    is_short_circuited = False
    for param in function.params:
        if argument := test.args.get(param.name):
            yield from _validate_literal_type(argument, param.type)
            is_short_circuited |= argument.value is None and not param.accepts_missing
        elif param.required:
            yield test.make_diagnostic(_INVALID, f"the test {test.id} has no argument for {param.name}", "args")
    for tag in test.covers:
        if not _demonstrates_tag(test, tag):
            yield Diagnostic(_INVALID, f"the args and result of the test {test.id} do not cover {tag}", tag.location)
    yield from _validate_literal_type(test.result, function.returns)
    if test.result.value is None and not (is_short_circuited or function.may_return_missing):
        yield test.make_diagnostic(_INVALID, "result is null, which requires may_return_missing: true", "result")
    if test.result.value is not None and is_short_circuited:
        message = "result must be null, because an argument is null and its parameter has no accepts_missing"
        yield test.make_diagnostic(_INVALID, message, "result")


def _demonstrates_tag(test: FunctionTest, tag: str) -> bool:
    """False if the arguments or the result of `test` contradict `tag`."""
    kind, _, name = tag.partition(":")
    argument = test.args.get(LocatedStr(name))
    if kind in _ARGUMENT_BY_TAG:
        return argument is not None and argument.value is _ARGUMENT_BY_TAG[kind]
    return argument is None if kind == "default" else kind != "nullable-output" or test.result.value is None


def _list_required_tags(function: FunctionFile) -> Iterator[str]:
    yield from ("normal", "boundary")
    for param in function.params:
        yield from _list_parameter_tags(param)
    if function.may_return_missing:
        yield "nullable-output"
    if function.returns == "float":
        yield "numeric-comparison"


def _list_parameter_tags(param: Parameter) -> Iterator[str]:
    yield f"{'accepted' if param.accepts_missing else 'short-circuit'}-missing:{param.name}"
    if not param.required:
        yield f"default:{param.name}"
    if param.type == "bool":
        yield from (f"boolean-true:{param.name}", f"boolean-false:{param.name}")
