"""Run generated specifications on this engine and on the reference, and show where the two differ."""

import argparse
import csv
import io
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from copy import replace
from functools import cache, partial
from itertools import zip_longest
from multiprocessing import get_context
from pathlib import Path
from random import Random
from unittest.mock import patch

import polars as pl

from tests.differential import feature_coverage, worker
from tests.differential.explicit_fields import LITERAL_VALUES, add_explicit_fields
from tests.differential.release_changes import (
    remove_literal_zero_signs,
    remove_signed_lengths,
    remove_zero_signs,
    use_former_rules,
)
from tests.differential.shrinking import shrink_example
from tests.differential.specifications import generate_example
from tests.differential.thresholds import lower_thresholds
from yamaa.commands.interpreter import tune_garbage_collector
from yamaa.runner import results, spec_runner

_OUTCOMES = ("accepted", "stopped", "refused", "differ")
_MISSING_FIELD = re.compile(r'"[^"]*"|(?<=[,\n])\.?(?=[,\n])')
"""A field that is empty or `.`, or else quoted text, which may contain one."""
_REFERENCE_LIMIT_CONDITIONS = ("traceback", "engine_rejected", "unsupported_operation")
"""These show a limitation of the reference, and say nothing about the data."""


@cache
def _start_worker(python):
    return subprocess.Popen([python, "-I", worker.__file__], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def run_on_reference(python, path):
    process = _start_worker(python)
    print(path, file=process.stdin, flush=True)
    if answer := process.stdout.readline():
        return json.loads(answer)
    if process.wait() > 0:
        sys.exit("The reference does not start.")
    _start_worker.cache_clear()
    return {"issues": [("engine_rejected", "", "CPU timeout")]}


@contextmanager
def write_temporary_files(example):
    with tempfile.TemporaryDirectory() as directory:
        yield example.write(Path(directory))


@contextmanager
def _skip_uncompared_steps():
    """Skip the warnings, the allowed guards and the report's file. They take a fifth of a run, and can only raise."""
    with (
        patch.object(results, "collect_warnings", lambda _: []),
        patch.object(spec_runner, "find_guard_findings", lambda _: {}),
        patch.object(results.Run, "_stage_report", lambda _: None),
    ):
        yield


def run_example(example, path=None):
    """Return the outcome on this engine. Pass `path` if the example is already written.

    `output.missing` is undone, so that the outcome is that of the example without `uses_file_options`.
    """
    sizes = example.row_count, 400 if example.uses_file_options else 48  # Fixed-width records are long.
    low = lower_thresholds(Random(example.seed), *sizes) if example.has_low_thresholds else nullcontext()
    skipped = _skip_uncompared_steps() if example.seed % 8 > 1 else nullcontext()
    with nullcontext(path) if path else write_temporary_files(example) as entry, low, skipped:
        outcome = worker.run_spec(entry, parts=example.parts, allow="all")  # The reference has no guards.
    if not example.has_missing_text:
        return outcome
    if any(condition == "missing_text_collision" for condition, _, _ in outcome["issues"]):
        return run_example(replace(example, uses_file_options=False))
    return outcome if outcome["issues"] else outcome | {"dataset": _remove_missing_text(outcome["dataset"])}


def _remove_missing_text(dataset):
    """Exchange the fields `.` and the empty fields, so that an empty field remains a difference."""
    return _MISSING_FIELD.sub(lambda match: {".": "", "": "."}.get(match[0], match[0]), dataset)


def classify_outcome(expected):
    if not expected["issues"]:
        return "accepted"
    condition, phase, _ = expected["issues"][0]
    static = phase == "validation" and condition not in ("invalid_date_text", "interval_or_duration_text")
    return "refused" if static or condition in _REFERENCE_LIMIT_CONDITIONS else "stopped"


def compare_example(python, example):
    """Return the class of the reference's outcome, and the kind and details of the first difference from it."""
    outcome, difference = _run_on_both_engines(python, example)
    if difference and "traceback" not in difference[0]:
        with use_former_rules(example.spec):
            outcome, difference = _run_on_both_engines(python, remove_literal_zero_signs(example))
    return outcome, *(difference or (None, None))


def _run_on_both_engines(python, example):
    portable = replace(example, uses_file_options=False, uses_explicit_fields=False)
    with write_temporary_files(portable) as path:
        expected = run_on_reference(python, path)
        outcome = classify_outcome(expected)
        if outcome == "refused" and example.row_count:  # Nothing is compared, so a few records are enough.
            actual = run_example(replace(example, row_count=0))
        else:
            actual = run_example(example, path if example == portable else None)
    return outcome, _find_difference(example, expected, actual)


def _find_difference(example, expected, actual):
    conditions = [condition for condition, _, _ in actual["issues"]]
    if "traceback" in conditions:
        return "a traceback", actual["issues"]
    if classify_outcome(expected) == "stopped" and (expected_condition := expected["issues"][0][0]) not in conditions:
        return f"{conditions[0] if conditions else 'a result'} instead of {expected_condition}", [
            expected["issues"],
            actual["issues"],
        ]
    if classify_outcome(expected) != "accepted":
        return None
    if differences := _compare_results(expected, actual):
        return differences
    if not example.is_also_nested or (nested := example.to_nested_form()).spec == example.spec:
        return None
    if differences := _compare_results(
        expected, run_example(replace(nested, has_low_thresholds=False, parts=None)), report=False
    ):
        return f"nested, {differences[0]}", differences[1]
    return None


def _compare_results(expected, actual, *, report=True):
    if actual["issues"]:
        return f"{actual['issues'][0][0]} instead of a result", actual["issues"]
    (expected_text, types), (actual_text, actual_types) = (
        normalize_dataset(expected["dataset"]),
        normalize_dataset(actual["dataset"]),
    )
    actual_report = [row for row in actual["report"] if not row.startswith("check numeric_width ")]  # New in 1.0.0.
    if report and expected["report"] != actual_report:
        reports = [remove_signed_lengths(rows, expected_text) for rows in (expected["report"], actual_report)]
        if reports[0] != reports[1]:
            return "a different report", _find_first_difference(*reports)
    if types != actual_types:
        return "different types", [types, actual_types]
    expected_text, actual_text = remove_zero_signs(expected_text), remove_zero_signs(actual_text)
    if expected_text != actual_text and not _is_equal_within_tolerance(expected_text, actual_text):
        return "a different dataset", _find_first_difference(expected_text.split("\n"), actual_text.split("\n"))
    return None


def normalize_dataset(dataset):
    """Return CSV text unchanged, and Parquet, whose bytes may differ, as lossless text with its schema."""
    content = dataset.encode("latin-1")
    if not content.startswith(b"PAR1"):
        return content.decode(), None
    frame = pl.read_parquet(content)
    return frame.write_csv(), frame.schema


def _find_first_difference(*sides):
    lines = zip_longest(*sides)
    return next(
        [f"line {n}", f"reference: {a}"[:500], f"yamaa-py:  {b}"[:500]] for n, (a, b) in enumerate(lines, 1) if a != b
    )


def _is_equal_within_tolerance(*datasets):
    """Whether the datasets differ only in the column that calls the math library, and by at most a relative 1e-12."""
    expected, actual = (list(csv.reader(io.StringIO(text, newline=""))) for text in datasets)
    if expected[0][-1] != "INEXACT" or [row[:-1] for row in expected] != [row[:-1] for row in actual]:
        return False
    pairs = [(a[-1], b[-1]) for a, b in zip(expected, actual, strict=True) if a != b]
    return bool(pairs) and all(a and b and math.isclose(float(a), float(b), rel_tol=1e-12) for a, b in pairs)


def draw_example(python, name, long):
    """Return the example that `name` seeds, which is long with the probability `long`.

    A long example has many columns, so some derivation is likely to fail. It first runs on fewer records, and each
    column on which the reference fails is cleared.
    """
    random = Random(name)
    if random.random() >= long:
        return generate_example(random)
    example = generate_example(random, long=True)
    for _ in range(30):
        with write_temporary_files(replace(example, row_count=500)) as path:
            issues = run_on_reference(python, path)["issues"]
        if not issues or (classify_outcome({"issues": issues}) == "stopped" and random.random() < 0.03):
            break
        repaired = example.clear_columns(re.findall(r"columns\.([VH][0-9]+|INEXACT)", str(issues)))
        example = generate_example(random, long=True) if repaired == example else repaired
    return example


def _test_example(python, long, name):
    example = draw_example(python, name, long)
    used = feature_coverage.find_used_features(example.spec) | (
        feature_coverage.find_used_features(example.to_nested_form().spec) if example.is_also_nested else set()
    )
    used |= {"input.fixed_width", "input.skip", "output.missing"} if example.uses_file_options else set()
    if example.uses_explicit_fields:
        used |= feature_coverage.find_used_features(add_explicit_fields(example.spec, LITERAL_VALUES, Random(0), 1))
    return example.list_categories(), used, *compare_example(python, example)[:2]


def run_comparison(options):
    """Return the counts by category, the example names by kind of difference, and the features never exercised."""
    counts, differences = defaultdict(Counter), defaultdict(list)
    names = [f"{options.seed}/{number}" for number in range(options.examples)]
    end, unseen = time.monotonic() + 60 * options.minutes, set(feature_coverage.list_language_features())
    os.environ.setdefault("POLARS_MAX_THREADS", "1" if options.long < 0.1 else "2")  # Faster on small inputs.
    pool = ProcessPoolExecutor(options.jobs, get_context("spawn"), tune_garbage_collector)
    outcomes = pool.map(partial(_test_example, options.reference, options.long), names)
    with suppress(KeyboardInterrupt):
        for name, (categories, used, outcome, difference) in zip(names, outcomes, strict=True):
            for kind in ["all", *categories]:
                counts[kind].update([outcome] + ["differ"] * bool(difference))
            unseen -= used if outcome == "accepted" else set()
            if difference:
                differences[difference].append(name)
                print(f"{name} ({', '.join(categories)}): yamaa-py gives {difference}", flush=True)
            if time.monotonic() > end:
                break
    pool.shutdown(cancel_futures=True)
    return counts, differences, unseen


def report_example(options, name):
    example = draw_example(options.reference, name, options.long)
    if kind := compare_example(options.reference, example)[1]:
        budget = 60 if "long" in example.list_categories() else 400
        example = shrink_example(
            example, lambda smaller: compare_example(options.reference, smaller)[1] == kind, budget
        )
    print(f"\n## {name}: yamaa-py gives {kind or 'the same result'}", example, sep="\n")
    print(*compare_example(options.reference, example)[2] or (), sep="\n", flush=True)
    if options.keep:
        example.write(options.keep)
    return int(bool(kind))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", required=True, metavar="PYTHON", help="a Python that has yamaa 0.6.2")
    parser.add_argument("--examples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--long", type=float, metavar="FRACTION", default=0.005, help="the fraction with 5,000 to 140,000 records"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="the number of worker processes")
    parser.add_argument("--minutes", type=float, default=math.inf, help="the time limit")
    parser.add_argument("--shown", type=int, default=1, help="examples to shrink and print per kind of difference")
    parser.add_argument("--only", metavar="NAME", help="shrink and print one example of a run with the same --long")
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="write the files of the last example shown")
    options = parser.parse_args()
    if options.only:
        return report_example(options, options.only)
    counts, differences, unseen = run_comparison(options)
    print(f"{'':16}{'generated':>10}", *(f"{name:>9}" for name in _OUTCOMES))
    for kind, count in sorted(counts.items()):
        print(f"{kind:16}{count.total() - count['differ']:10}", *(f"{count[name]:9}" for name in _OUTCOMES), flush=True)
    print(
        f"Accepted examples used all but {len(unseen)} of {len(feature_coverage.list_language_features())} features:",
        *sorted(unseen)[:40],
    )
    for names in differences.values():
        for name in names[: options.shown]:
            report_example(options, name)
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
