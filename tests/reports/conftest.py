import json
import os
import subprocess

import pytest
from browser_fixtures import browser, context, page  # noqa: F401


@pytest.fixture
def run_git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-03-04T12:00:00Z")

    def run_git(*arguments, author="Author É"):
        identity_options = ["-c", f"user.name={author}", "-c", "user.email=author@example.invalid"]
        subprocess.run(["git", *identity_options, *arguments], cwd=tmp_path, check=True, capture_output=True)

    run_git("init", "-b", "main")
    return run_git


@pytest.fixture
def save_review():
    """Write a review file in the format that a page saves."""

    def write_review(directory, page, reviewer, answer="agree", day=1, **overrides):  # noqa: F811
        answers = [{"id": id, "title": id, "answer": "agree", "comment": ""} for id in ("task", "data", "values")]
        answers[0] |= {"answer": answer, "comment": f"{reviewer} says so"}
        review = {"format": "yamaa-review", "version": 1, "page": page.name, "hash": page.hash, "reviewer": reviewer}
        review |= {"date": f"2027-01-0{day}T10:00:00.000Z", "answers": answers, "comments": [], "overall": "approve"}
        directory.mkdir(exist_ok=True)
        path = directory / f"review-{len([*directory.iterdir()])}.json"
        path.write_text(json.dumps(review | overrides), encoding="utf-8")
        return path

    return write_review
