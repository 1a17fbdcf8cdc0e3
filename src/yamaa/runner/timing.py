"""Times the phases of a run, and reports each to the progress callback."""

__lazy_modules__ = ["yamaa.table"]

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.table import Table
from yamaa.types import Type

ProgressCallback = Callable[[dict[str, Any]], object]

_SCHEMA = {"name": Type.STR, "phase": Type.STR, "started_ms": Type.FLOAT, "elapsed_ms": Type.FLOAT, "outcome": Type.STR}


class PhaseTimer:
    def __init__(self, progress: ProgressCallback | None = None) -> None:
        if not (progress is None or callable(progress)):
            raise Error(
                Diagnostic(Condition.VALUE_NOT_PERMITTED, f"`progress` must be a function, but is {progress!r}")
            )
        self.progress, self.started = progress, perf_counter()
        self.labels: dict[Path, str] = {}
        """The name in the events of each specification that is not named after its dataset."""
        self.rows: list[dict[str, Any]] = []
        self._failure: Diagnostic | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"progress": None}

    @property
    def has_failed(self) -> bool:
        """Whether the callback has raised."""
        return self._failure is not None

    @contextmanager
    def time_phase(self, name: str | None, phase: str) -> Iterator[None]:
        self.emit_event(name=name, phase=phase, kind="start")
        start, outcome = perf_counter(), "failed"
        try:
            yield
            outcome = "succeeded"
        finally:
            times = {"started_ms": (start - self.started) * 1000, "elapsed_ms": (perf_counter() - start) * 1000}
            self.rows.append({"name": name, "phase": phase, **times, "outcome": outcome})
            self.emit_event(name=name, phase=phase, kind="end", outcome=outcome)

    def emit_event(self, **event: Any) -> None:
        """Once the callback has raised, it is not called again and no phase starts."""
        if self._failure and event["kind"] == "start":
            raise Error(self._failure)
        try:
            if self.progress and not self._failure:
                self.progress({"outcome": None, "number": None, "rows": None} | event)
        except KeyboardInterrupt, SystemExit:
            self.progress = None
            raise
        except Exception as error:
            context = {"code": "host_progress_failure", "host_error": type(error).__name__, "host_message": str(error)}
            message = f"the `progress` callback raised {error!r}"
            self._failure = Diagnostic(Condition.ENGINE_REJECTED, message, context=context, cause=error)
            raise Error(self._failure) from error

    def make_table(self, names: Collection[str] | None = None) -> Table:
        """Return the phases that have one of `names`, or all of them."""
        return Table.from_rows([row for row in self.rows if names is None or row["name"] in names], _SCHEMA)
