"""The results that yamaa 1.0.0 changed. The reference of the comparison is 0.6.2, which still has the former ones.

An example that differs from the reference runs again with the former rules patched in. If it then agrees, the release
explains the difference. Each new rule has its own tests, as the reference is no oracle for it.
"""

import csv
import io
import json
import re
from contextlib import ExitStack, contextmanager
from copy import replace
from functools import partial
from unittest.mock import patch

import polars as pl

from yamaa.compiler.binder import expressions
from yamaa.compiler.metadata import origins
from yamaa.compiler.plan import nodes
from yamaa.engine.expressions import aggregates, arithmetic, durations, lookups
from yamaa.formats import type_coercion
from yamaa.kernels import casts, numbers
from yamaa.types import Type

_ZERO = re.compile(r" *(?<![\w.])-?(0(?:\.0)?)(?![\w.:])")
_NEGATIVE_ZERO = re.compile(r"(?<![\w.])-0(?![\w.:])")


@contextmanager
def use_former_rules(spec):
    parse_floats = partial(_parse_overflow_as_missing, casts._parse_floats)
    patches = [
        # The mean of equal values was their sum divided by their count.
        patch.object(aggregates, "_compute_mean", aggregates._compute_ordered_mean),
        patch.dict(aggregates._VALUE_AGGREGATORS, MEAN=aggregates._compute_ordered_mean),
        # Only the fixed tolerance made a tie.
        patch.object(numbers, "_MAX_TIE_DIGITS", 0),
        # A point needed digits on both sides, and a numeral that overflows was missing.
        patch.object(casts, "_NUMBER", r"\A[+-]?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?\z"),
        patch.object(casts, "_parse_floats", parse_floats),
        patch.dict(casts._PARSERS, {Type.FLOAT: parse_floats}),
        # A zero that was read, parsed or computed kept its sign. `remove_zero_signs` covers its other sources.
        *(patch.object(module, "normalize_floats", _remove_non_finite) for module in (aggregates, arithmetic)),
        *(patch.object(module, "clear_zero_signs", lambda floats: floats) for module in (casts, type_coercion)),
        # A parsed datetime had all six components.
        patch.object(casts, "MINUTE_PRECISION", 6),
        # The seconds of a duration had their shortest digits.
        patch.object(durations, "format_decimals", lambda seconds, _: casts.to_text(seconds)),
        # A handler failed only on a row that reached it.
        patch.object(expressions, "validate_returned_constants", lambda *_: []),
        # Not a change of 1.0.0, but a listed difference: this engine reads such a field only for a matching record.
        patch.object(lookups, "_select_records", partial(_select_after_reading_row, lookups._select_records)),
    ]
    if any(column.get("name") == "CODED" and str(column["derivation"])[0] == "(" for column in spec["columns"]):
        # A literal in parentheses was a formula, which could have the origin Derived.
        patches.append(patch.object(origins, "_describe_conflict", lambda *_: None))
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        yield


def _parse_overflow_as_missing(parse_floats, text):
    values, failed = parse_floats(text)
    overflows = text.str.contains(casts._NUMBER) & text.cast(pl.Float64, strict=False).is_infinite()
    return values, failed & ~overflows.fill_null(False)


def _remove_non_finite(floats):
    return pl.when(floats.is_finite()).then(floats)


def _select_after_reading_row(select_records, lookup, context):
    """Read each value of the current row that a derivation of `lookup` names, which fails if merged records differ."""
    for step in lookup.match.steps:
        context.evaluate_all(node.value for node in step.walk() if isinstance(node, nodes.OuterReference))
    return select_records(lookup, context)


def remove_literal_zero_signs(example):
    """Return `example` with 0.0 for each literal -0.0, which is how 1.0.0 reads it."""
    documents = re.sub(r"-(0\.0)\b", r"\1", json.dumps([example.spec, example.extra_documents]))
    spec, extra_documents = json.loads(documents)
    return replace(example, spec=spec, extra_documents=extra_documents)


def remove_signed_lengths(report, dataset):
    """Remove from `report` the max_length of each column that has a -0 in the CSV text `dataset`."""
    if "-0" not in dataset:
        return report
    columns = zip(*csv.reader(io.StringIO(dataset, newline="")), strict=False)
    signed = tuple(f"column {name} " for name, *cells in columns if any(map(_NEGATIVE_ZERO.search, cells)))
    return [re.sub(r"\w+ \[\]$", "", row) if row.startswith(signed) else row for row in report]


def remove_zero_signs(text):
    """Rewrite each -0 as 0, and remove the padding before any zero, because the sign took one of its spaces."""
    return _ZERO.sub(r"\1", text)
