"""Reads earlier versions of YAML files from git, without modifying the working tree."""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

_LOCATION_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
    "GIT_QUARANTINE_PATH",
)  # fmt: skip
"""git exports these to a hook or an alias. They describe the caller's repository, relative to its directory."""
_PATHSPEC_VARIABLES = ("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
"""git refuses to combine these with `--literal-pathspecs`."""
_YAML_SUFFIXES = (".yaml", ".yml")
_LOG_OPTIONS = ("--no-show-signature", "--no-follow", "--encoding=UTF-8", "--format=%H%x00%P%x00%as%x00%aN%x00%s")


class GitError(Exception):
    """git failed or could not be started."""


class Commit(NamedTuple):
    id: str
    parents: list[str]
    date: str
    author: str
    subject: str
    is_boundary: bool = False
    """Whether it has parents that this clone lacks, so that git shows it as if it had added every file."""
    merged: tuple[Commit, ...] = ()
    """For a merge, the commits of the merged branches that changed the same files, oldest first."""


def find_repository_root(directory: Path) -> Path:
    """Return the root of the git repository that contains `directory`."""
    return Path(os.fsdecode(_run_git(directory, "rev-parse", "--show-toplevel").rstrip(b"\r\n"))).resolve()


def _get_git_environment(directory: Path) -> dict[str, str]:
    """Return an environment in which git finds the repository of `directory`, whichever the caller is working in."""
    excluded = (*_LOCATION_VARIABLES, *_PATHSPEC_VARIABLES)
    environment = {name: value for name, value in os.environ.items() if name not in excluded}
    # A work tree without a .git entry is only found through this pair.
    pair = {name: Path(os.environ[name]).resolve() for name in ("GIT_DIR", "GIT_WORK_TREE") if os.environ.get(name)}
    if len(pair) == 2 and directory.resolve().is_relative_to(pair["GIT_WORK_TREE"]):
        environment |= {name: str(path) for name, path in pair.items()}
    return environment


def _run_git(directory: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    command = ["git", "--literal-pathspecs", "--no-replace-objects", *arguments]
    environment = {**_get_git_environment(directory), **(variables or {})}
    try:
        process = subprocess.run(command, cwd=directory, input=stdin, capture_output=True, env=environment)
    except OSError as error:
        raise GitError(f"git could not be started: {error.strerror}") from None
    if process.returncode:
        raise GitError(process.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: "))
    return process.stdout


class GitRepository:
    """The repository that contains `directory`. `checkout_directory` is an empty directory for earlier versions."""

    def __init__(self, directory: Path, checkout_directory: Path) -> None:
        self.root, self.checkout_directory = find_repository_root(directory), checkout_directory
        self.run_git = partial(_run_git, self.root)
        self._checked_out_commit, self._checked_out_blobs = "", dict[str, bytes]()
        self._commit_blobs: dict[str, bytes] = {}
        """Every file of the commit that is checked out."""
        self._extra_paths: set[str] = set()
        self._unmodified_files: set[Path] | None = None
        self._relative_paths: dict[Path, str | None] = {}

    def get_relative_paths(self, files: Iterable[Path]) -> list[str]:
        """Return the repository-relative paths of those `files` that are in the working tree or the checkout."""
        return sorted(filter(None, set(map(self._get_relative_path, files))))

    def _get_relative_path(self, file: Path) -> str | None:
        if file not in self._relative_paths:
            resolved = file.resolve()
            root = next(filter(resolved.is_relative_to, (self.checkout_directory, self.root)), None)
            self._relative_paths[file] = resolved.relative_to(root).as_posix() if root else None
        return self._relative_paths[file]

    def resolve_revision(self, revision: str) -> str:
        return self.run_git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()

    def find_newest_commit(self, commits: Collection[str]) -> str:
        arguments = ("rev-list", "--no-walk=sorted", *commits, "--")
        return self.run_git(*arguments).decode().split()[0] if len(commits) > 1 else next(iter(commits))

    def find_last_commit(self, commit: str, paths: list[str]) -> Commit | None:
        """Return the newest commit, up to `commit`, that changed any of `paths`."""
        if not (commits := self._list_commits("-1", commit, "--", *paths)):
            return None
        id, parents = commits[0].id, commits[0].parents
        if not parents:
            headers = self.run_git("cat-file", "commit", id).partition(b"\n\n")[0]
            return commits[0]._replace(is_boundary=b"\nparent " in headers)
        merged = self._list_commits("--no-merges", f"{parents[0]}..{id}", "--", *paths) if parents[1:] else []
        return commits[0]._replace(merged=tuple(reversed(merged)))

    def _list_commits(self, *arguments: str) -> list[Commit]:
        log = self.run_git("log", *_LOG_OPTIONS, *arguments).decode(errors="replace")
        entries = (line.split("\0") for line in log.split("\n") if line)
        return [Commit(id, parents.split(), date, author, subject) for id, parents, date, author, subject in entries]

    def matches_working_tree(self, files: Iterable[Path]) -> bool:
        """Return whether the checkout has all of `files`, and each of its files is the same in the working tree."""
        if self._unmodified_files is None:
            working_files = {self.root / name: name for name in self._checked_out_blobs}
            is_unmodified = all(
                file.is_file() and file.read_bytes() == (self.checkout_directory / name).read_bytes()
                for file, name in working_files.items()
            )
            self._unmodified_files = set(working_files) if is_unmodified else set()
        return self._unmodified_files.issuperset(files)

    def find_previous_path(self, name: str, older: str, newer: str) -> str:
        renames = self.run_git("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", older, newer)
        parts = os.fsdecode(renames).split("\0")
        return dict(zip(parts[2::3], parts[1::3], strict=False)).get(name, name)

    def checkout_commit(self, commit: str, extra_paths: Iterable[str]) -> set[str]:
        """Update the checkout directory to the files of `commit`, and return the changed paths.

        It holds the YAML files, and the `extra_paths` of this call and of all earlier ones.
        """
        new_paths = {name for name in extra_paths if not name.lower().endswith(_YAML_SUFFIXES)} - self._extra_paths
        if commit == self._checked_out_commit and not new_paths:
            return set()
        if commit != self._checked_out_commit:
            self._commit_blobs = dict(self._list_blobs(commit))
        self._extra_paths |= new_paths
        self._checked_out_commit, self._unmodified_files = "", None
        blobs_by_path = {
            name: blob
            for name, blob in self._commit_blobs.items()
            if name.lower().endswith(_YAML_SUFFIXES) or name in self._extra_paths
        }
        for name in (removed_paths := self._checked_out_blobs.keys() - blobs_by_path.keys()):
            (self.checkout_directory / name).unlink(missing_ok=True)
        changed = {name: blob for name, blob in blobs_by_path.items() if self._checked_out_blobs.get(name) != blob}
        blobs = BytesIO(self.run_git("cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in changed.values())))
        for name in changed:
            if not (size := blobs.readline().split()[-1]).isdigit():
                raise GitError(f"this clone lacks {name} as of {commit[:8]}")
            (self.checkout_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout_directory / name).write_bytes(blobs.read(int(size) + 1)[:-1])
        self._checked_out_commit, self._checked_out_blobs = commit, blobs_by_path
        return {*removed_paths, *changed}

    def _list_blobs(self, commit: str) -> Iterator[tuple[str, bytes]]:
        for entry in self.run_git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            attributes, _, path = entry.partition(b"\t")
            if attributes.startswith(b"100") and ".." not in (name := os.fsdecode(path)).split("/"):
                yield name, attributes.split()[2]
