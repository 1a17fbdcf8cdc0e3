"""A Harbor environment on bubblewrap, for checking exported tasks where no container engine runs.

It substitutes the host's interpreters for the Dockerfiles, and needs root like a container.
Harbor imports it: harbor run -e bubblewrap_environment:Bubblewrap. YAMAA_PYTHON_FOLDERS lists the
project's environment and then its base installation.
"""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

DIRECTORIES = ["app", "tests", "solution", "logs", "tmp"]
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/R"]


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self):
        if not (self.environment_dir / "Dockerfile").is_file():
            raise FileNotFoundError(self.environment_dir / "Dockerfile")

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for directory in [*DIRECTORIES, "logs/agent", "logs/verifier", "logs/artifacts"]:
            (self.root / directory).mkdir()
        for line in (self.environment_dir / "Dockerfile").read_text().splitlines():
            if line.startswith("COPY "):
                _, source, target = line.split()
                await self.upload_dir(self.environment_dir / source, target)

    async def stop(self, delete):
        shutil.rmtree(self.root)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        pythons = os.environ["YAMAA_PYTHON_FOLDERS"].split(os.pathsep)
        arguments = ["--unshare-net", "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        arguments += [argument for name in DIRECTORIES for argument in ("--bind", self.root / name, f"/{name}")]
        # Directories that bubblewrap creates implicitly are inaccessible to the verifier's unprivileged user.
        parents = sorted({parent for path in [*SYSTEM, *pythons] for parent in Path(path).parents[:-1]})
        arguments += [argument for parent in parents for argument in ("--perms", "755", "--dir", parent)]
        arguments += [argument for path in [*SYSTEM, *pythons] for argument in ("--ro-bind-try", path, path)]
        process = await asyncio.create_subprocess_exec(
            *[shutil.which("bwrap"), *arguments, "--chdir", cwd or "/app", "/bin/bash", "-c", command],
            env={"PATH": f"{pythons[0]}/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8", **(env or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)

    def get_host_path(self, path):
        return self.root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        self.get_host_path(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, self.get_host_path(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.get_host_path(target_dir), symlinks=True, dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.get_host_path(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.get_host_path(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)
