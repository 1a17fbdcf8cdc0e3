"""The rules that every run checks."""

import random
import re
from datetime import date

import pytest
from kit import get_conditions

from yamaa.compiler.metadata.iso8601 import INVALID_DATE_PATTERN, ISO_PATTERNS

LIMIT = [{"max_length": 10}]
COMPUTED = {"str_length": {"source": "R.V"}}
RECODED = {"str_case": {"source": "R.V", "to": "upper"}}
DATES = "K,T,V|a,A,2024-02-29|b,B,2024-03"


def make_origin(type, description=None, source=None):
    return {"origins": [{"type": type, "description": description, "source": source}], "method": "In words."}


def make_entries(*changes):
    return {"value_level": [{"id": f"E{n}", "where": {"T": ["AB"[n]]}} | each for n, each in enumerate(changes)]}


def templates(first, second):
    rows = [
        {"id": key, "dataset": "R", "filter": f"R.K = '{key}'", "derivations": {"T": f"'{key.upper()}'", "V": value}}
        for key, value in (("a", first), ("b", second))
    ]
    return {"rows": rows, "base": None}


@pytest.mark.parametrize(
    ("model", "changes", "condition"),
    [
        ("SDTM", {"dataset": {"class": "ADAM OTHER"}}, "value_not_permitted"),
        ("ADaM", {"dataset": {"class": "EVENTS"}}, "value_not_permitted"),
        ("ADaM", {"dataset": {"domain": "XX"}}, "value_not_permitted"),
        ("ADaM", {"v": {"role": "Topic"}}, "value_not_permitted"),
        ("ADaM", {"v": {"type": "date", "display_format": "E8601DA."}}, "value_not_permitted"),
        ("SEND", {"v": {"type": "datetime"}}, "value_not_permitted"),
        ("SDTM", {"k": {"mandatory": False}}, "value_not_permitted"),
        ("SDTM", {"dataset": {"reference_data": True, "repeating": True}}, "reference_data_repeating_conflict"),
        (
            "SDTM",
            {"v": {"derivation": "HIDDEN"}, "more": [("HIDDEN", {"derivation": "R.V"})]},
            "submission_not_output_column",
        ),
        ("SDTM", {"v": {"core": None}}, "core_mandatory_conflict"),
        ("SDTM", {"v": {"core": "Cond"}}, "core_mandatory_conflict"),
        ("SDTM", {"v": {"core": "Req", "mandatory": False}}, "core_mandatory_conflict"),
        ("ADaM", {"v": {"mandatory": None}}, "core_mandatory_conflict"),
        ("SDTM", {"v": {"data_type": "integer"}}, "submission_data_type_not_admitted"),
        ("ADaM", {"v": {"type": "date", "data_type": "date"}}, "submission_data_type_not_admitted"),
        ("SDTM", {"v": {"type": "int", "length": None}}, "submission_length_missing"),
        ("SDTM", {"v": {"type": "float", "significant_digits": None}}, "submission_length_missing"),
        ("SDTM", {"v": {"data_type": "URI"}}, "submission_length_not_applicable"),
        ("SDTM", {"v": {"type": "int", "significant_digits": 1}}, "submission_length_not_applicable"),
        ("SDTM", {"v": {"length": 0}}, "submission_length_invalid"),
        ("SDTM", {"v": {"verifications": LIMIT}}, "declared_length_conflict"),
        ("SDTM", {"v": {"comment": ""}}, "minimum_length"),
        ("SDTM", {"v": {"codelist": "ABC"}}, "unknown_codelist"),
        ("SDTM", {"v": {"codelist": "ONE"}}, "codelist_type_mismatch"),
        ("SDTM", {"v": {"origins": None}}, "origin_missing"),
        ("SEND", {"v": {"origins": ["Assigned", "Assigned"]}}, "conflicting_origins"),
        (
            "SEND",
            {"v": {"origins": ["Assigned", {"type": "Predecessor", "description": "R.V"}]}},
            "conflicting_origins",
        ),
        ("SDTM", {"v": make_origin("Assigned")}, "origin_source_not_admitted"),
        ("SEND", {"v": make_origin("Collected", source="Sponsor")}, "origin_source_not_admitted"),
        ("ADaM", {"v": make_origin("Collected")}, "origin_source_not_admitted"),
        ("ADaM", {"v": make_origin("Assigned", source="Sponsor")}, "origin_source_not_admitted"),
        ("ADaM", {"v": make_origin("Other")}, "origin_description_missing"),
        ("ADaM", {"v": make_origin("Predecessor", "from R")}, "origin_description_missing"),
        ("ADaM", {"v": {"origins": ["Derived"]}}, "method_missing"),
        ("SDTM", {"v": make_entries({"where": {"V": ["1"]}})}, "value_level_where_invalid"),
        ("SDTM", {"v": make_entries({"where": {"T": ["A", "A"]}})}, "value_level_where_invalid"),
        (
            "SDTM",
            {"v": make_entries({"where": {"T": {"comparator": "NOTIN", "values": ["A"]}}})},
            "value_level_where_invalid",
        ),
        ("SDTM", {"v": make_entries({"where": {"T": ["C"]}}), "t": {"codelist": "AB"}}, "value_level_where_invalid"),
        ("SDTM", {"v": make_entries({}, {"where": {"T": ["A"], "K": ["z"]}})}, "value_level_overlap"),
        (
            "SDTM",
            {"v": make_entries({}, {"where": {"T": {"comparator": "NE", "values": ["B"]}}})},
            "value_level_overlap",
        ),
        ("SDTM", {"v": make_entries({}, {"id": "E0"})}, "duplicate_identifier"),
    ],
)
def test_an_error_in_metadata_is_found_without_data_and_has_a_location(study, model, changes, condition):
    checked = study(model, **changes).check()
    assert get_conditions(checked) == [condition]
    assert checked.errors[0].location.line


