"""A partitioned run: shuffle the inputs, execute each partition and merge the results."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from yamaa.compiler.plan.nodes import LogicalPlan
from yamaa.compiler.plan.partitioning import PartitioningScheme
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.engine.analysis.guard_findings import enforce_guards
from yamaa.engine.executor import Executor
from yamaa.engine.partitioned.merge import MergedOutput
from yamaa.engine.partitioned.partition import PartitionResult, execute_partition
from yamaa.engine.partitioned.results import (
    merge_check_results,
    merge_findings,
    merge_partition_results,
    merge_warnings,
)
from yamaa.engine.partitioned.shuffle import BatchSource, PartitionedJob, ShuffleResult, partition_inputs
from yamaa.engine.partitioned.spill import SpillFile, read_blocks
from yamaa.engine.partitioned.workers import WorkerPool
from yamaa.engine.udf.code import FunctionCode
from yamaa.system.files import is_writable_directory


class PartitionedRun:
    """Spills to a hidden directory beside the output, which is deleted when this object is finalized."""

    def __init__(
        self,
        plan: LogicalPlan,
        scheme: PartitioningScheme,
        partition_count: int,
        workers: WorkerPool,
        code: FunctionCode | None,
    ) -> None:
        self.workers, self.executor = workers, Executor(plan)
        self.output: MergedOutput | None = None
        self.warnings: list[Diagnostic] = []
        output_directory = next(directory for directory in plan.loaded.output_path.parents if directory.is_dir())
        self.job = PartitionedJob(plan, scheme, partition_count, output_directory, code)
        with self.report_disk_errors():
            is_usable = workers.is_remote or is_writable_directory(output_directory)
            directory = Path(tempfile.mkdtemp(prefix=".yamaa-parts-", dir=output_directory if is_usable else None))
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        self.job = PartitionedJob(plan, scheme, partition_count, directory, code)

    @contextmanager
    def report_disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = (
                f"cannot write the partitions to {format_path(self.job.spill_directory)}: {error.strerror or error}"
            )
            hint = (
                "Mount that directory at the same path on each worker."
                if self.workers.is_remote
                else "Free disk space."
            )
            raise Error(Diagnostic(Condition.PUBLICATION_FAILED, message, None, hint, "output")) from error

    def partition_inputs(self, inputs: Mapping[str, BatchSource | pl.DataFrame]) -> ShuffleResult:
        with self.report_disk_errors():
            spill = SpillFile(self.job.spill_directory)
            sources = {
                name: partial(read_blocks, [spill.append(source)]) if isinstance(source, pl.DataFrame) else source
                for name, source in inputs.items()
            }
            return self.workers.run_task(partition_inputs, self.job, sources)

    def execute_partitions(
        self, shuffled: ShuffleResult, allowed: Collection[str], on_progress: Callable[[int, int | None], object]
    ) -> Executor:
        """Execute each partition, and call `on_progress` with its number and output row count.

        `allowed` names the guards that only warn.
        """
        results: dict[int, PartitionResult] = {}
        required_stages: dict[int, int] = {}
        pending = [*range(self.job.partition_count)]
        with self.report_disk_errors():
            while pending:
                completed = self.workers.map_tasks(
                    execute_partition, self.job, [(shuffled.partitions[index], required_stages) for index in pending]
                )
                for index, result in zip(pending, completed, strict=True):
                    results[index] = result
                    on_progress(index + 1, result.output and result.output.height)
                required_stages = _merge_earliest_stages(
                    [required_stages, *(result.evaluated_stages for result in results.values())]
                )
                pending = [index for index, result in results.items() if _needs_rerun(result, required_stages)]
            checks = [
                (partial_checks,)
                for partial_checks in zip(*(result.checks for result in results.values()), strict=False)
            ]
            self.executor = merge_partition_results(
                self.job, [*results.values()], self.workers.map_tasks(merge_check_results, self.job, checks)
            )
        if not self.executor.log.errors:
            findings = merge_findings(self.job, [result.guard_findings for result in results.values()])
            enforce_guards(self.executor, findings, allowed)
        if not self.executor.log.errors:
            self.warnings = self.workers.run_task(merge_warnings, self.job, [*results.values()])
            self.output = MergedOutput.from_runs(
                [result.output for result in results.values() if result.output], self.job.plan
            )
        for path in {
            block.path for partition in shuffled.partitions for blocks in partition.values() for block in blocks
        }:
            path.unlink(missing_ok=True)
        return self.executor


def _merge_earliest_stages(evaluated_stages: list[dict[int, int]]) -> dict[int, int]:
    stages = sorted((stage, index) for evaluated in evaluated_stages for index, stage in evaluated.items())
    return {index: stage for stage, index in reversed(stages)}


def _needs_rerun(result: PartitionResult, required_stages: Mapping[int, int]) -> bool:
    """Return whether the partition completed a stage without evaluating a relation that another one required."""
    return any(
        stage < min(len(result.stages), result.evaluated_stages.get(index, stage + 1))
        for index, stage in required_stages.items()
    )
