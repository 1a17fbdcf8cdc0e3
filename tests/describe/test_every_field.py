"""Changing any operation, field or enumerated value of the language changes its description."""

import re
from typing import get_args

import pytest

from yamaa.compiler.model import checks
from yamaa.compiler.model.field_info import get_fields
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.compiler.model.ops.base import Binding, OrderTerm, Range
from yamaa.compiler.model.ops.windows import Window
from yamaa.compiler.model.spec import Grid, Intermediate, Nearest, Pivot, RecordExpansion, RowTemplate
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.date_forms import DateForm
from yamaa.describe.lines import format_lines
from yamaa.describe.renderer import AGGREGATE_PHRASES, FUNCTION_PHRASES
from yamaa.reports.mapping_spec.sheets import build_sheets

SORTED = {"window": {"order_by": ["N"]}}
OTHER_WINDOW = {"window": {"order_by": ["X"]}}
ORDERED_SELECTION = {"order_by": ["B.N"], "keep": "first", "ties": "stored_order"}
RANGE = {"value": "N", "lower": "N", "upper": "N"}
BINDING = {"type": "int", "derivation": "B.T"}
NEAREST = {"source": "D", "to": "D", "unit": "day"}


def vary_fields(**fields):
    """Return one change for each field, or for each value of a tuple."""
    return [{f: v} for f, values in fields.items() for v in (values if isinstance(values, tuple) else [values])]


def nest_changes(field, base, changes):
    return [{field: base | change} for change in changes]


RANGE_CHANGES = nest_changes(
    "between", RANGE, [{}, *vary_fields(value="X", lower="X", upper="X", closed="left", missing_bound="open")]
)
TEXT = vary_fields(source="T", missing="?")
TIME_UNITS = ("second", "minute", "hour")
DATETIMES = {"type": "datetime", "start": "DT", "end": "ET"}
DATETIME_SHIFT = {"type": "datetime", "source": "DT", "days": None, "amount": 1}
PARTS = ("year", "month", "day", "hour", "minute", "second")