@pytest.mark.parametrize(
    "changes",
    [
        {"v": {"length": None, "verifications": LIMIT}},
        {"v": {"core": None, "length": None}, "dataset": None},
        {"v": {"bare": True}},
        {"t": {"codelist": "AB", "verifications": [{"allowed_values": ["A", "B"]}]}},
        {"k": {"verifications": ["not_missing"]}},
        {"more": [("HIDDEN", {"length": 0})]},
    ],
)
def test_partial_redundant_or_unused_metadata_is_accepted(study, changes):
    assert study(**changes).run().status == "succeeded"


def test_metadata_needs_a_model(study, tmp_path):
    project, spec = study(), tmp_path / "s0.yaml"
    spec.write_text(spec.read_text().replace('"model": "SDTM",', ""))
    assert get_conditions(project.check()) == ["missing_required_field"]


def test_a_copy_without_core_is_one_error_per_field_in_the_consumer(study, tmp_path):
    link = {"XX": {"path": "xx.csv", "schema": "s0.yaml"}}
    copy = [{"copy": {"dataset": "XX", "columns": ["K", "T", "V"]}}]
    actual = study("ADaM", others=[{"domain": "YY", "input": link, "base": "XX", "columns": copy}]).check().errors
    assert [diagnostic.message for diagnostic in actual] == [
        f"{each} is not declared for K, T, V" for each in ("core", "mandatory")
    ]
    assert {diagnostic.location.file for diagnostic in actual} == {tmp_path / "s1.yaml"}


@pytest.mark.parametrize(
    ("derivation", "refuted"),
    [
        ("R.V", ""),
        ("T", "Predecessor"),
        ("R.T", "Predecessor"),
        ("'x'", "Derived Predecessor"),
        (RECODED, "Protocol Predecessor"),
        ({"case": [{"when": "J.T = 'A'", "then": RECODED}]}, "Protocol Predecessor"),
        ({"case": [{"when": "T = 'A'", "then": "R.V"}]}, "Collected Protocol Predecessor"),
        ({"case": [{"when": "R.T = 'A'", "then": COMPUTED}]}, "Collected Protocol Predecessor"),
        (COMPUTED, "Collected Protocol Predecessor"),
    ],
)
def test_a_derivation_contradicts_some_origins(study, derivation, refuted):
    for type in ("Assigned", "Collected", "Derived", "Protocol", "Predecessor"):
        checked = study("SEND", v={"derivation": derivation, **make_origin(type, "R.V")}).check()
        assert get_conditions(checked) == ["origin_contradicts_derivation"] * (type in refuted), type


