from types import SimpleNamespace

import psutil
import pytest

from yamaa.system import memory

LINUX_FILES = {"proc/self/limits": "Max address space  unlimited  unlimited", "proc/self/cgroup": "0::/job/step"}


@pytest.mark.parametrize(
    ("files", "kilobytes"),
    [
        pytest.param({}, 900, id="Windows or macOS"),
        (LINUX_FILES, 900),
        (LINUX_FILES | {"proc/self/limits": "Max address space  512000  unlimited  bytes"}, 400),
        (LINUX_FILES | {"sys/fs/cgroup/job/memory.max": "307200", "sys/fs/cgroup/job/step/memory.max": "max"}, 200),
        ({"proc/self/cgroup": "4:memory:/outside", "sys/fs/cgroup/memory/memory.limit_in_bytes": "204800"}, 100),
        ({"proc/self/limits": "Max data size  1024  unlimited  bytes"}, 0),
    ],
)
def test_available_memory_is_the_minimum_over_all_limits(tmp_path, monkeypatch, files, kilobytes):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=900 << 10))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: SimpleNamespace(rss=100 << 10))
    assert memory.get_available_memory() == kilobytes << 10


def test_this_machine_reports_available_memory():
    assert 0 < memory.get_available_memory() <= psutil.virtual_memory().total
