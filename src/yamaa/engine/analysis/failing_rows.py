"""The table of the rows that caused an error or violated a check."""

__lazy_modules__ = ["yamaa.engine.expressions.casts", "yamaa.table"]

from collections.abc import Iterable, Mapping

import polars as pl

from yamaa.compiler.plan.nodes import RECORD_NUMBER, LogicalPlan
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.log import RowError
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.table import Table
from yamaa.types import Type

_HEADER_COLUMNS = ("_dataset", "_condition", "_spec_path")


def get_violated_warning_checks(executor: Executor) -> list[RowError]:
    """Return a `RowError` for each violated check with `severity: warning`."""
    return [
        executed.error
        for executed in executor.executed_checks
        if executed.result.failure_count and executed.check.severity == "warning"
    ]


def collect_failing_rows(executors: Iterable[Executor]) -> Table:
    frames = [
        _build_failing_rows(error, executor.plan)
        for executor in executors
        for error in [*executor.log.errors, *get_violated_warning_checks(executor)]
    ]
    header = pl.DataFrame(schema=dict.fromkeys(_HEADER_COLUMNS, pl.String))
    return Table(lambda: pl.concat([header, *unify_dtypes(frames)], how="diagonal"))


def _build_failing_rows(error: RowError, plan: LogicalPlan) -> pl.DataFrame:
    header = dict(zip(_HEADER_COLUMNS, (plan.name, str(error.condition), error.location.path), strict=True))
    columns = gather_batch_rows(error.batch, error.row_indices, plan, error.context_columns)
    return pl.DataFrame({name: [text] * len(error.row_indices) for name, text in header.items()} | columns)


def gather_batch_rows(
    batch: Batch, row_indices: pl.Series, plan: LogicalPlan, context_columns: Mapping[str, Vector]
) -> dict[str, pl.Series]:
    """Return the columns derived so far, then the record numbers, the input fields read and `context_columns`."""
    batch_values = batch.values
    vectors = {name: batch_values[name] for name in [*plan.keys, *plan.columns] if name in batch_values}
    vectors |= {f"_{name}_record": numbers for name, numbers in batch.get_record_numbers().items()}
    vectors |= {key: values for key, values in batch_values.items() if RECORD_NUMBER not in key}
    vectors |= {name: values for name, values in context_columns.items() if name not in vectors}
    return {name: _cast_to_storable(values.gather(row_indices)) for name, values in vectors.items()}


def _cast_to_storable(values: pl.Series) -> pl.Series:
    """Cast `values` to a column type, so that the table can be saved."""
    if values.dtype.is_integer():
        return values.cast(pl.Int64)
    return _cast_to_text(values) if values.dtype in (pl.Struct, pl.Boolean, pl.Null) else values


def _cast_to_text(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Boolean, pl.Null):
        return values.cast(pl.String)
    return cast_vector(Vector(values), Type.STR)[0].series.alias(values.name)


def unify_dtypes(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Cast to text each column whose type differs between `frames`."""
    dtypes = {column.name: column.dtype for frame in frames for column in frame}
    conflicting_names = {column.name for frame in frames for column in frame if column.dtype != dtypes[column.name]}
    return [
        frame.with_columns(_cast_to_text(column) for column in frame if column.name in conflicting_names)
        for frame in frames
    ]
