"""The generator covers the whole language, and the comparison detects one wrong cell."""

import re
from copy import replace
from pathlib import Path
from random import Random

import pytest

from tests.differential import compare_engines, feature_coverage
from tests.differential.specifications import generate_example
from tests.differential.thresholds import find_format_thresholds, lower_thresholds
from yamaa.compiler.model.checks import COLUMN_CHECKS, DATASET_CHECKS
from yamaa.compiler.model.ops import OPERATIONS
from yamaa.kernels.config import get_config


def test_every_operation_and_check_is_generated():
    unseen, randoms = {*OPERATIONS, *COLUMN_CHECKS, *DATASET_CHECKS}, map(Random, range(600))
    while unseen and (random := next(randoms, None)):
        unseen -= set(re.findall(r"\{'(\w+)':", str(generate_example(random).spec)))
    assert unseen == set()


def test_the_generator_names_every_field_word_function_and_reducer():
    sources = (
        path.read_text("utf-8")
        for path in Path(feature_coverage.__file__).parent.glob("*.py")
        if path.stem != "feature_coverage"
    )
    written = set(re.findall(r"\w+", "".join(sources).lower()))
    assert {
        feature
        for feature in feature_coverage.list_language_features()
        if re.findall(r"\w+", feature.lower())[-1] not in written
    } == set()


def test_fixed_width_inputs_and_missing_text_change_no_value(tmp_path):
    written = ""
    for seed in range(4):
        example = replace(generate_example(Random(seed)), row_count=0, parts=None, uses_file_options=True)
        path = example.write(tmp_path / str(seed))
        actual = compare_engines.run_example(example, path)
        expected = compare_engines.run_example(replace(example, uses_file_options=False))
        assert actual.get("dataset") == expected.get("dataset"), example
        written += "".join(each.read_text() for each in path.parent.glob("*.yaml")) * ("dataset" in actual)
    assert '"fixed_width"' in written
    assert '"missing": "."' in written


def test_thresholds_are_lowered_and_restored():
    with lower_thresholds(Random(0), 20):
        assert get_config().min_parallel_rows <= 20
    assert get_config().min_parallel_rows > 1000


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_one_wrong_cell_among_many_is_a_difference(monkeypatch, output):
    example = generate_example(Random(0))

    def make_example(derivation):
        columns = [
            {"name": name, "type": "int", "derivation": value} for name, value in (("N", "A.N"), ("V", derivation))
        ]
        spec = {"yamaa": "1.0", "type": "spec", "domain": "OUT", "keys": ["N"], "input": {"A": "A.csv"}}
        spec |= {"columns": columns, "output": {"path": output, "columns": ["N", "V"], "report": "report.csv"}}
        return replace(
            example, spec=spec, extra_documents={}, codelists=[], is_layered=False, parts=None, row_count=2000
        )

    expected = compare_engines.run_example(make_example("N"))
    monkeypatch.setattr(compare_engines, "run_on_reference", lambda *_: expected)
    assert compare_engines.compare_example(None, make_example("N + 0"))[:2] == ("accepted", None)
    one_wrong_cell = make_example({"case": [{"when": "N = 1234", "then": 0}, {"otherwise": "N"}]})
    assert compare_engines.compare_example(None, one_wrong_cell)[:2] == ("accepted", "a different dataset")


@pytest.mark.parametrize("module", ["batching", "type_coercion", "csv.reader", "csv.writer", "odm", "parquet"])
def test_the_thresholds_of_each_format_are_found(module):
    assert any(each.__name__.startswith(f"yamaa.formats.{module}") for each, _, _ in find_format_thresholds())
