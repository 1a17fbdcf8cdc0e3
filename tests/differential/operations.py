"""Random expressions of a given type, over every operation that reads only the current relation."""

import re

from tests.differential.formulas import Scope, draw_pattern
from tests.differential.functions import FUNCTIONS, describe_parameters
from tests.differential.values import POOLS, TYPES, get_column_type

_GENERATORS = []
_NUMBER = ("int", "float")
_TIME_UNITS = ["second", "minute", "hour", "day"]


def register_generator(*types, weight=1):
    def register(generator):
        _GENERATORS.extend([(types, generator)] * weight)
        return generator

    return register


def draw_expression(scope: Scope, type):
    """Draw an expression of exactly `type`. A generator raises LookupError if `scope` lacks a suitable operand."""
    generators = [generator for types, generator in _GENERATORS if type in types]
    for _ in range(8):
        try:
            if scope.window and scope.rng.draw_bool(scope.rng.window_rate):
                return _draw_window_operation(scope, type)
            if scope.rng.draw_bool(scope.rng.call_rate):
                return _draw_function_call(scope, type)
            if scope.readers and scope.rng.draw_bool(0.3):
                return scope.rng.choose(scope.readers)(type)
            return scope.rng.choose(generators)(scope, type)
        except LookupError:
            continue
    return _draw_literal(scope, type)


def draw_derivation(scope: Scope, type):
    """Draw an expression that is converted to `type`. Its own type may differ, even from row to row."""
    rng = scope.rng
    if rng.draw_bool(0.75):
        return draw_expression(scope, type)
    sources = TYPES if type == "str" else (*_NUMBER, "numeral") if type in _NUMBER else (type, "iso")

    def draw_branch():
        kind = rng.choose(sources)
        return draw_expression(scope, kind) if kind in TYPES else scope.draw_operand(kind)

    try:
        names = list(dict.fromkeys(scope.draw_name(*sources) for _ in range(3)))
        value = rng.choose(
            [
                draw_branch,
                draw_branch,
                lambda: {
                    "case": [{"when": scope.draw_predicate(), "then": draw_branch()}, {"otherwise": draw_branch()}]
                },
                lambda: {
                    "first_available": {"sources": names, **_draw_handlers(scope, rng.choose(sources), "missing")}
                },
                lambda: {rng.choose(["greatest", "least"]): {"sources": [scope.draw_name(kind) for kind in _NUMBER]}},
            ][: 5 if "int" in sources else 4]
        )()
    except LookupError:
        return draw_expression(scope, type)
    # Inside a case, the reference does not apply `unconvertible` to the handlers of mapping and cut. This engine does.
    if type == "str" or rng.draw_bool(0.2) or re.search("'case'.*'(mapping|cut)'", str(value)):
        return value
    return {"value": value, "unconvertible": rng.draw_cell(type)}


def _draw_handlers(scope, kind, *names, probability=0.5):
    """A handler's value cannot be a date literal, so the handler of a temporal type is always missing."""
    rng = scope.rng
    return {
        name: None if kind in ("date", "datetime") else rng.draw_cell(kind)
        for name in names
        if rng.draw_bool(probability)
    }


def _draw_function_call(scope, type):
    def draw_argument(kind):
        if kind == "bool" or scope.rng.draw_bool(0.25):
            return scope.rng.draw_bool(0.5) if kind == "bool" else _draw_literal(scope, kind)
        # The reference prunes a lookup that only an argument reads, and then fails.
        return scope.replace(operand_only_prefixes=("L",)).draw_name(kind, in_formula=scope.rng.draw_bool(0.8))

    given = [
        param for param in describe_parameters(FUNCTIONS[type]) if "default" not in param or scope.rng.draw_bool(0.6)
    ]
    return {
        "function": {"name": FUNCTIONS[type].__name__, "args": {p["name"]: draw_argument(p["type"]) for p in given}}
    }


@register_generator(*TYPES)
def _draw_literal(scope, type):
    if scope.rng.draw_bool(0.15):
        return None
    return scope.rng.draw_value(type) if type in _NUMBER else scope.draw_literal(type)


@register_generator(*TYPES, weight=3)
def _draw_reference(scope, type):
    return scope.draw_name(type)


@register_generator(*_NUMBER, weight=4)
def _draw_formula(scope, type):
    return scope.draw_arithmetic(type)


@register_generator(*TYPES, weight=2)
def _draw_case(scope, type):
    branches = [
        {"when": scope.draw_predicate(), "then": draw_expression(scope, type)} for _ in scope.rng.draw_range(1, 2)
    ]
    return {"case": branches + ([{"otherwise": draw_expression(scope, type)}] if scope.rng.draw_bool(0.5) else [])}


