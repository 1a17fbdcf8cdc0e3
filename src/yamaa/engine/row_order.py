"""Numbers that give the construction order of rows, whichever partition they are in."""

import polars as pl

from yamaa.compiler.passes.partition_keys import MAX_SEQUENCE_NUMBER, get_leading_input, get_sequence_offsets
from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.engine.vectors.batch import SOURCE_SEQUENCE_KEY, TEMPLATE_KEY, Batch
from yamaa.engine.vectors.vector import compute_elementwise


def get_sequence_numbers(batch: Batch, plan: LogicalPlan) -> tuple[pl.Series, str]:
    """Return numbers that ascend in row construction order, and the name of the input that they derive from.

    Rows with equal numbers come from one record, so they are in one partition and already in order.
    """
    if batch.outer:
        outer, name = get_sequence_numbers(batch.outer[0], plan)
        return outer.gather(batch.outer[1]), name
    numbers, first_input = batch.get_record_numbers(), get_leading_input(plan.templates[0].driver)
    if source_sequence := batch.values.get(SOURCE_SEQUENCE_KEY):
        numbers["SELF"] = source_sequence
    if TEMPLATE_KEY not in batch.values:
        name = [*numbers][-1]  # A join lists its left input last.
        return numbers[name].series, first_input if source_sequence else name
    leading = {
        template.number: numbers[name]
        for template in plan.templates
        if (name := get_leading_input(template.driver)) in numbers
    }
    # A plan whose offsets exceed the limit is never partitioned, so its numbers are not used.
    offsets = [min(offset, MAX_SEQUENCE_NUMBER) for offset in get_sequence_offsets(plan)]

    def combine_numbers(template: pl.Expr, *records: pl.Expr) -> pl.Expr:
        return pl.coalesce(
            pl.when(template == number).then(record.cast(pl.Int64) + offsets[number])
            for number, record in zip(leading, records, strict=True)
        )

    return compute_elementwise(combine_numbers, batch.values[TEMPLATE_KEY], *leading.values()).series, first_input
