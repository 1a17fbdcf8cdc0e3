"""Describes this installation."""

import platform
import sys
from typing import Any

from yamaa.version import LANGUAGE_VERSION, __version__

_SYSTEM_NAMES = {"darwin": "macos", "win32": "windows"}
_MACHINE_NAMES = {"amd64": "x86_64", "arm64": "aarch64"}
_host = {"host": "python", "host_version": platform.python_version()}


def set_host(name: str, version: str) -> None:
    """Name the language that embeds this interpreter, as the R package does."""
    _host.update(host=name, host_version=version)


def info() -> dict[str, Any]:
    machine = platform.machine().lower()
    return {
        "version": __version__,
        "language_versions": [LANGUAGE_VERSION],
        "features": ["csv", "parquet", "xpt", "sas7bdat", "dataset_json", "odm", "xlsx", "functions", "submission"],
        **_host,
        "platform": f"{_SYSTEM_NAMES.get(sys.platform, sys.platform)}-{_MACHINE_NAMES.get(machine, machine)}",
    }
