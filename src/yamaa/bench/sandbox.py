"""Runs a submitted script, which reads /app/input and writes /app/output."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from yamaa.bench.languages import Language
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.system.processes import add_resource_limits, kill_process_tree

Isolation = Literal["bubblewrap", "user", "none"]
"""`user` is for a container without network access: the script runs as the user nobody, in the real /app."""

_NOBODY_UID = 65534
_MAX_FILE_MEGABYTES = 512
_SYSTEM_PATHS = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/R")
_ISOLATION_FLAGS = (
    "--unshare-all --die-with-parent --new-session --cap-drop ALL --uid 1000 --gid 1000 --proc /proc --dev /dev"
)


@dataclass(frozen=True)
class Sandbox:
    isolation: Isolation
    seconds: float = 300
    megabytes: int = 4096
    hidden: Sequence[Path] = ()
    """Directories to hide from the script, even if they are inside a mounted system directory."""

    def run(self, script: bytes, language: Language, inputs: Path, app: Path) -> str | None:
        """Run `script` on `inputs` in the empty directory `app`. Return the reason if it fails, or else None."""
        shutil.copytree(inputs, app / "input")
        for name in "output", "tmp":
            (app / name).mkdir()
        root = Path("/app") if self.isolation == "bubblewrap" else app
        (app / language.script).write_bytes(re.sub(rb"(?<![\w./])/app\b", lambda _: root.as_posix().encode(), script))
        command = [str(language.interpreter), str(root / language.script)]
        options: dict[str, Any] = {"cwd": app}
        if self.isolation != "none":
            options["env"] = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
            options["env"] |= dict.fromkeys(["HOME", "TMPDIR"], str(root / "tmp"))
        if self.isolation == "bubblewrap":
            command = [*self._build_bubblewrap_command(Path(command[0]), app), *command]
        elif self.isolation == "user":
            options |= {"user": _NOBODY_UID, "group": _NOBODY_UID, "extra_groups": []}
            for path in app, *app.rglob("*"):
                os.chown(path, _NOBODY_UID, _NOBODY_UID)
        command = add_resource_limits(command, self.megabytes, _MAX_FILE_MEGABYTES)
        return self._run_process(command, options)

    def _run_process(self, command: Sequence[str], options: dict[str, Any]) -> str | None:
        with TemporaryFile() as log:
            null = subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=null, stdout=null, stderr=log, start_new_session=True, **options)
            try:
                status = process.wait(self.seconds)
            except subprocess.TimeoutExpired:
                return f"the script did not end within {self.seconds:g} seconds"
            finally:
                kill_process_tree(process)
            return f"the script ended with status {status}{_read_log_tail(log)}" if status else None

    def _build_bubblewrap_command(self, interpreter: Path, app: Path) -> list[str]:
        visible = _find_interpreter_paths(interpreter)
        mounts = [["--bind", app / "tmp", path] for path in ("/tmp", "/dev/shm")]
        mounts += [["--bind", app / "tmp", "/app/tmp"], ["--bind", app / "output", "/app/output"]]
        mounts += [["--ro-bind", path, f"/app/{path.name}"] for path in (app / "input", *app.glob("result.*"))]
        mounts += [["--ro-bind", path, path] for path in visible]
        # Hide this package too, so that the script cannot call the engine.
        for directory in (path.resolve() for path in (Path(__file__).parents[1], *self.hidden)):
            mount_roots = [root for root in (Path("/usr"), *visible) if directory.is_relative_to(root.resolve())]
            mounts += [
                ["--tmpfs", root / directory.relative_to(root.resolve())] for root in mount_roots if directory.is_dir()
            ]
        arguments = (str(argument) for mount in mounts for argument in mount)
        return [*_build_base_command(), *arguments, "--remount-ro", "/", "--chdir", "/app"]


def choose_isolation(trusted: bool) -> Isolation:
    """Use bubblewrap if it is available. Otherwise raise `Error`, unless the script is `trusted`."""
    if (reason := probe_bubblewrap()) is None:
        return "bubblewrap"
    if trusted:
        return "none"
    hint = "Install bubblewrap, or pass --trusted to run the script with your own permissions."
    raise Error(Diagnostic(Condition.SANDBOX_UNAVAILABLE, f"a script needs a sandbox, and {reason}", None, hint))


@cache
def probe_bubblewrap() -> str | None:
    """Return the reason why bubblewrap is unavailable, or None if it works."""
    if not shutil.which("bwrap"):
        return "bubblewrap (bwrap) is not on PATH"
    probe = subprocess.run([*_build_base_command(), "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False)
    return f"bubblewrap does not work here ({probe.stderr.strip()})" if probe.returncode else None


def _build_base_command() -> Iterator[str]:
    yield from [str(shutil.which("bwrap")), *_ISOLATION_FLAGS.split()]
    for path in map(Path, _SYSTEM_PATHS):
        yield from ["--symlink", str(path.readlink())] if path.is_symlink() else ["--ro-bind-try", str(path)]
        yield str(path)


def _find_interpreter_paths(interpreter: Path) -> list[Path]:
    """Return the paths outside the system directories that `interpreter` needs."""
    if str(interpreter) == sys.executable:
        needed = [Path(sys.base_prefix), Path(sys.prefix)]
    else:
        prefix = interpreter.parents[1]
        needed = [prefix if (prefix / "lib" / "R").is_dir() else interpreter]
    system = [path for path in needed if path == Path("/") or any(map(path.is_relative_to, _SYSTEM_PATHS))]
    return [path for path in dict.fromkeys(needed) if path not in system]


def _read_log_tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 600))
    lines = log.read().decode(errors="replace").strip().splitlines()[-4:]
    return "".join("\n    " + "".join(filter(str.isprintable, line)) for line in lines)
