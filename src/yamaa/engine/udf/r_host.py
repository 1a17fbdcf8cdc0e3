"""Calls the R implementations of project functions, through the callbacks that the R package registers."""

from collections.abc import Callable, Collection
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from yamaa.compiler.model.project import FunctionFile
from yamaa.compiler.syntax.document import LocatedStr

_EPOCH = datetime(1970, 1, 1)
_MAX_EXACT_INT = 2**53
_SECONDS_PER_DAY = 86_400
_CALENDAR_SECONDS = range(-62_135_596_800, 253_402_300_800)
"""The years 1 to 9999."""


class RHost(NamedTuple):
    """Values cross as text, Booleans and floats. A date counts days, and a datetime or a time counts seconds."""

    get_package_version: Callable[[str], str | None]
    """Returns None if the package is not installed, and an empty string for a package of base R."""
    bind_function: Callable[[str, str, dict[str, str]], Callable[..., dict[str, Any]]]
    """Takes a package, a name and the parameters' types. The function returns the `kind` and `value` of its result."""


class RCallError(Exception):
    """An error that R signalled, or an argument that R cannot represent."""


class InvalidResultError(Exception):
    """A result that is not one value of the declared type."""


_hosts: list[RHost] = []


def register_host(*callbacks: Any) -> None:
    _hosts[:] = [RHost(*callbacks)]


def get_r_target(function: FunctionFile) -> tuple[str, str]:
    """Return the package and the name of the R implementation, which are empty if there is none."""
    package, _, name = function.implementations.get(LocatedStr("r"), "").partition("::")
    return package, name


def find_r_host(functions: Collection[FunctionFile]) -> RHost | None:
    """Return the host if R runs all of `functions`. It leaves them to Python if only that has them installed."""
    packages = {get_r_target(function)[0] for function in functions}
    if not _hosts or "" in packages:
        return None
    has_python = all("python" in function.implementations for function in functions)
    return None if has_python and None in map(_hosts[0].get_package_version, packages) else _hosts[0]


def bind_r_function(host: RHost, function: FunctionFile) -> Callable[..., object]:
    invoke = host.bind_function(*get_r_target(function), {str(each.name): str(each.type) for each in function.params})

    def call_r_function(**arguments: object) -> object:
        result = invoke(*(_encode_argument(arguments.get(each.name)) for each in function.params))
        if result["kind"] == "error":
            raise RCallError(result["value"])
        return _decode_result(result["kind"], result.get("value"), function.returns)

    return call_r_function


def _encode_argument(value: object) -> object:
    match value:
        case datetime():
            return (value - _EPOCH).total_seconds()
        case date():
            return float((value - _EPOCH.date()).days)
        case time():
            return (datetime.combine(_EPOCH, value) - _EPOCH).total_seconds()
        case int() if not isinstance(value, bool):
            if abs(value) > _MAX_EXACT_INT:
                raise RCallError(f"R cannot represent the argument {value} exactly")
            return float(value)
        case str() if "\0" in value:
            raise RCallError(f"R cannot represent the NUL character in the argument {value!r}")
    return value


def _decode_result(kind: str, value: Any, returns: str) -> object:
    if kind == "missing":
        return None
    if (kind, returns) in (("str", "str"), ("number", "float")):
        return value
    if kind == ("number" if returns == "int" else returns) and value.is_integer():
        if returns == "int" and abs(value) <= _MAX_EXACT_INT:
            return int(value)
        if returns == "time" and 0 <= value < _SECONDS_PER_DAY:
            return (_EPOCH + timedelta(seconds=value)).time()
        seconds = value * _SECONDS_PER_DAY if returns == "date" else value
        if returns in ("date", "datetime") and int(seconds) in _CALENDAR_SECONDS:
            result = _EPOCH + timedelta(seconds=seconds)
            return result.date() if returns == "date" else result
    description = value if kind == "other" else f"the {kind} {value!r}"
    raise InvalidResultError(f"returns {description}, but `returns` is {returns}")
