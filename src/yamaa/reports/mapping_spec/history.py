"""Builds the Revision history and Changes sheets from git."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from yamaa.describe.lines import BULLET, Line
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.reports.mapping_spec.changes import describe_changes, describe_stale_methods, mark_changed_rows
from yamaa.reports.mapping_spec.impact import analyze_impact
from yamaa.reports.mapping_spec.repository import Commit, GitError, find_repository_root
from yamaa.reports.mapping_spec.sheets import Row, Sheet
from yamaa.reports.mapping_spec.versions import Checkout, SpecVersion, VersionLoader, WorkingVersion

HISTORY_COLUMNS = ["Version", "Date", "Author", "Description", "Reviewer", "Sign-off"]
_UNREADABLE_VERSION_NOTE = "This version cannot be read. Its changes are listed with the next one that can."
_SHALLOW_CLONE_NOTE = (
    "The history is incomplete, because this is a shallow clone. The author and date of this version, and all earlier "
    "versions, are unknown. Run git fetch --unshallow to get them."
)


@dataclass
class _HistoryEntry:
    commit: Commit | None
    """None denotes the working tree."""
    hash: str | None
    """None if the version cannot be loaded."""
    changes: list[Line] | None = None
    """The changes after the previous readable version, or None if there is no such version."""


class _HistoryReader:
    """Reads the versions of one document, newest first. Only the latest one that it has read stays in memory."""

    def __init__(self, working_version: WorkingVersion, checkout: Checkout) -> None:
        self.entries = [_HistoryEntry(None, working_version.hash)]
        self._loader = VersionLoader(working_version, checkout)
        self._later_entry, self._later_version = self.entries[0], cast(SpecVersion, working_version)

    def read_commit(self, commit: str) -> str | None:
        """Add the version at `commit`, and return the next commit to read."""
        version = self._loader.load_commit(commit)
        if not (change := self._loader.find_last_change()):
            return None
        self.entries.append(_HistoryEntry(change, version.hash if version else None))
        if version:
            self._later_entry.changes = _describe_version_changes(version, self._later_version)
            self._later_entry, self._later_version = self.entries[-1], version
        return change.parents[0] if change.parents else None


def build_history_sheets(versions: Sequence[WorkingVersion]) -> list[Sheet]:
    """Build a sheet for each of `versions`, with a row for each commit that changed its meaning, oldest first."""
    histories: dict[WorkingVersion, list[_HistoryEntry] | GitError] = {}
    versions_by_root, find_root = defaultdict[Path, list[WorkingVersion]](list), cache(find_repository_root)
    for version in versions:
        try:
            versions_by_root[find_root(version.target.path.parent)].append(version)
        except GitError as error:
            histories[version] = error
    for members in versions_by_root.values():
        try:
            with TemporaryDirectory() as directory:
                histories |= _read_histories(members, Checkout(members[0].target.path.parent, Path(directory)))
        except GitError as error:
            histories |= dict.fromkeys(members, error)
    return [_build_history_sheet(version, histories[version]) for version in versions]


def _read_histories(
    versions: Sequence[WorkingVersion], checkout: Checkout
) -> dict[WorkingVersion, list[_HistoryEntry] | GitError]:
    """The readers advance together, newest commit first, so that they share the checkout of each commit."""
    histories: dict[WorkingVersion, list[_HistoryEntry] | GitError] = {}
    readers: dict[WorkingVersion, _HistoryReader] = {}
    pending = defaultdict(list, {checkout.head: [*versions]})
    while pending:
        commit = checkout.repository.find_newest_commit(pending)
        for version in pending.pop(commit):
            try:
                reader = readers[version] = readers.get(version) or _HistoryReader(version, checkout)
                histories[version] = reader.entries
                if next_commit := reader.read_commit(commit):
                    pending[next_commit].append(version)
            except GitError as error:
                histories[version] = error
    return histories


def _build_history_sheet(working_version: WorkingVersion, history: list[_HistoryEntry] | GitError) -> Sheet:
    entries: list[tuple[Commit | None, list[Line]]]
    if isinstance(history, GitError):
        # The reason may name a directory, which does not belong in a document that is sent out.
        reason = re.split(r""" (?:at |in )?['"(]|: """, str(history))[0]
        note = Line(f"No git history could be read for this specification: {reason}.")
        entries = [(None, [note, Line(working_version.hash, "Hash:")])]
    else:
        entries = [*_describe_versions(reversed(history))]
    rows = []
    for number, (commit, change_lines) in enumerate(entries, 1):
        name = f"{number} ({commit.id[:8]})" if commit else "Draft"
        date, author = (commit.date, _format_authors(commit)) if commit and not commit.is_boundary else ("", "")
        rows.append(Row("", name, [name, date, author, change_lines, "", ""]))
    return Sheet("Revision history", [*HISTORY_COLUMNS], rows)


def _format_authors(commit: Commit) -> str:
    return ", ".join(dict.fromkeys(each.author for each in commit.merged or [commit]))


def _describe_commit(commit: Commit | None) -> list[Line]:
    if not commit:
        return [Line("Not yet committed.")]
    if commit.is_boundary:
        return [Line(_SHALLOW_CLONE_NOTE)]
    merged = [Line(f"{each.id[:8]}, {each.date}, {each.author}: {each.subject}", BULLET, 1) for each in commit.merged]
    return [Line(commit.subject), *[Line(f"{commit.author} merged:")] * bool(merged), *merged]


def _describe_versions(entries: Iterable[_HistoryEntry]) -> Iterator[tuple[Commit | None, list[Line]]]:
    """Yield the changes of each version. An unchanged version is omitted, unless the previous one was unreadable."""
    follows_unreadable = False
    for entry in entries:
        commit, changes, lines = entry.commit, entry.changes, _describe_commit(entry.commit)
        if not entry.hash:
            yield commit, [*lines, Line(_UNREADABLE_VERSION_NOTE)]
        elif commit and commit.is_boundary:
            yield commit, [*lines, Line(entry.hash, "Hash:")]
        elif changes is None or changes or follows_unreadable:
            if changes is None:
                changes = [Line("First version that can be read." if follows_unreadable else "First version.")]
            elif follows_unreadable and changes:
                changes = [Line("These changes include those of the unreadable versions above."), *changes]
            yield commit, [*lines, *(changes or [Line("No rule changed.")]), Line(entry.hash, "Hash:")]
        follows_unreadable = not entry.hash


def _describe_version_changes(before: SpecVersion, after: SpecVersion) -> list[Line]:
    if before is after:
        return []
    change_lines = [line for change in describe_changes(before.sheets, after.sheets) for line in change.lines]
    return (
        change_lines
        if change_lines or before.hash == after.hash
        else [Line("Only details that these sheets do not show changed.")]
    )


def mark_changes(sheets: Sequence[Sheet], working_version: WorkingVersion, since: str) -> Sheet:
    """Mark the rows of `sheets` that are new or changed after revision `since`, and return the Changes sheet."""
    target = working_version.target
    try:
        with TemporaryDirectory() as directory:
            loader = VersionLoader(working_version, checkout := Checkout(target.path.parent, Path(directory)))
            version, existed = loader.load_commit(checkout.repository.resolve_revision(since)), loader.exists
    except GitError as error:
        hint = "Name a commit, tag or branch of the git repository that contains the specification."
        raise Error(
            Diagnostic(
                Condition.UNKNOWN_REVISION, f"`since` is {since!r}, which git cannot resolve: {error}", None, hint
            )
        ) from None
    if existed and not version:
        message = f"{target.path.name} is invalid or incomplete at revision {since}"
        raise Error(
            Diagnostic(
                Condition.UNKNOWN_REVISION, message, None, "Set `since` to a revision at which `yamaa check` passes."
            )
        )
    before, after = version.sheets if version else [], working_version.sheets
    impact = analyze_impact(version.plans if version else [], working_version.plans)
    mark_changed_rows(sheets, before, after, impact, f"Since {since}")
    changes = [change.lines for change in describe_changes(before, after)]
    changes += [[line] for line in describe_stale_methods(impact)]
    rows = [Row("", "", [lines]) for lines in changes or [[Line("Nothing that these sheets show has changed.")]]]
    return Sheet("Changes", [f"Changes since {since}"], rows)
