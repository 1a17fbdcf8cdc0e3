"""A run with `stream=True`, which starts when its output or its result is first read."""

__lazy_modules__ = ["polars", "pyarrow", "weakref"]

import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal

import polars as pl
import pyarrow as pa

from yamaa.diagnostics import Condition, Diagnostic, Error, StateError, describe_failure
from yamaa.runner.results import Run
from yamaa.table import Table, iter_arrow_batches, to_arrow_table

_RESULT_MEMBERS = ("status", "issues", "warnings", "report", "coverage", "offenders", "timings", "save")


class StreamedRun:
    """It has the members of `Run`. Asking for one before a reader takes `output` keeps the output as a table."""

    def __init__(self, label: str, build: Callable[[], Run]) -> None:
        self._label, self._build = label, build
        self._run: Run | None = None
        self._state: Literal["unread", "kept", "reading", "consumed", "cancelled"] = "unread"

    @property
    def output(self) -> Table | None:
        return self._get_result().output if self._state == "kept" else StreamedTable(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # A debugger or notebook that probes for a method must not start the run.
            raise AttributeError(name)
        return getattr(self._get_result(), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_RESULT_MEMBERS]

    def __repr__(self) -> str:
        return repr(self._get_result())

    def __reduce__(self) -> tuple[object, ...]:
        return object.__new__, (Run,), self._get_result().__getstate__()

    def _build_once(self) -> Run:
        try:
            self._run = self._run or self._build()
        except KeyboardInterrupt, SystemExit:
            self._state = "cancelled"
            raise
        return self._run

    def _get_result(self) -> Run:
        if self._state in ("reading", "cancelled"):
            raise self._make_state_error()
        run = self._build_once()
        if self._state == "unread":
            self._state = "kept"
        return run

    def _get_kept_output(self) -> Table:
        if self._state == "consumed":
            raise self._make_state_error()
        run = self._get_result()
        if run.output is None:
            raise Error(*run.errors, action=f"read {self._label}")
        return run.output

    def _make_state_error(self) -> StateError:
        if self._state == "cancelled":
            return StateError(action=f"read {self._label}: operation cancelled")
        message = "a reader has not reached its end" if self._state == "reading" else "it has already been read"
        diagnostic = Diagnostic(Condition.STREAM_CONSUMED, f"the output is a stream, and {message}")
        return StateError(diagnostic, action=f"read {self._label}")

    def _require_readable(self) -> None:
        if self._state not in ("unread", "kept"):
            raise self._make_state_error()

    def _take_stream(self) -> bool:
        """Return whether the reader consumes the stream. A kept output can be read any number of times."""
        self._require_readable()
        if self._state == "unread":
            self._state = "reading"
        return self._state == "reading"

    def _open_reader(self, *, is_deferred: bool) -> Any:
        """With `is_deferred`, the reader takes the stream at its first batch instead of now."""
        self._require_readable()
        run = self._build_once()
        schema = pa.schema([]) if run.errors else to_arrow_table(next(run.iter_frames()).clear()).schema
        is_owner = not is_deferred and self._take_stream()

        def cancel_run() -> None:
            if is_owner and self._state == "reading":
                self._state = "cancelled"

        def read_batches() -> Iterator[Any]:
            nonlocal is_owner
            is_owner = self._take_stream() if is_deferred else is_owner
            try:
                yield from self._iter_batches(run)
            finally:
                cancel_run()

        batches = read_batches()
        weakref.finalize(batches, cancel_run)  # A generator that never started does not run its `finally`.
        return pa.RecordBatchReader.from_batches(schema, batches)

    def _iter_batches(self, run: Run) -> Iterator[Any]:
        """The stream ends with its last batch, because a reader need not ask for another."""
        remaining_rows = run.row_count or 0
        with describe_failure(f"read {self._label}"):
            try:
                if run.errors:
                    raise Error(*run.errors)
                for number, batch in enumerate(iter_arrow_batches(run.iter_frames()), 1):
                    event = {"phase": "output", "kind": "batch", "number": number, "rows": batch.num_rows}
                    run.timer.emit_event(name=self._label, **event)
                    if not (remaining_rows := remaining_rows - batch.num_rows):
                        self._end_stream()
                    yield batch
            except Error as error:
                run.errors = error.errors
                self._end_stream()
                raise
        self._end_stream()

    def _end_stream(self) -> None:
        if self._state == "reading":
            self._state = "consumed"


class StreamedTable(Table):
    """A table that the Arrow C stream interface consumes, unless it has already been read whole."""

    def __init__(self, run: StreamedRun) -> None:
        self._run, self._rows = run, None

    @property
    def _frame(self) -> pl.DataFrame:
        return self._run._get_kept_output()._frame

    @property
    def labels(self) -> dict[str, str]:  # type: ignore[override]
        plan = self._run._build_once().plan
        return plan.labels if plan else {}

    def __reduce__(self) -> tuple[object, ...]:
        return object.__new__, (Table,), self._run._get_kept_output().__getstate__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._run._open_reader(is_deferred=False).__arrow_c_stream__(requested_schema)

    def export_stream(self, address: int) -> None:
        """Fill the ArrowArrayStream at `address`. R calls this at each `$output`, so only reading takes the stream."""
        self._run._open_reader(is_deferred=True)._export_to_c(address)
