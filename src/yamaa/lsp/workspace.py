"""The server's mutable state: the open files, the catalog, and the diagnostics that are pending or published."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from copy import replace
from dataclasses import dataclass, field
from pathlib import Path

from yamaa.diagnostics import Diagnostic, SourceLocation
from yamaa.lsp.buffers import Buffers
from yamaa.lsp.catalog import Catalog, find_yaml_files
from yamaa.lsp.snapshot import Snapshot

EDIT_DELAY_SECONDS = 0.01
"""The pause after an edit, in which the completion request of the same keystroke is answered first."""
DEPENDENT_DELAY_SECONDS = 0.25
"""The further pause before the dependents of the edited file are checked."""


@dataclass
class Workspace:
    """Its methods run on the event loop. Only `Snapshot.check_entry` runs in another thread."""

    publish: Callable[[Path, list[Diagnostic], Buffers], None]
    roots: list[Path] = field(default_factory=list)
    texts: dict[Path, str] = field(default_factory=dict)
    """The text of each open file."""
    _catalog: Catalog = field(default_factory=Catalog)
    _results: dict[Path, list[Diagnostic]] = field(default_factory=dict)
    """By entry file."""
    _published: dict[Path, list[Diagnostic]] = field(default_factory=dict)
    _changed_paths: dict[Path, None] = field(default_factory=dict)
    """The files that have changed since the catalog read them."""
    _edited_paths: dict[Path, None] = field(default_factory=dict)
    _pending_entries: dict[Path, None] = field(default_factory=dict)
    _task: asyncio.Task[None] | None = None

    def create_snapshot(self, *, updates_catalog: bool = True) -> Snapshot:
        """Without `updates_catalog`, the links between files may predate the last edit."""
        buffers = Buffers(self.texts)
        if changed_paths := [*self._changed_paths] if updates_catalog else []:
            old, self._catalog = self._catalog, self._catalog.with_files(changed_paths, buffers)
            self._changed_paths.clear()
            for path in changed_paths:
                self._pending_entries |= dict.fromkeys(old.list_dependents(path) + self._catalog.list_dependents(path))
        return Snapshot(buffers, self._catalog)

    def open_file(self, path: Path, text: str) -> None:
        """Find the files around `path`, and check those that are connected with it."""
        self.texts[path] = text
        project_directories = (each for each in path.parents if (each / "project.yaml").is_file())
        roots = [*self.roots, next(project_directories, path.parent)]
        outermost = [root for root in dict.fromkeys(roots) if not any(other in root.parents for other in roots)]
        found = [path, *(file for root in outermost for file in find_yaml_files(root))]
        self._catalog = self._catalog.with_files(found, Buffers(self.texts))
        self._pending_entries |= dict.fromkeys(self._catalog.list_connected([path]))
        self.mark_changed([path])

    def mark_changed(self, paths: Iterable[Path]) -> None:
        """Schedule a check of the YAML files `paths`, and of their dependents."""
        self._changed_paths |= (changed := dict.fromkeys(paths))
        self._edited_paths |= changed
        if self._task:
            self._task.cancel()
        self._task = asyncio.get_running_loop().create_task(self._update_diagnostics())

    def mark_inputs_changed(self) -> None:
        """Schedule a check of every checked file, because the header of an input may have changed."""
        self._pending_entries |= dict.fromkeys(self._results)
        self.mark_changed([])

    async def _update_diagnostics(self) -> None:
        """A later edit cancels this task, and its successor takes over whatever is still pending."""
        await asyncio.sleep(EDIT_DELAY_SECONDS)
        snapshot = self.create_snapshot()
        catalog = snapshot.catalog
        self._results = {entry: result for entry, result in self._results.items() if catalog.is_entry(entry)}
        for path in [*self._edited_paths]:
            # A consumer also reports the errors in its producer's file, but is checked again only later.
            for entry in self._pending_entries.keys() & self._results.keys() if path in self.texts else ():
                self._results[entry] = [each for each in self._results[entry] if _get_file(each) != path]
            for entry in catalog.list_entries(path) if path in self.texts else ():
                await self._check_entry(snapshot, entry)
            self._publish_changes(snapshot.buffers, path)
            del self._edited_paths[path]
        await asyncio.sleep(DEPENDENT_DELAY_SECONDS)
        relevant = catalog.list_connected([*self.texts, *self._results])
        for entry in sorted(self._pending_entries, key=lambda entry: catalog.get_type(entry) == "project"):
            if catalog.is_entry(entry) and entry in relevant:
                await self._check_entry(snapshot, entry)
                self._publish_changes(snapshot.buffers)
            self._pending_entries.pop(entry, None)

    async def _check_entry(self, snapshot: Snapshot, entry: Path) -> None:
        try:
            diagnostics = await asyncio.to_thread(snapshot.check_entry, entry)
        except asyncio.CancelledError:
            snapshot.is_outdated = True
            raise
        except Exception:  # the other files must still be checked
            logging.getLogger(__name__).exception("cannot check %s", entry)
            diagnostics = []
        self._results[entry] = [replace(each, location=each.location or SourceLocation(entry)) for each in diagnostics]
        self._pending_entries.pop(entry, None)

    def _publish_changes(self, buffers: Buffers, edited_path: Path | None = None) -> None:
        """Publish each file whose diagnostics changed, and `edited_path` even if its diagnostics did not."""
        by_file: dict[Path, list[Diagnostic]] = {path: [] for path in self._published}
        by_file |= {edited_path: []} if edited_path in self.texts and edited_path else {}
        for diagnostic in dict.fromkeys(each for result in self._results.values() for each in result):
            by_file.setdefault(_get_file(diagnostic), []).append(diagnostic)
        for path, diagnostics in by_file.items():
            if path == edited_path or diagnostics != self._published.get(path):
                self.publish(path, diagnostics, buffers)
        self._published = {path: diagnostics for path, diagnostics in by_file.items() if diagnostics}

    def get_diagnostics(self, path: Path) -> list[Diagnostic]:
        """Return the published diagnostics of `path` whose lines have not been edited since."""
        buffers = Buffers(self.texts)
        return [
            each
            for each in self._published.get(path, [])
            if each.location and each.location.line_text == buffers.get_line(path, each.location.line)
        ]


def _get_file(diagnostic: Diagnostic) -> Path:
    assert diagnostic.location
    return diagnostic.location.file
