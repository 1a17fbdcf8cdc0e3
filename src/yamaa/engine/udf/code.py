"""Collects the source of a dataset's functions by static analysis, without executing it.

The build record hashes this snapshot, and the importer executes it, on every worker. The analysis also decides
whether the results depend on the arguments and the snapshot alone. It is conservative: code that could read a file,
the environment or the clock is "untracked", and its dataset is always rebuilt.
"""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from yamaa.compiler.model.project import FunctionFile
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.engine.udf.resolution import find_module_in, find_project_module

PURE_MODULES = frozenset({
    "__future__", "abc", "array", "base64", "binascii", "bisect", "calendar", "cmath", "collections", "contextlib",
    "copy", "csv", "dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools", "hashlib",
    "heapq", "hmac", "itertools", "json", "math", "numbers", "operator", "re", "statistics", "string", "struct",
    "textwrap", "types", "typing", "unicodedata", "warnings", "zlib",
})  # fmt: skip
"""Standard modules that read no external state, except through `_IMPURE_ATTRIBUTES`."""
_IMPURE_ATTRIBUTES = frozenset({
    "now", "today", "utcnow", "astimezone", "fromtimestamp", "timestamp", "samples", "kde_random", "os", "sys",
    "random", "__builtins__", "__globals__", "__loader__", "__spec__",
})  # fmt: skip
_IMPURE_NAMES = frozenset({"open", "eval", "exec", "globals", "__import__", "__builtins__", "__loader__", "__spec__"})
_IMPURE_CALLS = frozenset({"input", "hash", "id"})
"""Builtins whose names are also common as variables, and therefore count only when called."""
_DYNAMIC_IMPORT_NAMES = frozenset({
    "import_module", "__import__", "exec", "run_path", "run_module", "spec_from_file_location", "SourceFileLoader",
    "addsitedir",
})  # fmt: skip
_INACTIVE_CONDITIONS = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class SourceModule(NamedTuple):
    path: Path
    source: bytes


@dataclass
class FunctionCode:
    """The project modules that some functions import, directly or indirectly, at any time."""

    project_directory: Path
    entry_modules: list[str]
    modules: dict[str, SourceModule] = field(default_factory=dict)
    top_level_names: set[str] = field(default_factory=set)
    """The top-level project modules and packages, including namespace packages."""
    untracked_reason: str | None = None
    """Why the results may depend on more than the arguments and `modules`, or None if they cannot."""
    has_dynamic_imports: bool = False
    """Whether the code may import project modules that `modules` lacks."""
    runs_in_r: bool = False

    @property
    def paths(self) -> list[Path]:
        return [module.path for _, module in sorted(self.modules.items())]

    def list_importable_files(self) -> list[Path]:
        """Return `paths` and, if the code imports dynamically, every other Python file of the project."""
        paths = dict.fromkeys(self.paths)
        for directory, subdirectories, names in self.project_directory.walk() if self.has_dynamic_imports else []:
            subdirectories[:] = sorted(name for name in subdirectories if _is_source_directory(directory / name))
            paths |= {directory / name: None for name in sorted(names) if name.endswith(".py")}
        return list(paths)


def list_entry_modules(functions: Iterable[FunctionFile]) -> list[str]:
    """Return the names of the modules that hold the Python implementations of `functions`."""
    targets = (function.implementations.get(LocatedStr("python"), "") for function in functions)
    return sorted({target.rpartition(".")[0] for target in targets} - {""})


def collect_function_code(entry_modules: list[str], project_directory: Path) -> FunctionCode:
    """Read `entry_modules` and the project modules that they import. Any error is left for the import to report."""
    collector = _CodeCollector(FunctionCode(project_directory, entry_modules))
    for name in entry_modules:
        collector.add_import(name, "the implementation")
    while collector.pending:
        collector.analyze_module(*collector.pending.pop())
    return collector.code


class _CodeCollector:
    def __init__(self, code: FunctionCode) -> None:
        self.code = code
        self.specs: dict[str, ModuleSpec | None] = {}
        self.pending: list[tuple[ModuleSpec, Path]] = []

    def mark_untracked(self, reason: str) -> None:
        self.code.untracked_reason = self.code.untracked_reason or reason

    def add_import(self, name: str, importer: str) -> None:
        if not self.resolve_module(name) and name.partition(".")[0] not in PURE_MODULES:
            self.mark_untracked(f"{importer} imports {name}")

    def resolve_module(self, name: str) -> ModuleSpec | None:
        """Return the spec if `name` is a project module, and queue it and its parent packages for analysis."""
        if name not in self.specs:
            if "." in name:
                parent = self.resolve_module(name.rpartition(".")[0])
                spec = parent and find_module_in(name, parent.submodule_search_locations or [])
            elif spec := find_project_module(name, self.code.project_directory):
                self.code.top_level_names.add(name)
            self.specs[name] = spec
            if spec and spec.origin:
                self.pending.append((spec, Path(spec.origin).absolute()))
        return self.specs[name]

    def analyze_module(self, spec: ModuleSpec, path: Path) -> None:
        if path.suffix != ".py":
            return self.mark_untracked(f"{path.name} is compiled code")
        try:
            self.code.modules[spec.name] = module = SourceModule(path, path.read_bytes())
            with warnings.catch_warnings(action="ignore"):  # The import reports each SyntaxWarning.
                tree = ast.parse(module.source)
        except OSError, SyntaxError, ValueError, RecursionError, MemoryError:
            return self.mark_untracked(f"{path.name} cannot be parsed")
        for node in _walk_active_nodes(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.add_import(alias.name, path.name)
            elif isinstance(node, ast.ImportFrom):
                self.add_from_import(node, spec.parent or "", path.name)
            if name := _find_impure_name(node):
                self.mark_untracked(f"{path.name} uses {name}")
            self.code.has_dynamic_imports |= _is_dynamic_import(node)
        return None

    def add_from_import(self, node: ast.ImportFrom, package: str, importer: str) -> None:
        try:
            name = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return self.mark_untracked(f"{importer} has an invalid relative import")
        self.add_import(name, importer)
        members = [alias.name for alias in node.names]
        if members == ["*"] and (spec := self.specs[name]):  # `__all__` may list any submodule.
            directories = map(Path, spec.submodule_search_locations or [])
            members = [path.stem for directory in directories for path in sorted(directory.glob("[!.]*"))]
        for member in members:
            if member != "__init__":
                self.resolve_module(f"{name}.{member}")
        return None


def _is_source_directory(directory: Path) -> bool:
    """Return False for a hidden directory and for a virtual or conda environment."""
    markers = (directory / "pyvenv.cfg", directory / "conda-meta")
    return not (directory.name.startswith(".") or any(map(os.path.exists, markers)))


def _walk_active_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield every node except those in blocks that an import never executes."""
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        is_inactive = isinstance(node, ast.If) and ast.unparse(node.test) in _INACTIVE_CONDITIONS
        stack += reversed(node.orelse if isinstance(node, ast.If) and is_inactive else [*ast.iter_child_nodes(node)])


def _find_impure_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) if name in _IMPURE_NAMES:
            return name
        case ast.Call(func=ast.Name(id=name)) if name in _IMPURE_CALLS:
            return name
        case ast.Attribute(attr=name) | ast.alias(name=name) if name in _IMPURE_ATTRIBUTES:
            return name
        case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=str(name)), *_]):
            return name if name in _IMPURE_ATTRIBUTES else None
    return None


def _is_dynamic_import(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value=ast.Name(id="sys"), attr="path"):
            return True
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name in _DYNAMIC_IMPORT_NAMES
    return False