@register_generator(*TYPES, weight=2)
def _draw_selection(scope, type):
    keyword = scope.rng.choose(["first_available", "greatest", "least"])
    sources = [
        (scope.draw_filtered_operand if keyword[0] == "f" else scope.draw_operand)(type)
        for _ in scope.rng.draw_range(2, 3)
    ]
    return {keyword: {"sources": sources, **(_draw_handlers(scope, type, "missing") if keyword[0] == "f" else {})}}


@register_generator("str", *_NUMBER)
def _draw_flag(scope, type):
    if type == "str" and scope.rng.draw_bool(0.5):
        return {"flag": scope.draw_predicate(2)}
    values = {name: scope.rng.draw_value(type) for name in ("true_value", "missing", "false_value")}
    return {"flag": {"condition": scope.draw_predicate(2), **dict(list(values.items())[: scope.rng.choose([1, 2, 3])])}}


@register_generator("str", *_NUMBER)
def _draw_mapping(scope, type):
    rng = scope.rng
    entries = {key: rng.draw_cell(type) for key in rng.sample([*POOLS["str"][0][2:], "A", "é", "SS µ"], 8)}
    details = rng.draw_fields(0.3, case_sensitive=False) | _draw_handlers(scope, type, "missing")
    details |= _draw_handlers(scope, type, "unmapped", probability=0.9)
    return {"mapping": {"source": scope.draw_filtered_operand("str"), "dict": entries, **details}}


@register_generator("str")
def _draw_cut(scope, type):
    rng = scope.rng
    breaks = sorted({float(rng.draw_value(rng.choose(_NUMBER))) for _ in rng.draw_range(0, 3)})
    labels = [rng.choose("abc") for _ in range(len(breaks) + 1)]
    details = rng.draw_fields(0.5, closed="right") | _draw_handlers(scope, type, "missing")
    return {"cut": {"source": scope.draw_filtered_operand(*_NUMBER), "breaks": breaks, "labels": labels, **details}}


@register_generator("float")
def _draw_rounding(scope, type):
    digits = scope.rng.choose([0, 1, 2, 2, 3, -1, -2, 15, 25, -20, 330, -400])
    return {"round_half_away_from_zero": {"source": scope.draw_operand(*_NUMBER), "digits": digits}}


@register_generator("str")
def _draw_formatting(scope, type):
    rng = scope.rng
    if rng.draw_bool(0.4):
        return {"str_pad": {"source": scope.draw_operand(*TYPES), "width": rng.choose([1, 4, 12])}}
    details = rng.draw_fields(0.4, width=7) | _draw_handlers(scope, type, "missing")
    return {
        "str_decimal": {"source": scope.draw_operand(*_NUMBER), "decimals": rng.choose([0, 1, 2, 2, 6, 20]), **details}
    }


@register_generator("int")
def _draw_length(scope, type):
    return {"str_length": {"source": scope.draw_operand("str"), **_draw_handlers(scope, type, "missing")}}


@register_generator("str", weight=4)
def _draw_text_operation(scope, type):
    rng = scope.rng
    regex = rng.choose(["{}", "{}", "({})", "(?:a|^)({})"]).format(draw_pattern(rng))
    group = rng.draw_fields(0.6, group=1) if "(" in regex.replace("(?:", "") else {}
    keyword, fields = rng.choose(
        [
            ("str_substr", {"start": rng.choose([1, 2, 4]), **rng.draw_fields(0.6, length=rng.choose([1, 3]))}),
            ("str_substr", {"piece": rng.choose([1, 2, 3]), "length": rng.choose([1, 2, 4, 8])}),
            ("str_case", {"to": rng.choose(["upper", "lower", "sentence", "title", "proper"])}),
            ("str_case", {"to": "proper", "delimiters": rng.choose(["_", " '", "aB", "b "])}),
            ("str_extract", {"pattern": regex, **group, **_draw_handlers(scope, type, "no_match", probability=0.9)}),
            ("str_replace", {"pattern": regex, "replacement": rng.choose(["", "-", "$1", "é"])}),
        ]
    )
    return {keyword: {"source": scope.draw_operand("str", "typed"), **fields, **_draw_handlers(scope, type, "missing")}}


@register_generator("str")
def _draw_string_template(scope, type):
    rng = scope.rng
    text = "".join(
        rng.choose(["", "-", "{{", "}} "]) + "{" + scope.draw_name("str", "iso") + "}" for _ in rng.draw_range(1, 3)
    )
    return {"str_template": {"template": text, "missing": rng.draw_cell("str")} if rng.draw_bool(0.9) else text}


@register_generator("int")
def _draw_temporal_count(scope, type):
    keyword = scope.rng.choose(["study_day", "to_epoch_day", "time_of_day"])
    reference = {"reference": scope.draw_operand("date")} if keyword == "study_day" else {}
    return {keyword: {"source": scope.draw_operand("datetime" if keyword == "time_of_day" else "date"), **reference}}


