"""The optional GitHub repository that receives reviews and edits."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.reports.mapping_spec.repository import GitError, find_repository_root

_REPOSITORY_PATTERN = re.compile(r"(?:(?:https://|git@)([\w.-]+)[/:])?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class GitHubRepository:
    url: str
    name: str
    branch: str
    category: str
    giscus: list[str]
    """The repository ID and the category ID, or an empty list."""
    root: Path
    """The root of the git repository, or the reviewed directory if it is not in one."""

    def get_edit_url(self, file: Path) -> str | None:
        if not (file := file.resolve()).is_relative_to(self.root):
            return None
        return f"{self.url}/edit/{quote(self.branch)}/{quote(file.relative_to(self.root).as_posix())}"


def parse_github_options(
    repository: str | None, branch: str, category: str, giscus: str | None, directory: Path
) -> GitHubRepository | None:
    ids = [each.strip() for each in giscus.split(",")] if giscus else []
    if giscus and not (repository and len(ids) == 2 and all(ids)):
        hint = "Set `repository`, and write the IDs that giscus.app shows as REPO_ID,CATEGORY_ID."
        raise Error(
            Diagnostic(
                Condition.VALUE_NOT_PERMITTED,
                f"`giscus` requires `repository` and two IDs, but is {giscus!r}",
                None,
                hint,
            )
        )
    if not repository:
        return None
    if not (match := _REPOSITORY_PATTERN.fullmatch(repository.strip())):
        hint = "Write OWNER/NAME, or https://HOST/OWNER/NAME."
        raise Error(
            Diagnostic(Condition.VALUE_NOT_PERMITTED, "`repository` is not a repository name or URL", None, hint)
        )
    with suppress(GitError):
        directory = find_repository_root(directory)
    return GitHubRepository(
        f"https://{match[1] or 'github.com'}/{match[2]}", match[2], branch, category, ids, directory.resolve()
    )
