"""yamaa review"""

__lazy_modules__ = ["yamaa.reports.review_site.server", "yamaa.reports.review_site.site"]

from contextlib import suppress
from typing import Any

import click

from yamaa.commands.paths import PATH
from yamaa.commands.printing import exit_with_result, is_json_format
from yamaa.commands.target import allow_option, path_argument
from yamaa.diagnostics import Error
from yamaa.reports.review_site.server import ReviewServer
from yamaa.reports.review_site.site import ReviewSite, review


@click.command()
@path_argument
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="The output directory.")
@click.option("--no-data", is_flag=True, help="Exclude all subject data.")
@click.option("--reviews", type=PATH, metavar="DIR", help="An additional directory of saved reviews.")
@click.option("--subject", "subjects", multiple=True, metavar="ID", help="Add a subject to the sample. Repeatable.")
@click.option("--serve", is_flag=True, help="Serve the site and all its data on 127.0.0.1, and rebuild it on changes.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port to serve on. Default: fixed for each study.")
@click.option("--repository", metavar="OWNER/NAME", help="The GitHub repository for reviews and edits.")
@click.option("--branch", default="main", show_default=True, help="The branch that Edit links open.")
@click.option("--category", default="general", show_default=True, help="The slug of the discussion category.")
@click.option("--giscus", metavar="REPO_ID,CATEGORY_ID", help="Add comments, which load from giscus.app.")
@allow_option
def command(path: str, output: str, no_data: bool, serve: bool, port: int | None, **options: Any) -> None:
    """Write review pages for a specification, a project or a directory of benchmarks."""

    def print_build_result(result: ReviewSite | Error) -> None:
        lines = [result] if isinstance(result, Error) else [*result.warning_diagnostics, *result.errors, result.summary]
        click.echo("\n".join(map(str, lines)), err=is_json_format() or isinstance(result, Error))

    if serve:
        with ReviewServer(path, output, port=port, data=not no_data, **options) as server, suppress(KeyboardInterrupt):
            print_build_result(server.state.site)
            click.echo(f"Serving {server.url} until Ctrl+C.", err=is_json_format())
            server.watch(print_build_result)
    site = server.state.site if serve else review(path, output, data=not no_data, **options)
    pages = [{"name": p.name, "hash": p.hash, "engine": p.outcome, "review": p.review_status.state} for p in site.pages]
    json_fields: dict[str, Any] = {"pages": pages, "subject_data": site.has_data}
    exit_with_result(
        site.errors, site.summary, warnings=site.warning_diagnostics, paths=[str(site.index)], **json_fields
    )
