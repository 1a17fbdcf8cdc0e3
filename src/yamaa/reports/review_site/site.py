"""Builds the review site: one page for each dataset or benchmark, and the index."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from yamaa.api.specification import PathLike, to_absolute_path
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_count, suggest_similar_name
from yamaa.reports.mapping_spec.document import MappingSpec
from yamaa.reports.review_site.catalog import Catalog
from yamaa.reports.review_site.github import parse_github_options
from yamaa.reports.review_site.lineage import compute_layout
from yamaa.reports.review_site.markup import render_template
from yamaa.reports.review_site.page_models import (
    PageModel,
    is_benchmark_directory,
    iter_benchmark_pages,
    load_study_pages,
)
from yamaa.reports.review_site.publishing import publish_site
from yamaa.reports.review_site.reviews import Review, ReviewStatus, collect_reviews, compute_review_status
from yamaa.reports.review_site.row_selections import identify_diagnostics
from yamaa.reports.review_site.sampling import select_sample
from yamaa.reports.review_site.tables import PageTables
from yamaa.reports.review_site.variables import BranchCoverage
from yamaa.runner.results import Result

_PAGE_BYTE_LIMIT = 4_500_000
_CELL_LIMITS = (30_000, 15_000, 6_000, 2_000, 500, 100, 20)
"""Limits on the explained cells per table. The first one that keeps a page within `_PAGE_BYTE_LIMIT` is used."""


class PageSummary(NamedTuple):
    name: str
    file: str
    title: str
    description: str
    standard: str
    lifecycle: str
    outcome: str
    succeeded: bool
    unreached_count: int
    warning_count: int
    hash: str
    review_status: ReviewStatus


class SearchEntry(NamedTuple):
    """Something that the index finds, apart from the pages themselves."""

    kind: str
    name: str
    description: str
    file: str
    view: dict[str, str]
    """The parameters in the fragment of its URL."""


@dataclass(repr=False, eq=False, kw_only=True)
class ReviewSite(Result):
    activity = "review"

    index: Path
    root: Path
    """The directory of the study or of the benchmarks."""
    title: str
    has_benchmarks: bool
    includes_data: bool
    pages: list[PageSummary] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    search_entries: list[SearchEntry] = field(default_factory=list)
    sources: dict[Path, bool] = field(default_factory=dict)
    """The files that the site was built from, and whether each existed."""
    review_directories: set[Path] = field(default_factory=set)
    catalog: Catalog | None = None
    """All the data of a study, if `keep_tables` was set."""
    has_data: bool = False
    """Whether any page shows subject data."""

    def _get_summary_details(self) -> list[str]:
        passed = sum(page.review_status.state == "Passed" for page in self.pages)
        data = "The site contains subject data." if self.has_data else "The site contains no subject data."
        return [format_count(len(self.pages), "page"), f"{passed} passed review. {data}"]


def review(
    path: PathLike,
    output: PathLike,
    *,
    data: bool = True,
    subjects: Sequence[str] | str = (),
    reviews: PathLike | None = None,
    repository: str | None = None,
    branch: str = "main",
    category: str = "general",
    giscus: str | None = None,
    keep_tables: bool = False,
) -> ReviewSite:
    """Write the review pages of a specification, a project or a directory of benchmarks to the directory `output`.

    With `data=False` the pages contain no subject values. Large tables show a sample, which includes `subjects`. Saved
    reviews are read from `output`, from the directories named `reviews` in `output` and beside `path`, and from the
    directory `reviews`. `repository`, `branch`, `category` and `giscus` configure the links to GitHub. `keep_tables`
    keeps all the data in memory, for a server.
    """
    path, output = to_absolute_path(path), to_absolute_path(output)
    root, has_benchmarks = path if path.is_dir() else path.parent, is_benchmark_directory(path)
    subjects = [subjects] if isinstance(subjects, str) else subjects
    if subjects and not data:
        raise Error(Diagnostic(Condition.VALUE_NOT_PERMITTED, "`subjects` cannot be shown on a site without data"))
    title = "Benchmarks" if has_benchmarks else root.name
    site = ReviewSite(
        path.name,
        index=output / "index.html",
        root=root,
        title=title,
        has_benchmarks=has_benchmarks,
        includes_data=data,
    )
    site.review_directories = {output / "reviews", root / "reviews", *_resolve_review_directory(reviews)}
    saved_reviews, review_warnings = collect_reviews(root, output, site.review_directories)
    github, keep_tables = parse_github_options(repository, branch, category, giscus, root), keep_tables and data
    dependencies: dict[str, list[str]] = {}
    if has_benchmarks:
        groups: Iterable[list[PageModel]] = ([model] for model in iter_benchmark_pages(path, site.errors))
    else:
        groups = [models := load_study_pages(path, site.errors)]
        dependencies = {model.name: model.dependencies for model in models}
        site.sources = {file: file.exists() for model in models for file in model.specs[0].list_source_files()}
        studies = (model.plan.study.file.study for model in models if model.plan and model.plan.study)
        site.title = next((str(study.name) for study in studies if study), title)
    known_subjects: set[str] = set()
    for models in groups:
        _assign_file_names(models, site)
        catalog = Catalog(models, all_fields=keep_tables)
        sample = select_sample(catalog, subjects) if data else None
        site.catalog = catalog if keep_tables and not has_benchmarks else None
        known_subjects.update(catalog.subjects if subjects else [])
        readers = defaultdict[str, list[PageModel]](list)
        for model in models:
            for name in set(dependencies.get(model.name, [])):
                readers[name].append(model)
        for model in models:
            tables = PageTables(model, catalog, sample)
            _add_page(site, model, tables, saved_reviews, {"github": github, "readers": readers[model.name]})
    if unknown := next((each for each in subjects if each not in known_subjects), None):
        hint = suggest_similar_name(unknown, known_subjects)
        raise Error(Diagnostic(Condition.NO_SUCH_ROW, f"no input or dataset has the subject {unknown}", None, hint))
    site.files["index.html"] = render_template(
        "index.html",
        site=site,
        title=site.title,
        data=data,
        lineage=compute_layout(dependencies) if dependencies else None,
        uncounted_reviews=[warning.location.file.name for warning in review_warnings if warning.location],
        unmatched_pages=sorted({each.page for each in saved_reviews} - {page.name for page in site.pages}),
    )
    site.planning_warnings += [*review_warnings, *publish_site(output, site.files)]
    return site


def _resolve_review_directory(directory: PathLike | None) -> list[Path]:
    if directory and not to_absolute_path(directory).is_dir():
        location = SourceLocation(to_absolute_path(directory))
        raise Error(Diagnostic(Condition.RESOURCE_PATH_MISSING, "`reviews` is not a directory", location))
    return [to_absolute_path(directory)] if directory else []


def _assign_file_names(models: list[PageModel], site: ReviewSite) -> None:
    used_names = {"index.html", *site.files}
    for model in models:
        stem = re.sub(r"[^\w-]", "_", model.name.lower())
        while f"{stem}.html" in used_names:
            stem += "_"
        model.file = f"{stem}.html"
        used_names.add(model.file)


def _add_page(
    site: ReviewSite, model: PageModel, tables: PageTables, saved_reviews: Sequence[Review], context: dict[str, Any]
) -> None:
    stem, hash, case = model.file.removesuffix(".html"), model.hash, model.case
    review_status = compute_review_status(saved_reviews, model.name, hash)
    coverage = {reviewed_spec: BranchCoverage(reviewed_spec.run) for reviewed_spec in model.specs}
    page = PageSummary(
        name=model.name,
        file=model.file,
        title=model.title,
        description=model.description,
        standard=model.standard,
        lifecycle=case.metadata.lifecycle if case else "reviewed" if any(review_status) else "draft",
        outcome=model.outcome,
        succeeded=model.succeeded,
        unreached_count=sum(each.unreached_count for each in coverage.values()),
        warning_count=len(model.warnings),
        hash=hash,
        review_status=review_status,
    )
    workbook_names = {
        reviewed_spec: f"{stem}.{number}.xlsx" if number > 1 else f"{stem}.xlsx"
        for number, reviewed_spec in enumerate(model.specs, 1)
    }
    site.files |= {
        name: _render_workbook(reviewed_spec.document)
        for reviewed_spec, name in workbook_names.items()
        if reviewed_spec.document
    }
    diagnostic_ids = {each: id for spec in model.specs for each, id in identify_diagnostics(spec.run).items()}
    for cell_limit in _CELL_LIMITS:
        tables.select_rows(cell_limit)
        site.files[page.file] = render_template(
            "page.html",
            **context,
            title=site.title,
            data=site.includes_data,
            diagnostic_ids=diagnostic_ids,
            page=page,
            model=model,
            case=case,
            coverage=coverage,
            workbook_names=workbook_names,
            tables=tables,
        )
        if len(site.files[page.file]) <= _PAGE_BYTE_LIMIT or cell_limit <= tables.requested_cell_count:
            break
    site.pages.append(page)
    site.search_entries += _list_search_entries(model, tables)
    site.has_data |= site.includes_data and bool(tables.all or model.errors or any(review_status))
    if not model.succeeded:
        message = f"{model.name}: {model.outcome.lower()}; see its review page"
        hint = f"Run `yamaa {'bench check' if case else 'run'}` for details."
        site.planning_warnings.append(Diagnostic(Condition.REVIEW_OF_FAILURE, message, None, hint).as_warning())


def _list_search_entries(model: PageModel, tables: PageTables) -> Iterator[SearchEntry]:
    for table in tables.all:
        if table.kind == "Input":
            description = f"{table.file.name}, read by {model.name}"
            yield SearchEntry("Input", table.title, description, model.file, {"table": table.name})
        for name in table.frame.columns if table.variables or not table.run else []:
            kind, label = (
                ("Variable", table.variables[name].label) if name in table.variables else ("Field", table.file.name)
            )
            view = {"table": table.name, "column": name}
            yield SearchEntry(kind, f"{table.title}.{name}", label, model.file, view)
    for subject in tables.displayed_subjects:
        yield SearchEntry("Subject", subject, f"in {model.name}", model.file, {"subject": subject})


def _render_workbook(document: MappingSpec) -> bytes:
    with TemporaryDirectory() as directory:
        document.write_workbook(file := Path(directory, "mapping.xlsx"))
        return file.read_bytes()
