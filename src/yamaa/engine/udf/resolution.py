"""Resolves a module name to a project module, without importing it or consulting `sys.modules`.

A project module is one that the project may edit: it lies beside the project file, or on the Python path outside an
installation directory. Every other module is shared with the host process.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from importlib import machinery
from importlib.machinery import FileFinder, ModuleSpec
from pathlib import Path

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
_INSTALLATION_DIRECTORIES = {"site-packages", "dist-packages"}


class ProjectFinder:
    """Base class of the `sys.meta_path` entries that resolution skips, because they call it."""


def find_project_module(name: str, project_directory: Path) -> ModuleSpec | None:
    """Return the spec of the top-level project module `name`, or None if the name is shared or does not resolve.

    An installed module takes precedence. Otherwise `project_directory` precedes the Python path, which may contain
    the directory of another project.
    """
    if name in sys.stdlib_module_names or name in ("yamaa", "__main__"):
        return None
    finders = [finder for finder in sys.meta_path if not isinstance(finder, ProjectFinder)]
    on_path = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
    local = find_module_in(name, [str(project_directory)])
    if not on_path:
        return local
    if local and local.origin and not on_path.origin:  # A regular module precedes a namespace package.
        return local
    if _is_shared(on_path):
        return None
    return local if local and (local.origin or not on_path.origin) else on_path


def find_module_in(name: str, directories: Iterable[str]) -> ModuleSpec | None:
    """Search `directories` for the last component of `name`, bypassing the import system's cached listings."""
    namespace_directories: list[str] = []
    for directory in directories:
        if spec := FileFinder(directory, *_LOADERS).find_spec(name):
            if spec.loader:
                return spec
            namespace_directories += spec.submodule_search_locations or []
    if not namespace_directories:
        return None
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = namespace_directories
    return spec


def is_installation_path(path: str) -> bool:
    return not _INSTALLATION_DIRECTORIES.isdisjoint(Path(path).parts)


def _is_shared(spec: ModuleSpec) -> bool:
    """Return whether a module is installed, or cannot be loaded twice in one process, like a compiled extension."""
    directories: Sequence[str] = list(spec.submodule_search_locations or [])
    if spec.origin and not (spec.origin.endswith(".py") and Path(spec.origin).is_file()):
        return True
    if any(map(is_installation_path, [spec.origin] if spec.origin else directories)):
        return True
    file_names = (name for directory in directories for _, _, names in os.walk(directory) for name in names)
    return bool(spec.origin) and any(name.endswith((".so", ".pyd")) for name in file_names)
