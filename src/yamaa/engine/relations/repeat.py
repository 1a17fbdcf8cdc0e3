"""The rule of `Repeat`."""

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.system.memory import get_available_memory

SOURCE_INDEX_KEY = "#source index"
"""The key of each repeated record's row index in the input of the `Repeat`."""

_MAX_RECORDS = 2**31
"""Row indices have 32 bits."""
_MIN_BYTES_PER_RECORD = 64


def execute_repeat(node: nodes.Repeat, context: EvaluationContext) -> Batch:
    copies = (
        pl.DataFrame({"count": _evaluate_counts(node, context)})
        .with_row_index("source")
        .filter(pl.col("count") > 0)
        .select("source", index=pl.int_ranges(1, pl.col("count") + 1))
        .explode("index")
    )
    batch = context.batch.take(copies["source"])
    batch.values[SOURCE_INDEX_KEY] = Vector(copies["source"])
    batch.values[node.make_index_reference(node.location).key] = Vector(copies["index"])
    return batch


def _evaluate_counts(node: nodes.Repeat, context: EvaluationContext) -> pl.Series:
    """Return the count of each record, or zeros after recording that their sum is too large."""
    values, errors = context.evaluate(node.count), context.execution.log.errors
    counts = values.series.fill_null(-1)
    if not errors:  # Otherwise a missing count may be the consequence of an earlier error.
        message = f"the `count` of {node.name} is missing or negative"
        hint = (
            f"Remove such records with the `filter` of an intermediate, and name that as the `dataset` of {node.name}."
        )
        context.record_error(counts < 0, Condition.INVALID_REPEAT_COUNT, node.count, message, {"count": values}, hint)
    counts = counts.clip(0)
    limit = min(get_available_memory() // _MIN_BYTES_PER_RECORD or _MAX_RECORDS, _MAX_RECORDS)
    if counts.cast(pl.Float64).sum() <= limit:
        return counts
    message = f"the `count` of {node.name} gives more records than fit in memory"
    context.record_error(counts == counts.max(), Condition.ENGINE_REJECTED, node.count, message, {"count": values})
    return counts * 0
