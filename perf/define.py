"""Time a submission with analysis results under each Define-XML version: python perf/define.py [DATASETS]."""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from compare import measure_best_times
from growth import Files, make_spec, write_study

import yamaa

DEFINE_VERSIONS = ("2.0.0", "2.1.11")
COLUMN_COUNT = 40
RESULTS_PER_DATASET = 10


def make_display(dataset: str) -> dict[str, object]:
    results = [
        {
            "id": f"R{number}",
            "description": f"Mean of C{number}",
            "reason": "SPECIFIED IN SAP",
            "purpose": "SECONDARY OUTCOME MEASURE",
            "datasets": {dataset: {"where": {"C0": [str(number)]}, "variables": [f"C{number}"]}},
            "programming_code": {"context": "R", "code": f"mean({dataset}$C{number})"},
        }
        for number in range(RESULTS_PER_DATASET)
    ]
    return {"id": f"T{dataset}", "name": f"Table {dataset}", "description": f"Summary of {dataset}", "results": results}


def write_projects(directory: Path, dataset_count: int) -> list[Path]:
    """Write and build one study, and return a project file for each of `DEFINE_VERSIONS`."""
    names, files = [f"d{number}" for number in range(dataset_count)], Files()
    for name in names:
        files |= make_spec(name, {f"C{number}": f"IN.X + {number}" for number in range(COLUMN_COUNT)})
    write_study(directory, files, is_old=False)
    yamaa.project(directory / "project.yaml").run().save()
    analysis_results = [{"displays": [make_display(name.upper()) for name in names]}]
    paths = [directory / f"{version}.yaml" for version in DEFINE_VERSIONS]
    for version, path in zip(DEFINE_VERSIONS, paths, strict=True):
        section = {"define_version": version, "analysis_results": analysis_results}
        path.write_text(json.dumps({"yamaa": "1.0", "type": "project", "parent": "project.yaml", "adam": section}))
    return paths


def save_submission(path: Path) -> None:
    yamaa.project(path).submission().save()


def main(dataset_count: int) -> None:
    print(f"{dataset_count} datasets of {COLUMN_COUNT + 1} columns, {dataset_count * RESULTS_PER_DATASET} results")
    with TemporaryDirectory() as directory:
        jobs = [partial(save_submission, path) for path in write_projects(Path(directory), dataset_count)]
        for version, seconds in zip(DEFINE_VERSIONS, measure_best_times(*jobs), strict=True):
            print(f"Define-XML {version:8}{seconds:6.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