@register_generator(*_NUMBER, weight=2)
def _draw_difference(scope, type):
    rng = scope.rng
    unit = rng.choose(["day", "day", "week", "month", "year", "second"] if type == "int" else _TIME_UNITS[1:])
    temporal_type = "date" if type == "int" and unit != "second" else "datetime"
    closed = (
        rng.draw_fields(0.6, closed=rng.choose(["both", "neither"])) if (temporal_type, unit) == ("date", "day") else {}
    )
    ends = {"start": scope.draw_operand(temporal_type), "end": scope.draw_operand(temporal_type)}
    return {"diff": {"type": temporal_type, **ends, "unit": unit, **closed}}


@register_generator("date")
def _draw_to_date(scope, type):
    return {"to_date": {"source": scope.draw_operand("datetime", "iso")}}


@register_generator("date", "datetime", weight=4)
def _draw_imputation(scope, type):
    rng = scope.rng
    rules = rng.draw_fields(0.85, day=rng.choose(["first", "last", 15, 29, 1, 30]))
    rules |= rng.draw_fields(0.8, month=rng.choose([1, 2, 6, 12])) if rules else {}
    rules |= {"time": rng.choose(["first", "last"])} if type == "datetime" else {}
    rules |= {name: scope.draw_operand(type) for name in ("not_before", "not_after", "fallback") if rng.draw_bool(0.35)}
    source = scope.draw_name("iso") if rng.draw_bool(0.9) else scope.draw_operand(type)
    return {"impute": {"source": source, "type": type, **rules, **rng.draw_fields(0.6, invalid=None)}}


@register_generator("str", weight=3)
def _draw_precision(scope, type):
    rng, temporal_type = scope.rng, scope.rng.choose(["date", "datetime"])
    if rng.draw_bool(0.5):
        source = scope.draw_operand(temporal_type, temporal_type, "iso")
        return {"precision": {"source": source, "type": temporal_type, **_draw_handlers(scope, type, "invalid")}}
    details = {"part": "date"}
    if temporal_type == "datetime" and rng.draw_bool(0.6):
        details = {"part": "time", **rng.draw_fields(0.4, seconds_collected=False)}
    return {"imputation_flag": {"source": scope.draw_operand(temporal_type), **details}}


@register_generator("date", "datetime")
def _draw_shift(scope, type):
    rng, unit = scope.rng, scope.rng.choose(_TIME_UNITS)
    kind = "int" if type == "date" or unit == "second" else rng.choose(_NUMBER)
    amount = scope.draw_operand(kind) if rng.draw_bool(0.7) else rng.draw_value(kind)
    details = {"days": amount} if type == "date" else {"amount": amount, "unit": unit}
    return {"shift": {"source": scope.draw_operand(type), "type": type, **details}}


@register_generator("str", weight=3)
def _draw_date_text(scope, type):
    rng, invalid = scope.rng, _draw_handlers(scope, type, "invalid", probability=0.9)
    if rng.draw_bool(0.5):
        forms = rng.sample(["iso", "ddmonyyyy", rng.choose(["mdy_slash", "dmy_slash"]), "yyyymmdd", "monyyyy"], 5)
        return {"date_text": {"source": scope.draw_name("typed", "iso"), "forms": forms, **invalid}}
    names = ["month", "day", "hour", "minute", "second"][: len(rng.draw_range(0, 5))]
    parts = {name: scope.draw_operand("int", "int", "numeral") for name in names}
    return {"dtc": {"year": scope.draw_name("int", "iso"), **parts, **invalid}}


@register_generator("str", "float")
def _draw_duration(scope, type):
    unit = scope.rng.choose(_TIME_UNITS)
    if type == "str":
        return {"duration_text": {"source": scope.draw_operand(*_NUMBER), "unit": unit}}
    return {
        "duration_value": {
            "source": scope.draw_name("duration"),
            "unit": unit,
            **_draw_handlers(scope, type, "invalid"),
        }
    }


@register_generator("str", "date", "datetime", weight=4)
def draw_new_temporal_operation(scope, type):
    rng = scope.rng
    if not rng.uses_new_features:
        raise LookupError
    if type == "date":
        amount = {"amount": scope.draw_operand("int"), "unit": rng.choose(["month", "year"])}
        return {"shift": {"source": scope.draw_operand(type), "type": type, **amount}}
    if type == "datetime":
        bound = rng.draw_fields(0.5, not_before=lambda: scope.draw_operand(type))
        return {"impute": {"source": scope.draw_operand("date"), "type": type, "time": "first", **bound}}
    operations = {
        "calendar_duration": lambda: {"start": scope.draw_operand("date"), "end": scope.draw_operand("date")},
        "duration_text": lambda: {
            "source": scope.draw_operand("float"),
            "unit": "hour",
            "decimals": rng.choose([0, 9]),
        },
        "dtc": lambda: (
            {name: scope.draw_operand("int") for name in ("year", "month", "day")}
            | {"placeholders": True, "invalid": None}
        ),
        "date_text": lambda: {
            "source": scope.draw_name("typed"),
            "forms": ["mm/dd/yyyy", "ddmonyy"],
            "century_start": 1950,
            "invalid": None,
        },
    }
    keyword = rng.choose(operations)
    return {keyword: operations[keyword]()}


