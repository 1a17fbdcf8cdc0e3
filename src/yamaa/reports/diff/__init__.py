"""`diff`: what changed between two versions of a study, and whether the data or a rule did it."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from yamaa.api.project import Project, load
from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.reports.diff.builds import StudyBuilder
from yamaa.reports.diff.datasets import diff_dataset
from yamaa.reports.diff.inputs import diff_inputs
from yamaa.reports.diff.report import StudyDiff
from yamaa.reports.diff.rules import find_function_changes, find_outdated_reviews
from yamaa.reports.diff.versions import StudyVersion, load_directory_version, load_revision_version
from yamaa.reports.mapping_spec.changes import describe_changes
from yamaa.reports.mapping_spec.impact import analyze_impact
from yamaa.reports.mapping_spec.plans import list_definition_files
from yamaa.reports.mapping_spec.sheets import build_sheets
from yamaa.system.paths import make_relative_path

__all__ = ["StudyDiff", "diff"]


def diff(
    old: PathLike,
    new: PathLike = ".",
    *,
    project: PathLike | None = None,
    old_data: PathLike | None = None,
    reviews: PathLike | None = None,
) -> StudyDiff:
    """Compare two versions of a study. Each is a project's or specification's path, or else a git revision.

    A revision refers to the study at `project`, which defaults to the other version's path or the current directory.
    `old_data` is a directory with the data files that the revision `old` lacks. `reviews` is a further directory of
    saved reviews. Both versions are built in memory, and nothing is written into either.
    """
    data_directory, review_directory = _require_directory("old_data", old_data), _require_directory("reviews", reviews)
    paths = [None if _is_revision(side) else to_absolute_path(side) for side in (old, new)]
    if data_directory and paths[0]:
        message = f"`old_data` applies only if `old` is a git revision, but {format_path(paths[0])} is a path"
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, message))
    with TemporaryDirectory() as old_directory, TemporaryDirectory() as new_directory:
        versions = []
        sides = zip((old, new), paths, (old_directory, new_directory), (data_directory, None), strict=True)
        for side, path, directory, data in sides:
            if path:
                versions.append(load_directory_version(path))
            else:
                target = load(project or paths[0] or paths[1] or ".")
                versions.append(load_revision_version(str(side), target, Path(directory).resolve(), data))
        return _diff_versions(versions[0], versions[1], review_directory)


def _is_revision(side: PathLike) -> bool:
    return isinstance(side, str) and not os.path.lexists(to_absolute_path(side))


def _require_directory(parameter: str, path: PathLike | None) -> Path | None:
    if path is not None and not to_absolute_path(path).is_dir():
        raise Error(Diagnostic(Condition.RESOURCE_PATH_MISSING, f"`{parameter}` is {path}, which is not a directory"))
    return None if path is None else to_absolute_path(path)


def _diff_versions(old: StudyVersion, new: StudyVersion, review_directory: Path | None) -> StudyDiff:
    old_plans, new_plans = [*old.plans.values()], [*new.plans.values()]
    old_sheets = build_sheets(old_plans, is_project=isinstance(old.target, Project))
    new_sheets = build_sheets(new_plans, is_project=isinstance(new.target, Project))
    builder, function_changes = StudyBuilder(), [*find_function_changes(old, new)]
    changed_code = [rule for _, rules in function_changes for rule in rules]
    directories = {version.working_directory / "reviews" for version in (old, new)}
    outdated_reviews, warnings = find_outdated_reviews(old, new, filter(None, [*directories, review_directory]))
    return StudyDiff(
        old=old.label,
        new=new.label,
        rules=[*describe_changes(old_sheets, new_sheets), *(change for change, _ in function_changes)],
        impact=analyze_impact(old_plans, new_plans, changed_code),
        outdated_reviews=outdated_reviews,
        inputs=diff_inputs(old, new, builder.get_file_hash),
        datasets={name: diff_dataset(name, old, new, builder) for name in new.plans | old.plans},
        warning_diagnostics=warnings,
        study_files=[file for version in (old, new) for file in _list_study_files(version)],
    )


def _list_study_files(version: StudyVersion) -> list[Path]:
    """Return the files in the working tree that the version reads or writes."""
    files = [
        file
        for plan in version.plans.values()
        for file in (*list_definition_files(plan), *plan.loaded.input_paths, plan.loaded.output_path)
    ]
    directory = version.target.path.parent
    return [version.working_directory / make_relative_path(file, directory) for file in files]
