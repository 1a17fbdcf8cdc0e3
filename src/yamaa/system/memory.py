"""The amount of memory that this process can still allocate."""

__lazy_modules__ = ["psutil"]

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")


def get_available_memory() -> int:
    """Return the available bytes, within any Linux cgroup or `ulimit` limit, or 0 if they are unknown."""
    try:
        available, resident = psutil.virtual_memory().available, psutil.Process().memory_info().rss
    except OSError, psutil.Error:
        return 0
    return int(max(0, min([available, *(limit - resident for limit in _read_linux_limits())])))


def _read_linux_limits() -> Iterator[int]:
    """Yield the resource limits of this process, and the limits of its cgroup (v1 or v2) and that group's ancestors."""
    yield from map(int, re.findall(r"Max (?:address space|data size)\s+(\d+)", _read_kernel_file("proc/self/limits")))
    for v1_controller, name in re.findall(r"(?m)^\d+:(memory)?:/(.*)", _read_kernel_file("proc/self/cgroup")):
        file_name = "memory.limit_in_bytes" if v1_controller else "memory.max"
        for group in (Path(name), *Path(name).parents):
            limit = _read_kernel_file(f"sys/fs/cgroup/{v1_controller}/{group}/{file_name}")
            yield from map(int, re.findall(r"\d+", limit))


def _read_kernel_file(name: str) -> str:
    """Return the text of a file under /proc or /sys, or an empty string on a system that lacks it."""
    with suppress(OSError):
        return (_ROOT / name).read_text("utf-8", "replace")
    return ""