@pytest.mark.parametrize(
    ("derivation", "description", "accepted"),
    [
        ("PLAIN.V", "J.V", True),
        ("PLAIN.V", "J.V where T is A", True),
        ("PLAIN.V", "R.V", False),
        ("PLAIN.LONG", "J.V", False),
        ("J.V", "J.V where T is A", False),
        ({"source": {"variable": "J.V", "filter": "J.T = 'A'"}}, "J.V where T is A", True),
    ],
)
def test_a_field_copied_through_a_lookup_has_a_predecessor(study, derivation, description, accepted):
    lookup = {"id": "PLAIN", "dataset": "J", "key": ["K"], "filter": "J.T = 'A'", "derivations": {"LONG": "J.V"}}
    project = study(
        "ADaM", v={"derivation": derivation, **make_origin("Predecessor", description)}, intermediates=[lookup]
    )
    assert get_conditions(project.check()) == ["origin_contradicts_derivation"] * (not accepted)


def test_a_field_is_a_copy_whether_its_input_drives_the_template_or_is_joined(study):
    rows = [{"id": name, "dataset": name, "derivations": {"K": f"{name}.K", "T": "'A'"}} for name in "RJ"]
    v = {"derivation": "J.V", **make_origin("Predecessor", "J.V")}
    assert get_conditions(study("ADaM", k={"derivation": None}, v=v, rows=rows, base=None).check()) == []


@pytest.mark.parametrize(
    ("first", "second", "metadata", "expected"),
    [
        ("'LOCF'", COMPUTED, make_origin("Derived"), []),
        ("'LOCF'", "NULL", make_origin("Derived"), []),
        ("R.V", COMPUTED, make_origin("Collected"), ["origin_contradicts_derivation"]),
        ("R.V", COMPUTED, make_origin("Collected") | make_entries({}, make_origin("Derived")), []),
        ("R.V", COMPUTED, make_entries(make_origin("Collected")), []),
        ("R.V", COMPUTED, make_entries({}, make_origin("Collected")), ["refuted_value_origin"]),
        ("'x'", COMPUTED, make_entries(make_origin("Derived")), ["refuted_value_origin"]),
    ],
)
def test_an_origin_applies_to_the_templates_that_build_its_rows(study, first, second, metadata, expected):
    project = study("SEND", t={"derivation": None}, v={"derivation": None, **metadata}, **templates(first, second))
    assert get_conditions(project.check()) == expected


@pytest.mark.parametrize(
    ("changes", "condition", "keys"),
    [
        ({"v": {"core": "Req"}}, "not_missing_failed", "c"),
        ({"v": {"length": 1}, "data": "K,T,V|a,A,é|b,B,22"}, "length_failed", "b"),
        ({"v": {"data_type": "date", "length": None}, "data": DATES}, "data_type_failed", "b"),
        ({"v": {"codelist": "AB"}}, "allowed_values_failed", "ab"),
        ({"t": {"inventory_vocabulary": True}, "data": "K,T,V|a,XX,|b,YY,"}, "allowed_values_failed", "b"),
        ({"v": make_entries({}, {"codelist": "AB"})}, "allowed_values_failed", "b"),
        ({"v": {"codelist": "AB", **make_entries({"codelist": "EXT"})}}, "allowed_values_failed", "b"),
        ({"v": make_entries({}, {"where": {"K": ["a", "b"]}})}, "value_level_multiple_matches", "a"),
    ],
)
def test_metadata_is_enforced_on_the_rows_that_it_describes(study, changes, condition, keys):
    run = study(**changes).run()
    assert get_conditions(run) == [condition]
    assert [row["K"] for row in run.errors[0].context["keys"]] == list(keys)


