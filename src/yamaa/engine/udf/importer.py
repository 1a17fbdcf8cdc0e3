"""Imports a private copy of a project's modules, isolated from other projects and from the host process."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from threading import RLock
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from yamaa.engine.udf.code import FunctionCode
from yamaa.engine.udf.resolution import ProjectFinder, find_module_in, find_project_module, is_installation_path

_ACTIVATION_LOCK = RLock()
"""`sys.modules` is global, and project code need not be thread-safe."""


class ProjectImporter(ProjectFinder):
    """The modules of one run. They are in `sys.modules` only while `activate()` is in effect."""

    def __init__(self, code: FunctionCode) -> None:
        self._code = code
        self._top_level_names = set(code.top_level_names)
        self._modules: dict[str, ModuleType] = {}
        self._added_paths: list[str] = []
        if code.has_dynamic_imports:
            names = {path.name.partition(".")[0] for path in code.project_directory.glob("[!.]*")}
            self._top_level_names |= {name for name in names if find_project_module(name, code.project_directory)}

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Let project code run and import. On exit, restore the host's modules and Python path."""
        with _ACTIVATION_LOCK:
            host_modules, host_paths = self._remove_modules(), list(sys.path)
            sys.modules.update(self._modules)
            sys.path[:0] = self._added_paths
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                added_paths = [path for path in sys.path if path not in host_paths]
                self._added_paths = [path for path in added_paths if not is_installation_path(path)]
                sys.path[:] = [*host_paths, *filter(is_installation_path, added_paths)]
                self._modules = self._remove_modules()
                sys.modules.update(host_modules)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Implement the `sys.meta_path` protocol. The snapshot takes precedence over the file system."""
        if module := self._code.modules.get(name):
            loader: Any = _Loader(name, str(module.path), module.source)
            return spec_from_file_location(name, module.path, loader=loader)
        if path is None:
            if spec := find_project_module(name, self._code.project_directory):
                self._top_level_names.add(name)
        else:
            spec = find_module_in(name, path) if name.partition(".")[0] in self._top_level_names else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, None)
        return spec

    def _remove_modules(self) -> dict[str, ModuleType]:
        """Remove and return the entries of `sys.modules` that have the name of a project module."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._top_level_names]
        return {name: sys.modules.pop(name) for name in names}


class Udf(NamedTuple):
    """A loaded function. Call `implementation` only while `importer.activate()` is in effect."""

    implementation: Callable[..., Any]
    importer: ProjectImporter


class _Loader(SourceFileLoader):
    """Never uses a `.pyc` file, which misses an edit that keeps the file's size and its time in seconds."""

    def __init__(self, name: str, path: str, source: bytes | None) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path) if self._source is None else self._source
        return compile(source, self.path, "exec", dont_inherit=True)
