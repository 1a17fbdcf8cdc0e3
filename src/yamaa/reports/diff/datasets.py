"""Compares one dataset between two versions, and attributes each change to the data, a rule or both."""

from yamaa.qc.compare.datasets import ComparedDataset
from yamaa.reports.diff.builds import StudyBuilder
from yamaa.reports.diff.tables import Causes, TableComparison, TableDiff, assign_single_cause, find_causes
from yamaa.reports.diff.versions import StudyVersion

_MAX_LISTED_ERRORS = 3


def diff_dataset(name: str, old: StudyVersion, new: StudyVersion, builder: StudyBuilder) -> TableDiff:
    builds = {version: builder.build_dataset(name, version, version) for version in (old, new) if name in version.plans}
    old_frame, new_frame = (builds[version].frame if version in builds else None for version in (old, new))
    if old_frame is None or new_frame is None:
        errors = [
            f"It cannot be built in {version.label}: {error}"
            for version, build in builds.items()
            for error in build.errors[:_MAX_LISTED_ERRORS]
        ]
        old_count, new_count = (None if frame is None else frame.height for frame in (old_frame, new_frame))
        return TableDiff(
            name, "failed" if errors else "added" if new in builds else "removed", errors, old_count, new_count
        )
    # The new keys may not have existed before, or may not have been unique then.
    candidates = (new.plans[name].keys, old.plans[name].keys)
    shared = [keys for keys in candidates if all(key in old_frame and key in new_frame for key in keys)]
    keys = max(shared, key=len, default=[])
    comparison = TableComparison(ComparedDataset(name, old_frame), ComparedDataset(name, new_frame), keys)
    causes, notes = _attribute_changes(comparison, old, new, builder)
    result = TableDiff.from_comparison(name, comparison, causes)
    result.notes += notes + ["The versions share no key, so their rows are paired by position."] * (not keys)
    return result


def _attribute_changes(
    comparison: TableComparison, old: StudyVersion, new: StudyVersion, builder: StudyBuilder
) -> tuple[Causes, list[str]]:
    """Run the old rules on the new data or, if they stop on it, the new rules on the old data."""
    name, notes = comparison.new.name, list[str]()
    has_changes = len(comparison.added_rows) or len(comparison.removed_rows) or comparison.changed_cells
    attempts = [(old, new, "data", "rule", "old rules on the new"), (new, old, "rule", "data", "new rules on the old")]
    for rules, data, first_cause, second_cause, description in attempts if has_changes else []:
        middle = builder.build_dataset(name, rules, data)
        if middle.frame is None:
            notes.append(f"A run of the {description} data stops: {middle.errors[0]}")
            continue
        notes += [f"The causes come from a run of the {description} data."] * bool(notes)
        if middle.frame is comparison.new.frame or middle.frame is comparison.old.frame:
            cause = first_cause if middle.frame is comparison.new.frame else second_cause
            return assign_single_cause(comparison, cause), notes
        return find_causes(comparison, ComparedDataset(name, middle.frame), first_cause, second_cause), notes
    return assign_single_cause(comparison, "undetermined"), notes
