"""Value constraints that the transport formats, XPT and Dataset-JSON, have in common."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from yamaa.diagnostics import Condition, Diagnostic, SourceLocation, format_count
from yamaa.formats.options import OutputDataset
from yamaa.kernels.casts import to_text

MAX_TEXT_BYTES = 200
DEFAULT_CREATION_TIME = datetime(1970, 1, 1)
"""The creation time of a file outside a submission. It is fixed so that the output is reproducible."""


def validate_text_values(
    dataset: OutputDataset, location: SourceLocation | None = None, *, ascii: bool, xpt: bool
) -> Iterator[Diagnostic]:
    """Report text that a transport file cannot store. If `ascii` is true, also apply the rules for submissions."""
    for text in dataset.frame.select(pl.col(pl.String)):
        violations = {f"is over {MAX_TEXT_BYTES} bytes long": text.str.len_bytes() > MAX_TEXT_BYTES}
        if ascii:
            violations["is not printable ASCII"] = text.str.contains("[^ -~]")
        if xpt:
            violations["has a trailing space, which XPT does not preserve"] = text.str.ends_with(" ")
        if xpt and ascii:
            violations["is an empty string, which XPT stores as missing"] = text == ""
        for reason, mask in violations.items():
            hint = "Change the value in its derivation. Values are never truncated or replaced."
            yield from report_invalid_values(
                Condition.TRANSPORT_TEXT_INVALID, dataset, text, mask, reason, hint, location
            )


def report_invalid_values(
    condition: Condition,
    dataset: OutputDataset,
    values: pl.Series,
    mask: pl.Series,
    reason: str,
    hint: str,
    location: SourceLocation | None,
) -> Iterator[Diagnostic]:
    """Yield one diagnostic for the `values` that `mask` selects, or nothing if it selects none."""
    if mask.any():
        indices = mask.arg_true()
        samples = zip(indices.head(5), to_text(values.gather(indices.head(5))), strict=True)
        examples = tuple(f"row {index + 1}: {text[:60]!r}{'...' * (len(text) > 60)}" for index, text in samples)
        message = f"in {format_count(len(indices), 'row')}, {dataset.name}.{values.name} {reason}"
        context = {"dataset": dataset.name, "column": values.name, "count": len(indices)}
        yield Diagnostic(condition, message, location, hint, "output", examples=examples, context=context)
