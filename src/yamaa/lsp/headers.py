"""Reads the header of each input once, until its file or its declaration changes. No record is read."""

from collections.abc import Callable
from copy import replace
from typing import Any

from yamaa import formats
from yamaa.compiler.binder.context import Header
from yamaa.compiler.loader.path_validation import validate_local_path
from yamaa.compiler.plan.nodes import Scan
from yamaa.formats.reader import LogicalField
from yamaa.runner.inputs import InputProvider, make_scan_options
from yamaa.system.files import get_stat_signature
from yamaa.types import Type

_MAX_CACHE_SIZE = 1024
_CACHE: dict[object, Any] = {}


class CachedHeaders(InputProvider):
    def read_schema(self, scan: Scan) -> tuple[Header, dict[str, Type]]:
        read_schema = super().read_schema
        if scan.producer or scan.is_odm:
            return read_schema(scan)
        return _read_cached("schema", make_scan_options(scan), lambda: read_schema(scan))


def read_fields(scan: Scan, used_names: set[str]) -> list[LogicalField]:
    """Return the fields in the file of `scan`, with their stored types. `used_names` locate an irregular header."""
    validate_local_path(scan.declared.path)
    options = replace(make_scan_options(scan), types={}, projection=frozenset({*used_names, *scan.header}))
    return _read_cached("fields", options, lambda: formats.open_reader(options).fields)


def _read_cached[T](namespace: str, options: formats.ScanOptions, read: Callable[[], T]) -> T:
    """Errors are not cached, because their locations move with each edit."""
    description = repr(replace(options, location=None, projection=None))
    key = namespace, description, options.projection, get_stat_signature(options.path)
    value: T | None = _CACHE.get(key)
    if value is None:
        if len(_CACHE) >= _MAX_CACHE_SIZE:
            _CACHE.clear()
        value = _CACHE[key] = read()
    return value
