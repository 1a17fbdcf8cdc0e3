"""Loads a plan's functions, and accepts each only if it matches the lock file and passes its own tests."""

__lazy_modules__ = ["importlib.metadata", "tomllib"]

import inspect
import json
import sys
import tomllib
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.metadata import packages_distributions, version
from typing import Any

import polars as pl

from yamaa.compiler.loader.functions import convert_literal
from yamaa.compiler.model.project import FunctionFile, FunctionTest
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.engine.expressions.functions import FunctionCallError, call_function
from yamaa.engine.udf.code import FunctionCode
from yamaa.engine.udf.importer import ProjectImporter, Udf
from yamaa.engine.udf.r_host import RHost, bind_r_function, find_r_host, get_r_target
from yamaa.kernels.numbers import round_half_away


def load_udfs(plan: LogicalPlan, code: FunctionCode | None) -> dict[str, Udf]:
    """Execute `code` in new module objects, and return the plan's functions by name."""
    if not (code and plan.study):
        return {}
    environments = plan.study.file.environments
    environment = environments and (environments.r if code.runs_in_r else environments.python)
    lock = environment.lock if environment else None
    importer = ProjectImporter(code)
    host = find_r_host(plan.functions.values()) if code.runs_in_r else None
    udfs = {}
    with importer.activate():
        for name, function in plan.functions.items():
            implementation = (
                _load_r_implementation(function, lock, host) if host else _load_implementation(function, lock)
            )
            if errors := [
                error for test in function.tests for error in _run_function_test(test, function, implementation)
            ]:
                raise Error(*errors)
            udfs[name] = Udf(implementation, importer)
    return udfs


def _load_r_implementation(function: FunctionFile, lock: LocatedStr | None, host: RHost) -> Callable[..., Any]:
    package, name = get_r_target(function)
    if lock:
        locked = _read_lock(lock, "an renv", lambda text: json.loads(text)["Packages"].get(package, {}).get("Version"))
        if (installed := host.get_package_version(package)) != "" and not (installed and installed == locked):
            raise _make_version_error(package, installed, lock)
    try:
        return bind_r_function(host, function)
    except Exception as error:
        message = f"cannot load {package}::{name}: {error}"
        raise Error(function.make_diagnostic(Condition.FUNCTION_FILE_INVALID, message, "implementations")) from error


def _load_implementation(function: FunctionFile, lock: LocatedStr | None) -> Callable[..., Any]:
    if not (target := function.implementations.get(LocatedStr("python"))):
        message = f"the function {function.name} has no `python` entry in `implementations`"
        hint = "Add one, or run the project from R." if get_r_target(function)[0] else None
        raise Error(
            function.make_diagnostic(Condition.FUNCTION_IMPLEMENTATION_MISSING, message, "implementations", hint)
        )
    module_name, _, attribute = target.rpartition(".")
    if lock:
        _check_locked_version(module_name, lock)
    try:
        implementation: Callable[..., Any] = getattr(import_module(module_name), attribute)
        parameters = inspect.signature(implementation).parameters.values()
    except (Exception, SystemExit) as error:
        raise Error(
            Diagnostic(Condition.FUNCTION_FILE_INVALID, f"cannot import {target}: {error}", target.location)
        ) from error
    keywords = {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    if keywords != {param.name for param in function.params} or len(keywords) < len(parameters):
        expected = ", ".join(param.name for param in function.params)
        raise Error(
            Diagnostic(
                Condition.FUNCTION_FILE_INVALID,
                f"the parameters of {target} must be exactly ({expected})",
                target.location,
            )
        )
    return implementation


def _read_lock[T](lock: LocatedStr, kind: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(lock.resolved_path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        condition = (
            Condition.RESOURCE_PATH_MISSING if isinstance(error, FileNotFoundError) else Condition.FUNCTION_FILE_INVALID
        )
        message = f"cannot read {format_path(lock.resolved_path)} as {kind} lock file: {error}"
        raise Error(Diagnostic(condition, message, lock.location)) from error


def _parse_uv_versions(text: str) -> set[tuple[str, str | None]]:
    return {
        (_normalize_distribution_name(each["name"]), each.get("version")) for each in tomllib.loads(text)["package"]
    }


def _make_version_error(package: str, installed: str | None, lock: LocatedStr) -> Error:
    message = f"{package} {installed} is installed, but the lock file does not list that version"
    message = message if installed else f"{package} is not installed"
    return Error(Diagnostic(Condition.RUNTIME_ARTIFACT_MISMATCH, message, lock.location, "Install the locked version."))


def _check_locked_version(module_name: str, lock: LocatedStr) -> None:
    locked = _read_lock(lock, "a uv", _parse_uv_versions)
    top_level_name = module_name.partition(".")[0]
    distributions = packages_distributions().get(top_level_name, [])
    if not distributions and top_level_name not in sys.stdlib_module_names:
        message = f"the module {module_name} is not part of an installed package, so `lock` cannot pin its version"
        raise Error(Diagnostic(Condition.RUNTIME_ARTIFACT_MISMATCH, message, lock.location))
    for name in distributions:
        if (_normalize_distribution_name(name), version(name)) not in locked:
            raise _make_version_error(name, version(name), lock)


def _normalize_distribution_name(name: str) -> str:
    return name.lower().replace("_", "-").replace(".", "-")


def _run_function_test(
    test: FunctionTest, function: FunctionFile, implementation: Callable[..., Any]
) -> Iterator[Diagnostic]:
    arguments = {
        str(param.name): convert_literal(literal, param.type)
        for param in function.params
        if (literal := test.args.get(param.name) or param.default)
    }
    if any(arguments[param.name] is None and not param.accepts_missing for param in function.params):
        return
    expected = convert_literal(test.result, function.returns)
    try:
        result = call_function(function, implementation, arguments)
    except FunctionCallError as error:
        message = f"in its test {test.id}, {function.name} {error.args[1]}"
        yield test.make_diagnostic(Condition.FUNCTION_CONFORMANCE_FAILED, message)
        return
    pair = [expected, result]
    if function.returns == "float":
        pair = round_half_away(pl.Series(pair, dtype=pl.Float64), function.comparison_decimals).to_list()
    if pair[0] != pair[1]:
        message = f"in its test {test.id}, {function.name} returns {result!r}, but `result` is {expected!r}"
        yield test.make_diagnostic(Condition.FUNCTION_CONFORMANCE_FAILED, message, "result")
