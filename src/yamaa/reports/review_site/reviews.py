"""Review questions, saved review files, and the review status that they determine."""

import json
import re
import unicodedata
from collections.abc import Iterable, Set
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from yamaa.bench.case import Case
from yamaa.diagnostics import Condition, Diagnostic, SourceLocation, format_path
from yamaa.reports.review_site.directories import walk_directories

FORMAT, VERSION = "yamaa-review", 1
QUESTION_IDS = ("task", "data", "values")
REQUIRED_APPROVALS = 2


class Question(NamedTuple):
    id: str
    title: str
    text: str
    points: list[str]


def build_questions(case: Case | None) -> list[Question]:
    task = "Is this a derivation that real trials need?" if case else "Is this the derivation that the study needs?"
    data = "Are the inputs and the output shaped like real trial data?"
    if not case:
        data = "Does it read the right inputs, and deliver the right rows and variables?"
    last = "Values", "Would independent QC get these values?"
    if case and case.is_negative:
        task = "Is this a realistic mistake, and should it stop the build?"
        data = "Do the inputs cause the error, for the stated reason?"
        last = "Error", "Would independent QC stop at the same place?"
    if concerns := case.concerns if case else []:
        last = "AI-assisted review", "A model raised these concerns. Is each handled properly?"
    questions = [("Task", task, []), ("Inputs and outputs", data, []), (*last, concerns)]
    return [Question(id, *each) for id, each in zip(QUESTION_IDS, questions, strict=True)]


class Review(NamedTuple):
    page: str
    hash: str
    reviewer: str
    date: datetime
    approves: bool
    comments: list[tuple[str, str]]
    """Pairs of a variable name or question title, and the comment."""


class ReviewStatus(NamedTuple):
    """Each reviewer's latest review of one page, grouped by outcome."""

    approvals: list[Review]
    dissent: list[Review]
    outdated: list[Review]

    @property
    def state(self) -> str:
        if self.dissent:
            return "Dissent"
        if self.approvals:
            return "Passed" if len(self.approvals) >= REQUIRED_APPROVALS else "In review"
        return "Outdated" if self.outdated else "Not reviewed"


def compute_review_status(reviews: Iterable[Review], page: str, hash: str) -> ReviewStatus:
    """A review of the current version takes precedence over even a later review of another version."""
    ordered = sorted(
        (each for each in reviews if each.page == page),
        key=lambda each: (each.hash == hash, each.date, not each.approves),
    )
    status = ReviewStatus([], [], [])
    for each in {_normalize_name(each.reviewer): each for each in ordered}.values():
        (status.outdated if each.hash != hash else status.approvals if each.approves else status.dissent).append(each)
    return status


def _normalize_name(name: str) -> str:
    """Return one key for `J. Smith`, `j.smith` and `Smith, J.`."""
    last_name, _, first_names = unicodedata.normalize("NFKC", name).casefold().partition(",")
    return "".join(each for each in first_names + last_name if unicodedata.category(each)[0] not in "PZC")


def collect_reviews(root: Path, output: Path, directories: Set[Path]) -> tuple[list[Review], list[Diagnostic]]:
    """Read the reviews in `output` and under `directories`. Warn of other reviews in or beside the study's `root`."""
    files = {*output.glob("review*.json"), *(file for each in directories for file in each.rglob("*.json"))}
    reviews, warnings = read_reviews(sorted(files))
    for directory, others in walk_directories([root, output, root.parent / "reviews"]):
        for file in sorted({*others} - files):
            is_plausible = file.suffix == ".json" and "review" in f"{directory.name} {file.name}".lower()
            if is_plausible and any(each not in reviews for each in read_reviews([file])[0]):
                files.add(file)
                message = "this review is not counted, because reviews are not read from its directory"
                hint = f"Move it to {format_path(root / 'reviews')}, or name its directory with --reviews."
                warnings.append(Diagnostic(Condition.REVIEW_IGNORED, message, SourceLocation(file), hint).as_warning())
    return reviews, warnings


def read_reviews(files: Iterable[Path]) -> tuple[list[Review], list[Diagnostic]]:
    """Return the valid reviews in `files`, and a warning for each file that is not one."""
    reviews, warnings = [], []
    for file in files:
        try:
            reviews.append(_parse_review(json.loads(file.read_bytes())))
        except (OSError, ValueError) as error:
            message = f"this review is not counted: {getattr(error, 'strerror', error)}"
            hint = "Save it again from its page, or remove the file."
            warnings.append(Diagnostic(Condition.REVIEW_UNREADABLE, message, SourceLocation(file), hint).as_warning())
    return reviews, warnings


def _parse_review(document: object) -> Review:
    """Parse a saved review. Approval is computed from `answers`; the `overall` field is ignored."""
    if _get_field(document, "format") != FORMAT:
        raise ValueError(f"`format` is not {FORMAT}")
    if (version := _get_field(document, "version", int)) != VERSION:
        raise ValueError(f"it has format version {version}, but this yamaa reads version {VERSION}")
    answers = _get_field(document, "answers", list)
    answers_by_id = {_get_field(each, "id"): _get_field(each, "answer") for each in answers}
    if sorted(_get_field(each, "id") for each in answers) != sorted(QUESTION_IDS) or {*answers_by_id.values()} - {
        "agree",
        "disagree",
    }:
        raise ValueError(f"`answers` must answer each of {', '.join(QUESTION_IDS)} with agree or disagree")
    if not (reviewer := " ".join(_get_field(document, "reviewer").split())):
        raise ValueError("`reviewer` is empty")
    comments = [(_get_field(each, "title"), _get_field(each, "comment")) for each in answers]
    comments += [
        (_get_field(each, "variable"), _get_field(each, "comment")) for each in _get_field(document, "comments", list)
    ]
    date = datetime.fromisoformat(_get_field(document, "date"))
    return Review(
        _get_field(document, "page"),
        _get_field(document, "hash"),
        reviewer,
        date if date.tzinfo else date.replace(tzinfo=UTC),
        "disagree" not in answers_by_id.values(),
        [(subject, text) for subject, text in comments if text],
    )


def _get_field(container: object, name: str, expected_type: type = str) -> Any:
    if not (isinstance(container, dict) and isinstance(value := container.get(name), expected_type)):
        raise ValueError(f"the field {name} is missing or is not of type {expected_type.__name__}")
    # JSON can encode a lone surrogate, which UTF-8 cannot.
    return re.sub("[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value