# For each operation: an example, and changes to it.
OPERATION_EXAMPLES = {
    "case": ({"branches": [{"when": "N = 1", "then": 1}]}, vary_fields(branches=[{"when": "N = 1", "then": 2}])),
    "flag": (
        {"condition": "N = 1", "missing": "U"},
        vary_fields(condition="N = 2", true_value="T", false_value="F", missing="?"),
    ),
    "first_available": ({"sources": ["S", "T"]}, vary_fields(sources=["T", "S"], missing="?")),
    "greatest": ({"sources": ["N", "X"]}, vary_fields(sources=["D", "E"])),
    "least": ({"sources": ["N", "X"]}, vary_fields(sources=["D", "E"])),
    "mapping": (
        {"source": "S", "dict": {"a": "b"}},
        TEXT + vary_fields(dict={"a": "c"}, case_sensitive=False, unmapped="?"),
    ),
    "cut": (
        {"source": "N", "breaks": [1], "labels": ["a", "b"]},
        vary_fields(source="X", breaks=[2], labels=["a", "c"], closed="right", missing="?"),
    ),
    "round_half_away_from_zero": ({"source": "X", "digits": 1}, vary_fields(source="N", digits=(0, -1, 2))),
    "str_decimal": ({"source": "X", "decimals": 1}, vary_fields(source="N", decimals=2, width=5, missing="?")),
    "str_length": ({"source": "S"}, TEXT),
    "str_pad": ({"source": "S", "width": 2}, vary_fields(source="T", width=3)),
    "str_substr": (
        {"source": "S", "start": 1, "length": 2},
        [*TEXT, *vary_fields(start=2, length=(3, None)), {"start": None, "piece": 1}, {"start": None, "piece": 2}],
    ),
    "str_case": (
        {"source": "S", "to": "proper", "letters": "ascii"},
        TEXT + vary_fields(to=("upper", "lower", "sentence", "title"), delimiters="+", letters="unicode"),
    ),
    "str_template": ({"template": "{S}-"}, vary_fields(template="{T}-", missing="?")),
    "str_extract": ({"source": "S", "pattern": "(a)"}, TEXT + vary_fields(pattern="(b)", group=1, no_match="?")),
    "str_replace": (
        {"source": "S", "pattern": "a", "replacement": "b"},
        TEXT + vary_fields(pattern="c", replacement=""),
    ),
    "study_day": ({"source": "D", "reference": "E"}, vary_fields(source="E", reference="D")),
    "to_epoch_day": ({"source": "D"}, vary_fields(source="E")),
    "time_of_day": ({"source": "DT"}, vary_fields(source="ET")),
    "to_time": ({"source": "DT"}, vary_fields(source="ET")),
    "to_date": ({"source": "S"}, vary_fields(source="DT")),
    "precision": ({"source": "S", "type": "date"}, vary_fields(source="T", type="datetime", invalid="?")),
    "imputation_flag": (
        {"source": "DT", "part": "time"},
        vary_fields(source="ET", part="date", seconds_collected=False),
    ),
    "diff": (
        {"type": "date", "start": "D", "end": "E", "unit": "day"},
        vary_fields(start="E", end="D", unit=("week", "month", "year"), closed=("both", "neither"))
        + [DATETIMES | {"unit": unit} for unit in (*TIME_UNITS, "day")],
    ),
    "impute": (
        {"type": "date", "source": "S", "day": "first"},
        vary_fields(
            source="T", month=(1, 6), day=("last", 15, None), not_before="D", not_after="D", fallback="D", invalid="?"
        )
        + [{"type": "datetime", "time": time} for time in ("first", "last")],
    ),
    "shift": (
        {"type": "date", "source": "D", "days": 1},
        [*vary_fields(source="E", days="N"), DATETIME_SHIFT | {"amount": "X", "unit": "day"}]
        + [DATETIME_SHIFT | {"unit": unit} for unit in TIME_UNITS]
        + [{"days": None, "amount": 1, "unit": unit} for unit in ("month", "year")],
    ),
    "date_text": (
        {"source": "S", "forms": ["iso", "monyyyy"]},
        vary_fields(source="T", invalid="?", forms=tuple([form] for form in (*get_args(DateForm), "mm-yyyy")))
        + [{"forms": ["mm/yy"], "century_start": year} for year in (1900, 1950)],
    ),
    "dtc": (dict.fromkeys(PARTS, "N"), vary_fields(invalid="?", placeholders=True, **dict.fromkeys(PARTS, "S"))),
    "duration_value": ({"source": "S", "unit": "day"}, vary_fields(source="T", unit=TIME_UNITS, invalid="?")),
    "duration_text": ({"source": "X", "unit": "day"}, vary_fields(source="N", unit=TIME_UNITS, decimals=1)),
    "calendar_duration": ({"start": "D", "end": "E"}, vary_fields(start="E", end="D")),
    "source": (
        {"variable": "B.T"},
        [*vary_fields(variable="B.S", filter="B.N = 1", absent="?", require_match=True), *RANGE_CHANGES]
        + [ORDERED_SELECTION | change for change in [{}, *vary_fields(keep="last", order_by=["B.X"], ties="error")]],
    ),
    "aggregate": (
        {"expr": "COUNT(B.N)"},
        [
            *vary_fields(expr=("COUNT(B.X)", "COUNT(B.*)"), key=(["T"], {"T": "S"}), filter="B.N = 1", distinct=True),
            *vary_fields(match_missing=True),
            *RANGE_CHANGES,
        ]
        + [{"expr": "COUNT(N)", "group_by": [name]} for name in "ST"]
        + [{"expr": "QUANTILE(B.X)", "quantile": share} for share in (0.1, 0.9)]
        + [
            {"expr": "STR_JOIN(B.T)", "order_by": [by], "separator": s}
            for by, s in (("B.N", ","), ("B.X", ","), ("B.N", ";"))
        ]
        + [
            {"expr": "SUM(W)", "derivations": {"W": BINDING | change}}
            for change in [{}, *vary_fields(type="float", derivation="B.S", unconvertible=0)]
        ],
    ),
    "odm": (
        {"item": "O.I"},
        vary_fields(item="O.J", event=["a"], form=["a"], item_group=["a"], filter="O.Value = 'a'"),
    ),
    "row_number": (
        SORTED,
        nest_changes(
            "window", SORTED["window"], vary_fields(group_by=["T"], filter="N = 1", order_by=["X"], ties="error")
        )
        + [
            {"window": {"order_by": [{"variable": "N"} | term]}} for term in vary_fields(direction="desc", nulls="last")
        ],
    ),
    "rank": (SORTED, [OTHER_WINDOW, *vary_fields(method="dense")]),
    "row_value": (SORTED | {"source": "S", "offset": 1}, [OTHER_WINDOW, *vary_fields(source="T", offset=(-1, 2, -2))]),
    "locf": (SORTED | {"source": "S"}, [OTHER_WINDOW, *vary_fields(source="T", include_current=False)]),
    "baseline_flag": (
        {"source": "S", "date": "D", "reference": "E"},
        vary_fields(source="T", date="E", reference="D", inclusive=False, window={"group_by": ["T"]}),
    ),
}

