"""Waits for a change to a file that a review site depends on. Other files, such as logs, are ignored."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from time import time_ns

from watchfiles import Change, watch

from yamaa.diagnostics import Diagnostic
from yamaa.reports.review_site.directories import walk_directories
from yamaa.reports.review_site.site import ReviewSite

_DEFINITION_SUFFIXES = (".yaml", ".yml", ".py")
_BENCHMARK_PARTS = {"README.md", "input", "expected", "prompts", "solutions"}
_TIMEOUT_MILLISECONDS = 200


def wait_for_change(site: ReviewSite, errors: Sequence[Diagnostic], since_ns: int, stop_event: Event) -> bool:
    """Return True once a source of `site` has changed after the time `since_ns`, or False once `stop_event` is set.

    `errors` are those of a rebuild that failed after `site` was built.
    """
    sources = {*site.sources, *(error.location.file for error in errors if error.location)}
    sources |= {path.resolve() for path in sources}

    def is_source(path: Path) -> bool:
        if path.name.startswith((".", "~$")):
            return False
        if path.suffix == ".json" and (path.name.startswith("review") or {*path.parents} & site.review_directories):
            return True
        if site.has_benchmarks and _BENCHMARK_PARTS.intersection(path.parts[len(site.root.parts) :]):
            return True
        return path in sources or path.suffix in _DEFINITION_SUFFIXES

    def is_modified(path: Path) -> bool:
        try:
            status = path.stat()
        except OSError:
            return site.sources.get(path, False) and not errors
        return any(since_ns <= each <= time_ns() for each in (status.st_mtime_ns, status.st_ctime_ns))

    while not stop_event.is_set():
        roots = [site.root, site.index.parent, *site.review_directories]
        directories = {directory for directory, _ in walk_directories(roots)}
        directories |= {next(filter(Path.is_dir, path.parents), path) for path in sources}
        intervals = watch(
            *directories,
            watch_filter=None,
            stop_event=stop_event,
            rust_timeout=_TIMEOUT_MILLISECONDS,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=True,
        )
        with suppress(FileNotFoundError):  # a directory was removed before the watcher started
            for number, changes in enumerate(intervals):
                paths = [Path(name) for _, name in changes]
                if not number:  # the watcher has only just started, so earlier changes are found by their time
                    files = [*sources, *(file for _, files in walk_directories(roots) for file in files)]
                    paths += filter(is_modified, filter(is_source, files))
                if any(is_source(path) and not path.is_dir() for path in paths):
                    return True
                if any(change == Change.added and Path(name).is_dir() for change, name in changes):
                    break
    return False