def test_the_report_counts_each_implied_check_on_its_own_rows(study):
    other = {"where": {"T": {"comparator": "NOTIN", "values": ["A", "B", "C"]}}}
    levels = make_entries({"length": 5, "mandatory": True}, {"where": {"T": ["C"]}})["value_level"] + [
        other | {"id": "REST"}
    ]
    run = study(v={"value_level": levels}).run()
    rows = [row for row in run.report.to_pylist() if row["KIND"] == "check" and row["TARGET"] == "V"]
    assert run.status == "succeeded"
    assert [row["KEYS"] for row in rows if row["CONDITION"]] == ["[{}]"]
    assert [(row["NAME"], row["CONDITION"], row["COUNT"], row["TOTAL"]) for row in rows] == [
        ("value_level", None, 0, 3),
        ("value_level", None, 0, 1),
        ("value_level", "value_level_unmatched", 1, 1),
        ("value_level", None, 0, 1),
        ("not_missing", None, 0, 1),
        ("max_length", None, 0, 2),
        ("max_length", None, 0, 1),
    ]


@pytest.mark.parametrize(
    ("form", "good", "bad"),
    [
        ("date", "2024-02-29 2000-02-29", "2023-02-29 1900-02-29 0000-01-01 2024-04-31 2024-02 20240229"),
        ("time", "08:30:15 08:30:15.5Z 08:30:15-05:00", "08:30 24:00:00 08:30:60 08:30:15+01"),
        ("datetime", "2024-02-29T08:30:15", "2024-02-29 2024-02-29T08:30"),
        ("partialDate", "2024 2024-02", "24 2024-13 2024---31"),
        ("partialTime", "08 08:30Z", "8 -:30 08:30.5"),
        ("partialDatetime", "2024 2024-02-29T08", "2024-02T08 2024-02-29T 2024-02-29Z"),
        ("incompleteDate", "2024---31 --02-29 ----15", "----- --02-30 2024-"),
        ("incompleteTime", "-:30 08:-:15", "-:-:- -:-:-Z 08:30:-.5"),
        ("incompleteDatetime", "-----T08 2024---31T-:30", "-----T- 2024T08"),
        ("durationDatetime", "P1W -P1D PT1,5S P1Y2M3DT4H5M6.7S", "P PT P1DT P1W2D P1.5DT1H P1H"),
        ("intervalDatetime", "2024/2024-03-01T08 2024/P1D P1.5D/2024", "2024 P1D/P1D P/2024 2024/2023-02-29"),
    ],
)
def test_temporal_text_has_its_form(study, form, good, bad):
    data = "K,T,V|" + "|".join(f'{n},A,"{text}"' for n, text in enumerate(f"{good} {bad}".split()))
    run = study(v={"data_type": form, "length": None}, data=data).run()
    assert run.errors[0].context["distinct"] == bad.split()


def test_the_form_of_a_date_agrees_with_the_calendar():
    rng = random.Random(3)
    days = [(year, 2, 29) for year in range(10000)]
    for parts in days + [(rng.randrange(10000), rng.randrange(14), rng.randrange(33)) for _ in range(3000)]:
        text = "{:04}-{:02}-{:02}".format(*parts)
        try:
            real = bool(date(*parts))
        except ValueError:
            real = False
        assert bool(re.fullmatch(ISO_PATTERNS["date"], text) and not re.search(INVALID_DATE_PATTERN, text)) == real, (
            text
        )


def test_a_column_needs_no_origin_if_each_of_its_entries_has_one(study):
    own = {"origins": [{"type": "Assigned", "source": "Sponsor"}]}
    assert get_conditions(study(v=make_entries(own, own) | {"origins": None}).check()) == []
    assert get_conditions(study(v=make_entries(own, {}) | {"origins": None}).check()) == ["origin_missing"]