CHECK_EXAMPLES = {
    "not_missing": ({}, vary_fields(when="N = 1", max_fraction=0.1)),
    "allowed_values": ({"values": ["a"]}, vary_fields(values=["b"])),
    "range": ({"min": 1, "max": 3}, vary_fields(min=(0, None), max=(1, None))),
    "max_length": ({"max": 1}, vary_fields(max=2)),
    "matches": ({"pattern": "a"}, vary_fields(pattern="b")),
    "unique": ({"columns": ["S"]}, vary_fields(columns=["T"])),
    "all_or_none": ({"columns": ["S", "T"]}, vary_fields(columns=["S", "N"])),
    "assert": ({"require": "N = 1"}, vary_fields(require="N = 2", when="X = 1")),
    "row_count": (
        {"min": 1},
        vary_fields(group_by=["T"], filter="N = 1", when="N = 1", min=0, max=2, min_fraction=0.5, max_fraction=0.5),
    ),
}

LOOKUP_CHANGES = [
    *vary_fields(dataset="A", key=(["T"], {"T": "'a'"}), filter="B.N = 1", absent="?", require_match=True),
    *vary_fields(verifications=[{"unique": ["S"]}], match_missing=True),
    *RANGE_CHANGES,
    *(ORDERED_SELECTION | change for change in [{}, *vary_fields(keep="last", order_by=["B.X"], ties="error")]),
    *nest_changes("nearest", NEAREST, [{}, *vary_fields(source="E", to="E", unit="week")]),
    *({"derivations": {"W": value}, "filter": "B.W = 1"} for value in ("B.N + 1", "B.N + 2")),
]

PIVOT = {"name": "T", "value": "X", "fields": ["P"]}
PIVOT_CHANGES = vary_fields(name="S", value="N", fields=["P", "Q"])
GRID = {"field": "N", "values": [1]}
GRID_CHANGES = [
    *vary_fields(field="X", values=[1, 2]),
    *({"values": None, "dataset": "B"} | change for change in [{}, *vary_fields(dataset="A", fields=["T"])]),
]
DATE_RANGE = {"field": "W", "start": "A.DT", "end": "A.ET"}
DATE_RANGE_CHANGES = vary_fields(
    field="Z", start="A.ET", end="A.DT", every=2, unit=("minute", "hour", "week"), frequency="A.T", index="I"
)


def make_variants(base, changes):
    return [{key: value for key, value in (base | change).items() if value is not None} for change in [{}, *changes]]


GROUPED = {"group_by": ["S"]}
TEMPLATE_SELECTION = GROUPED | {"order_by": ["N"], "keep": "first", "ties": "stored_order"}
TEMPLATE_CHANGES = [
    *vary_fields(id="other", dataset="A", group_by=(["S"], ["T"]), filter="N = 1", derivations={"N": 1}, after="V"),
    *(TEMPLATE_SELECTION | change for change in [{}, *vary_fields(order_by=["X"], keep="last", ties="error")]),
    *(GROUPED | {"for_each": name} for name in "AB"),
    *({"group_by": ["D"], "pivot": pivot} for pivot in make_variants(PIVOT, PIVOT_CHANGES)),
    *(GROUPED | {"locf": grid} for grid in make_variants(GRID, GRID_CHANGES)),
    *(GROUPED | {"locf": GRID, "order_by": ["X"], "ties": ties} for ties in ("stored_order", "error")),
]
EXPANSIONS = [
    *make_variants(DATE_RANGE, DATE_RANGE_CHANGES),
    *({"field": "W", "values": values} for values in ([1], [1, 2])),
    *({"dataset": name, "fields": ["W"]} for name in "BO"),
]


def assert_all_differ(plans):
    texts = [
        "\n".join(format_lines(cell) for sheet in build_sheets([plan]) for row in sheet.rows for cell in row.cells)
        for plan in plans
    ]
    assert [index for index, text in enumerate(texts) if text in texts[:index]] == []
    for text in texts:
        assert not re.search(r"\b(None|NULL|null|True|False|AND|OR|str_\w+|order_by|group_by)\b|[{}]|<>| \.|\w  ", text)


def get_field_names(*changes):
    return {field for change in changes for field in change}