@register_generator(*TYPES, weight=3)
def _draw_window_operation(scope, type):
    if not (seen := scope.window):
        raise LookupError
    rng = scope.rng
    window = rng.draw_fields(
        0.7, group_by=lambda: list(dict.fromkeys(seen.draw_name("str", "int") for _ in rng.draw_range(1, 2)))
    )
    window |= {"order_by": seen.draw_order_by(), **rng.draw_fields(0.3, filter=seen.draw_predicate)}
    if type == "int" and rng.draw_bool(0.6):
        keyword, method = rng.choose([("row_number", {}), ("rank", {}), ("rank", {"method": "dense"})])
        return {keyword: {**method, "window": window}}
    if type == "str" and rng.draw_bool(0.5):
        temporal_type = rng.choose(["date", "datetime"])
        fields = {
            "source": seen.draw_name(*TYPES),
            "date": seen.draw_name(temporal_type),
            "reference": seen.draw_name(temporal_type),
        }
        window["order_by"] = [fields["date"], *window["order_by"]]
        return {"baseline_flag": {**fields, **rng.draw_fields(0.4, inclusive=False), "window": window}}
    if rng.draw_bool(0.5):
        return {"row_value": {"source": seen.draw_name(type), "offset": rng.choose([-1, 1, -2, 99]), "window": window}}
    return {"locf": {"source": seen.draw_name(type), **rng.draw_fields(0.4, include_current=False), "window": window}}


def draw_aggregate_fields(records: Scope, type, count_argument):
    """Draw the fields of an aggregate over `records`. `COUNT(count_argument)` counts all records."""
    rng, fields = records.rng, {}

    def draw_reducer(kind):
        argument = (
            records.draw_arithmetic(kind, 1) if kind in _NUMBER and rng.draw_bool(0.2) else records.draw_name(kind)
        )
        forms = [f"{name}({argument})" for name in ["MIN", "MAX"] * 2 + ["ONLY"] + ["SUM"] * 3 * (kind in _NUMBER)]
        if kind == "int":
            forms += [f"COUNT({count_argument})", f"count({records.draw_name(*TYPES)})"] * 2
        if kind == "float":
            number = records.draw_name(*_NUMBER)
            forms += [f"{name}({number})" for name in ("MEAN", "VARIANCE", "STDDEV", "MEDIAN", "Q1", "Q3")]
        return rng.choose(forms)

    if type == "str" and rng.draw_bool(0.6):
        fields = {"expr": f"STR_JOIN({records.draw_name(*TYPES)})", "order_by": records.draw_order_by()}
        fields |= {"separator": rng.choose([", ", "", "|"]), **rng.draw_fields(0.4, distinct=True)}
    elif type == "int" and rng.draw_bool(0.15):
        fields = {"expr": f"COUNT({records.draw_name(*TYPES)})", "distinct": True}
    elif type == "float" and rng.draw_bool(0.15):
        fields = {"expr": f"QUANTILE({records.draw_name(*_NUMBER)})", "quantile": rng.choose([0.35, 0.0, 1.0, 0.9])}
    elif type in _NUMBER and rng.draw_bool(0.25):
        fields = {"expr": f"{draw_reducer(type)} {rng.choose('+-*')} {records.draw_arithmetic(type, 1, draw_reducer)}"}
    return fields or {"expr": draw_reducer(type)}


def draw_bindings(scope: Scope, prefix, *, typed):
    """Return derived fields, each of which can read the preceding ones, and their kinds."""
    written, kinds = {}, {}
    scope = scope.replace(groups=[*scope.groups, kinds])
    for number in scope.rng.draw_range(1, 3):
        type = get_column_type(scope.rng.choose(TYPES))
        if typed or scope.rng.draw_bool(0.3):
            value = draw_derivation(scope, type)
            handled = isinstance(value, dict) and "value" in value
            value = (
                {"derivation": value["value"], "unconvertible": value["unconvertible"]}
                if handled
                else {"derivation": value}
            )
            written[f"{prefix}{number}"] = {"type": type, **value}
        else:
            written[f"{prefix}{number}"] = draw_expression(scope, type)
        kinds[f"{prefix}{number}"] = type
    return written, kinds
