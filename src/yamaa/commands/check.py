"""yamaa check"""

from functools import partial

import click

from yamaa.api.specification import Spec
from yamaa.commands.paths import PATH
from yamaa.commands.printing import ReferenceCommand, display_progress, exit_with_result, print_timings
from yamaa.commands.target import load_target, path_argument, spec_option, threads_option, verbose_option


@click.command(cls=ReferenceCommand, empty_fields={"unverified": []})
@path_argument
@spec_option
@click.option("--parent", type=PATH, help="Check a fragment as a layer over this specification.")
@click.option("--headers/--no-headers", default=None, help="Require the header of every input, or open no input.")
@threads_option
@verbose_option
def command(
    path: str, spec: str | None, parent: str | None, headers: bool | None, threads: int | None, verbose: bool
) -> None:
    """Find the errors in a specification or project without running it."""
    target = load_target(path, spec)
    if parent and (spec or not isinstance(target, Spec)):
        raise click.UsageError("--parent requires PATH to be a specification")
    check = partial(target.check, parent) if isinstance(target, Spec) else target.check
    with display_progress(verbose) as progress:
        result = check(headers=headers, threads=threads, progress=progress)
    print_timings(result.timings, verbose)
    unverified = result.unverified.to_pylist()
    exit_with_result(result.errors, result.summary, warnings=result.warning_diagnostics, unverified=unverified)
