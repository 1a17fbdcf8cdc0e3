"""Makes the imports of chosen packages lazy on Python 3.15, which more than halves the import time of Polars.

This changes the whole process, so only the entry point of the `yamaa` command applies it. `sys.set_lazy_imports` would
also defer the imports of a project's functions, which may rely on their side effects.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_LAZY_PACKAGES = {"logging", "msgspec", "polars", "yamaa"}


class _AllModules:
    def __contains__(self, name: object) -> bool:
        return True


class _LazyPackage(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing a submodule sets the attribute of that name on its package.

        After a lazy `from .int_range import int_range`, that would replace the function, so it is ignored.
        """
        if not (name in vars(self) and value is sys.modules.get(f"{self.__name__}.{name}", self)):
            super().__setattr__(name, value)


class _LazyImportLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return _LazyPackage(spec.name) if spec.submodule_search_locations else None

    def exec_module(self, module: ModuleType) -> None:
        code = self.get_code(module.__name__)
        assert code
        vars(module)["__lazy_modules__"] = _AllModules()
        if "__lazy_modules__" in code.co_names:  # The module's own list is assigned to another name.
            names = ("_declared_lazy_modules" if name == "__lazy_modules__" else name for name in code.co_names)
            code = code.replace(co_names=tuple(names))
        exec(code, vars(module))


class _LazyImportFinder(PathFinder):
    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] not in _LAZY_PACKAGES:
            return None
        spec = super().find_spec(fullname, path, target)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _LazyImportLoader(fullname, spec.loader.path)
        return spec


def enable_lazy_imports() -> None:
    if sys.version_info >= (3, 15):
        sys.meta_path.insert(0, _LazyImportFinder)
