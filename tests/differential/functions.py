"""Project functions that both engines call, and the files that declare them."""

import inspect
from datetime import date, datetime, time, timedelta

_SAMPLES = {"str": "a b", "int": 3, "float": 1.5, "bool": True, "date": date(2024, 2, 29)}
_SAMPLES["datetime"] = datetime(2024, 2, 29, 8, 30)


def compute_ratio(x: float, by: int = 2) -> float | None:
    return x / by if by else float("nan")


def describe_values(text: str | None, x: float | None, loud: bool = False) -> str | None:
    return None if text == "a" else "" if text == "b" else f"{text!r} {x!r}{'!' * loud}"


def subtract_seconds(at: datetime, less: int | None) -> int:
    return at.second - (less or 0)


def add_days(day: date, days: int = 1) -> date:
    return day + timedelta(days)


def set_noon(day: date) -> datetime:
    return datetime.combine(day, time(12))


FUNCTIONS = {
    "float": compute_ratio,
    "str": describe_values,
    "int": subtract_seconds,
    "date": add_days,
    "datetime": set_noon,
}


def describe_parameters(function):
    """Return the `params` of the function file for `function`."""
    declared = []
    for name, parameter in inspect.signature(function).parameters.items():
        type, accepts_missing = _parse_annotation(parameter.annotation)
        default = {} if parameter.default is parameter.empty else {"required": False, "default": parameter.default}
        declared.append({"name": name, "type": type, "accepts_missing": accepts_missing, **default})
    return declared


def make_function_file(function):
    """Return the function file, with a test for each tag that it must cover."""
    params, (returns, nullable) = describe_parameters(function), _parse_annotation(function.__annotations__["return"])
    default_args = {param["name"]: _SAMPLES[param["type"]] for param in params}
    cases = {"normal": default_args, "boundary": default_args} | (
        {"numeric-comparison": default_args} if returns == "float" else {}
    )
    for param, name in zip(params, default_args, strict=True):
        cases[f"{'accepted' if param['accepts_missing'] else 'short-circuit'}-missing:{name}"] = default_args | {
            name: None
        }
        if "default" in param:
            cases[f"default:{name}"] = {other: default_args[other] for other in default_args if other != name}
        if param["type"] == "bool":
            cases |= {f"boolean-true:{name}": default_args, f"boolean-false:{name}": default_args | {name: False}}
    if nullable:
        cases["nullable-output"] = default_args | ({"by": 0} if "by" in default_args else {"text": "a"})
    tests = [
        {
            "id": f"t{number}",
            "covers": [tag],
            "args": {name: _to_json_value(value) for name, value in args.items()},
            "result": None if tag.startswith(("short", "nullable")) else _to_json_value(function(**args)),
        }
        for number, (tag, args) in enumerate(cases.items())
    ]
    name = function.__name__
    head = {"yamaa": "1.0", "type": "function", "name": name, "description": name, "params": params, "tests": tests}
    return head | {
        "returns": returns,
        "may_return_missing": nullable,
        "implementations": {"python": f"{__name__}.{name}"},
    }


def _parse_annotation(annotation):
    """Return the name of the type, and whether it accepts None."""
    members = getattr(annotation, "__args__", [annotation])
    return members[0].__name__, len(members) > 1


def _to_json_value(value):
    return value.isoformat() if isinstance(value, date) else value
