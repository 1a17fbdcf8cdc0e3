"""Resource limits and termination of child processes."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from yamaa.system import host


def add_resource_limits(command: Sequence[str], memory_megabytes: int, file_megabytes: int) -> list[str]:
    """Wrap `command` to limit the memory of each process and the size of each file. Windows has no such limits."""
    if host.SYSTEM == "windows":
        return list(command)
    limits = f"ulimit -d {memory_megabytes << 10}; ulimit -f {file_megabytes << 11}; ulimit -c 0"
    return ["/bin/sh", "-c", f'{limits}; exec "$@"', "sh", *command]


def kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    """Kill `process` and its descendants, and wait for it. It must have been started with `start_new_session=True`."""
    if sys.platform != "win32":
        with suppress(OSError):  # The process group has already exited.
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    process.kill()
    process.wait()
