"""The plan of a specification or project as text."""

from yamaa.api.project import Project, load
from yamaa.api.specification import PathLike, Spec
from yamaa.compiler.plan import printer


def format_plan(target: PathLike | Spec | Project) -> str:
    """Return the operators that a run of `target` executes. It reads only input headers, and raises at an error."""
    loaded = target if isinstance(target, Spec | Project) else load(target)
    specs = [loaded.spec(name) for name in loaded.names] if isinstance(loaded, Project) else [loaded]
    return "\n\n".join(printer.format_plan(spec.plan()) for spec in specs)
