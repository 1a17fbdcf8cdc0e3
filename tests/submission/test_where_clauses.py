"""Ordered where clauses, and the numeric widths that entries override."""

import operator
import random

import pyreadstat
import pytest
from kit import get_conditions

OPERATORS = {"LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge}


def make_entries(*conditions, **fields):
    return [
        {"id": f"E.{index}-a", "where": {"T": {"comparator": comparator, "values": values}}} | fields
        for index, (comparator, *values) in enumerate(conditions)
    ]


def get_width_rows(run):
    rows = run.report.to_polars().filter(NAME="numeric_width", TARGET="V").to_dicts()
    return [(row["SPEC_PATH"].rpartition("submission.")[2], row["COUNT"], row["TOTAL"]) for row in rows]


@pytest.mark.parametrize(
    ("type", "conditions", "expected"),
    [
        ("str", [("EQ", "A"), ("IN", "B", "C")], []),
        ("str", [("IN", "A")], ["value_level_where_invalid"]),
        ("str", [("EQ", "")], ["value_level_where_invalid"]),
        ("str", [("LT", "A")], ["value_level_where_invalid"]),
        ("int", [("EQ", "1")], ["value_level_where_invalid"]),
        ("int", [("LT", "1.5")], ["value_level_where_invalid"]),
        ("int", [("LT", "1", "2")], ["value_level_where_invalid"]),
        ("date", [("LT", "2026-02-30")], ["value_level_where_invalid"]),
        ("int", [("LT", "3"), ("GE", "3.0")], []),
        ("int", [("LT", "4"), ("GT", "3")], []),
        ("int", [("LE", "3"), ("GE", "3")], ["value_level_overlap"]),
        ("int", [("LT", "3"), ("LT", "9")], ["value_level_overlap"]),
        ("int", [("GT", str(2**63 - 1)), ("GT", "0")], []),
        ("float", [("LT", "4"), ("GT", "3")], ["value_level_overlap"]),
        ("float", [("LT", "1.0000000000000002"), ("GT", "1")], []),
        ("date", [("LT", "2026-01-02"), ("GT", "2026-01-01")], []),
        ("time", [("LT", "08:00:01"), ("GT", "08:00")], []),
        ("datetime", [("LT", "2026-01-02T00:00:00"), ("GT", "2026-01-01T00:00:00")], ["value_level_overlap"]),
    ],
)
def test_where_clauses_are_validated_without_data(study, type, conditions, expected):
    project = study("ADaM", t={"type": type}, v={"value_level": make_entries(*conditions)})
    assert get_conditions(project.check()) == expected


@pytest.mark.parametrize(
    ("model", "type", "value", "expected"),
    [
        ("ADaM", "date", "2026-03-01", "24166"),
        ("ADaM", "datetime", "1959-12-31T23:59:00", "-60"),
        ("ADaM", "time", "08:30:00", "30600"),
        ("ADaM", "float", "1.50", "1.50"),
        ("SDTM", "date", "2026-03-01", "2026-03-01"),
    ],
)
def test_an_adam_date_is_compared_as_a_date_and_written_as_a_sas_number(define, model, type, value, expected):
    changes = {"t": {"type": type}, "v": {"value_level": make_entries(("GE", value), ("LT", value))}}
    query = define(model, data=f"K,T,V|a,{value},xyz|b,,longer", section={"transport": "xpt"}, **changes)
    assert query("//o:CheckValue/text()") == [expected] * 2
    assert query("//o:ItemDef[@Name='V']/@Length") == ["6", "3", "1"]
    assert query("//*[@def:HasNoData]/@ItemOID") == ["IT.XX.V.E.1-a"]


@pytest.mark.parametrize("comparator", OPERATORS)
def test_width_counts_agree_with_a_row_by_row_oracle(study, comparator):
    generator = random.Random(comparator)
    rows = [(generator.choice([None, 1, 2, 3]), generator.randint(-9999, 9999) / 8) for _ in range(60)]
    data = "|".join(["K,T,V", *(f"k{index},{t or ''},{v}" for index, (t, v) in enumerate(rows))])
    v = {"type": "float", "length": 5, "value_level": make_entries((comparator, "2"), length=6)}
    run = study("ADaM", data=data, t={"type": "int"}, v=v).run()["XX"]
    texts = {True: [], False: []}
    for t, value in rows:
        texts[t is not None and OPERATORS[comparator](t, 2)].append(str(value).removesuffix(".0"))
    lengths = [
        (sum(len(text.replace(".", "")) > limit for text in texts[is_selected]), len(texts[is_selected]))
        for is_selected, limit in ((False, 5), (True, 6))
    ]
    decimals = sum(len(text.partition(".")[2]) > 2 for text in texts[True] + texts[False]), len(rows)
    assert [row[1:] for row in get_width_rows(run)] == [*lengths, decimals]


@pytest.mark.parametrize(
    ("type", "field", "declared", "value", "count"),
    [
        ("int", "length", 2, "-10", 1),
        ("int", "length", 2, "-5", 0),
        ("int", "length", 1, "", 0),
        ("float", "length", 3, "-1.5", 0),
        ("float", "length", 20, "1e21", 1),
        ("float", "significant_digits", 0, "12", 0),
        ("float", "significant_digits", 6, "1e-7", 1),
        ("float", "display_format", "4.1", "99.96", 1),
        ("float", "display_format", "5.1", "172.46", 0),
        ("int", "display_format", "1.", "34", 1),
        ("int", "display_format", "4.2", "34", 1),
    ],
)
def test_a_number_wider_than_declared_is_a_warning(study, type, field, declared, value, count):
    run = study(data=f"K,T,V|a,A,{value}", v={"type": type, field: declared}).run()["XX"]
    assert not run.errors
    assert (field, count, 1) in get_width_rows(run)
    assert ("numeric_width_failed" in run.report.to_polars()["CONDITION"]) >= count


def test_a_named_format_has_no_width(study):
    run = study(v={"type": "int", "display_format": "BEST1."}).run()["XX"]
    assert get_width_rows(run) == [("length", 0, 3)]


@pytest.mark.parametrize("changes", [{"section": {"transport": "xpt"}}, {"output": {"path": "xx.xpt"}}])
def test_an_xpt_file_stores_declared_display_formats(submit, tmp_path, changes):
    submit(
        k={"display_format": "$1."},
        t={"display_format": "$CHAR8."},
        v={"type": "int", "display_format": "TIME5."},
        **changes,
    ).save()
    metadata = pyreadstat.read_xport(tmp_path / "xx.xpt", output_format="dict")[1]
    assert [metadata.original_variable_types[name] for name in "KTV"] == [None, "$CHAR8.", "TIME5."]


@pytest.mark.parametrize(("predecessor", "expected"), [("YY.T", []), ("ZZ.T", ["origin_contradicts_derivation"])])
def test_a_linked_input_is_the_predecessor_whatever_its_name(study, predecessor, expected):
    inputs = {"R": "r.csv", "ALIAS": {"path": "yy.csv", "schema": "s1.yaml", "key": ["K"]}}
    t = {"derivation": "ALIAS.T", "origins": [{"type": "Predecessor", "description": predecessor}]}
    assert get_conditions(study(input=inputs, t=t, others=[{"domain": "YY"}]).check()) == expected
