"""`yamaa_domain()`: runs a specification and returns Polars frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from yamaa.api.specification import PathLike, spec, to_absolute_path
from yamaa.compiler.model.spec import Specification
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.runner.results import Run
from yamaa.system.paths import is_same_file

if TYPE_CHECKING:
    import polars as pl


def yamaa_domain(path: PathLike, *, inputs: Mapping[str, object] | None = None) -> DomainRun:
    """Run a specification immediately. The result's tables are Polars frames."""
    try:
        to_absolute_path(path).stat()
    except FileNotFoundError:
        raise
    except OSError:  # The run reports it.
        pass
    return DomainRun(spec(path).run_with_conversions(inputs or {}))


@dataclass(frozen=True, repr=False)
class DomainRun:
    run: Run

    @property
    def output(self) -> pl.DataFrame | None:
        """None after a failure."""
        return self.run.frame

    @property
    def issues(self) -> pl.DataFrame:
        return self.run.issues.to_polars()

    @property
    def warnings(self) -> pl.DataFrame:
        return self.run.warnings.to_polars()

    @property
    def inputs(self) -> dict[str, pl.DataFrame]:
        return self.run.inputs

    input = inputs

    @property
    def spec(self) -> Specification | None:
        return self.run.plan.loaded.spec if self.run.plan else None

    def save(self, path: PathLike | None = None) -> Path:
        """Write the dataset to `path`, or as the specification says. Raises after a failure."""
        if path is None:
            return Path(self.run.save()[-1])
        target, plan = to_absolute_path(path), self.run.plan
        if plan and any(
            is_same_file(target, other) for other in [*plan.loaded.layer_paths, *(i.path for i in plan.inputs.values())]
        ):
            raise Error(
                Diagnostic(Condition.ARTIFACT_PATH_COLLISION, f"{format_path(target)} is read by this specification")
            )
        return Path(self.run.save_dataset(target))

    def __repr__(self) -> str:
        return repr(self.run)
