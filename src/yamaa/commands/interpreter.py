"""The garbage collector, shutdown and thread pool settings of the `yamaa` command.

They affect the whole process, so only its entry point applies them. The library never does.
"""

import gc
import os
import sys
from importlib.machinery import ExtensionFileLoader
from itertools import compress, count
from types import GeneratorType, ModuleType

import click

PROCESS_OWNER = object()
"""The `obj` of a command's context if the process is the command's own."""

_YOUNG_GENERATION_THRESHOLD = 100_000
"""Imports and planning allocate many objects that stay alive, which the default of 2,000 would scan repeatedly."""
_MEMORY_ONLY_EXTENSIONS = ("_polars", "msgspec", "numpy", "polars", "psutil", "xxhash", "yaml")
"""Extension modules whose objects own no resource other than memory."""
_RESOURCE_OWNING_STDLIB_EXTENSIONS = {"_dbm", "_gdbm", "_sqlite3"}
_FUNCTION_IMPORTER = "yamaa.engine.udf.importer"
"""No code of a project has run unless this module is loaded."""


def limit_polars_threads(context: click.Context, parameter: click.Parameter, threads: int | None) -> int | None:
    """The callback of `--threads`. Polars sizes its one thread pool from the environment when it is first used."""
    if threads and context.obj is PROCESS_OWNER:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    return threads


def tune_garbage_collector() -> None:
    gc.set_threshold(_YOUNG_GENERATION_THRESHOLD)


def schedule_fast_exit(status: int) -> None:
    """Exit with `status` at the first collection of the shutdown, which skips the deallocation of all modules.

    By then threads have been joined, exit handlers have run and the standard streams have been flushed.
    """

    def exit_if_safe(phase: str, info: object) -> None:
        if sys.is_finalizing():
            gc.callbacks.remove(exit_if_safe)
            # A project function may, for example, have left a file open with unflushed content.
            if not (_has_unknown_extension() or (_FUNCTION_IMPORTER in sys.modules and _has_pending_finalizer())):
                os._exit(status)

    gc.callbacks.append(exit_if_safe)


def _has_unknown_extension() -> bool:
    """An object of an extension module can release a resource on deallocation without defining `__del__`."""
    safe_modules = sys.stdlib_module_names - _RESOURCE_OWNING_STDLIB_EXTENSIONS
    return any(
        # `object.__getattribute__` does not trigger the import of a lazily loaded module.
        isinstance(object.__getattribute__(module, "__dict__").get("__loader__"), ExtensionFileLoader)
        for name, module in list(sys.modules.items())
        if issubclass(type(module), ModuleType)
        and name.partition(".")[0] not in safe_modules
        and not name.startswith(_MEMORY_ONLY_EXTENSIONS)
    )


def _has_pending_finalizer() -> bool:
    """Return whether any object defines `__del__`, except finished generators and the standard streams."""
    streams: list[object] = [sys.__stdin__, sys.__stdout__, sys.__stderr__]
    for attribute in ("buffer", "raw"):
        streams += [getattr(stream, attribute, None) for stream in streams]
    objects = gc.get_objects()
    types = list(map(type, objects))
    finalizable_types = {each for each in set(types) if hasattr(each, "__del__")}
    return any(
        all(each is not stream for stream in streams) and (type(each) is not GeneratorType or each.gi_suspended)
        for each in map(objects.__getitem__, compress(count(), map(finalizable_types.__contains__, types)))
    )