def test_the_examples_cover_the_language():
    # These two need a project, and have their own tests.
    assert {*OPERATION_EXAMPLES, "function", "decode"} == set(OPERATIONS)
    assert set(CHECK_EXAMPLES) == {*checks.COLUMN_CHECKS, *checks.DATASET_CHECKS}
    assert {*FUNCTION_PHRASES, "COALESCE", "GREATEST", "LEAST"} == set(operators.FUNCTIONS)
    assert set(AGGREGATE_PHRASES) == {*operators.REDUCERS, "FIRST"}
    for node, described_fields in {
        Window: {"group_by", "order_by", "filter", "ties"},
        OrderTerm: {"variable", "direction", "nulls"},
        Range: {*RANGE, "closed", "missing_bound"},
        Nearest: set(NEAREST),
        Binding: {*BINDING, "unconvertible"},
        RowTemplate: get_field_names(*TEMPLATE_CHANGES),
        Pivot: get_field_names(*PIVOT_CHANGES),
        Grid: get_field_names(*GRID_CHANGES),
        RecordExpansion: get_field_names(*EXPANSIONS),
        # `columns` only limits what may be read, and the last four have tests of their own.
        Intermediate: get_field_names(*LOOKUP_CHANGES) | {"id", "columns", "inner_join", "repeat", "pivot", "expand"},
    }.items():
        assert set(get_fields(node)) == described_fields


@pytest.mark.parametrize("keyword", OPERATION_EXAMPLES)
def test_each_field_of_an_operation_changes_its_description(keyword, make_plan):
    base, changes = OPERATION_EXAMPLES[keyword]
    examples = make_variants(base, changes)
    assert get_field_names(*changes) == set(get_fields(OPERATIONS[keyword]))
    for name, field_info in get_fields(OPERATIONS[keyword]).items():
        choices = {word for field_type in field_info.types for word in field_type.choices}
        default = getattr(OPERATIONS[keyword], field_info.attribute, None)
        assert choices <= {str(example.get(name, default)) for example in examples}
    driver = "O" if keyword == "odm" else "A"
    assert_all_differ([make_plan({keyword: e["branches"] if keyword == "case" else e}, base=driver) for e in examples])


@pytest.mark.parametrize("keyword", CHECK_EXAMPLES)
def test_each_field_of_a_check_changes_its_description(keyword, make_plan):
    base, changes = CHECK_EXAMPLES[keyword]
    changes = [*changes, *vary_fields(id="named", severity="warning")]
    assert get_field_names(*changes) == set(get_fields((checks.COLUMN_CHECKS | checks.DATASET_CHECKS)[keyword]))
    lists = [{"verifications": [{keyword: example}]} for example in make_variants(base, changes)]
    if keyword in checks.COLUMN_CHECKS:
        assert_all_differ([make_plan("N", "int" if keyword == "range" else "str", each) for each in lists])
    else:
        assert_all_differ([make_plan("S", **each) for each in lists])


def test_each_field_of_a_lookup_changes_its_description(make_plan):
    lookups = make_variants({"id": "L", "dataset": "B", "key": ["S"]}, LOOKUP_CHANGES)
    assert_all_differ([make_plan("L.T", intermediates=[lookup]) for lookup in lookups])


def test_each_field_of_a_template_changes_its_description(make_plan):
    first = {"id": "collected", "dataset": "A"}
    templates = make_variants({"id": "new", "dataset": "SELF"}, TEMPLATE_CHANGES)
    assert_all_differ([make_plan({"row_number": SORTED}, "int", rows=[first, each]) for each in templates])


def test_each_field_of_an_expansion_changes_its_description(make_plan):
    relations = [{"id": "L", "dataset": "A", "expand": expansion} for expansion in EXPANSIONS]
    counts = [{"aggregate": {"expr": f"COUNT(L.{each.get('field', 'W')})", "key": ["S"]}} for each in EXPANSIONS]
    assert_all_differ(
        [make_plan(count, "int", intermediates=[each]) for count, each in zip(counts, relations, strict=True)]
    )


def test_each_function_and_reducer_has_its_own_description(make_plan):
    calls = [
        f"{name}({', '.join(['X', '2'][: each.max_arguments or 2])})" for name, each in operators.FUNCTIONS.items()
    ]
    reducers = [{"aggregate": f"{name}(B.X)"} for name in operators.REDUCERS if name not in ("STR_JOIN", "QUANTILE")]
    assert_all_differ([make_plan(derivation, "float") for derivation in [*calls, "ROUND(X)", *reducers]])
