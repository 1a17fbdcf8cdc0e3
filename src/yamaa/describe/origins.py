"""Infers the origin of a variable, for both define.xml and the mapping specification."""

from yamaa.compiler.metadata.lineage import FieldSource, is_adam, trace_column
from yamaa.compiler.model.submission import Origin
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant


def infer_origins(plan: nodes.LogicalPlan, name: str) -> list[Origin]:
    """Return the origins of the column `name`. `Collected` has no source if its input declares no `origin`."""
    lineage, declared, adam = trace_column(plan, name), plan.columns[name].declared, is_adam(plan)
    location, sponsor = declared.name.location, None if adam else "Sponsor"

    def make_origin(type: str, source: str | None, description: str | None = None) -> Origin:
        text = LocatedStr.from_text(description, location) if description else None
        return Origin(type=type, source=source, description=text, location=location)  # type: ignore[arg-type]

    fields = [source for source in lineage.sources if isinstance(source, FieldSource)]
    is_constant = all(isinstance(source, Constant) for source in lineage.sources)
    if declared.submission and declared.submission.method and not is_constant:
        return [make_origin("Derived", sponsor)]
    if None not in lineage.sources and all(field.scan.declared.rule_table for field in fields):
        tables = " and ".join(dict.fromkeys(field.scan.path.name for field in fields))
        return [make_origin("Assigned", sponsor, tables and f"From the table {tables}")]
    if (copied := lineage.copied_field) and (copied.variable or (adam and not plan.infers_origins)):
        return [make_origin("Predecessor", None, copied.variable or f"{copied.scan.name}.{copied.name}")]
    is_raw = not any(field.scan.producer or field.scan.declared.rule_table for field in fields)
    if adam or not is_raw or len(fields) < len(lineage.sources):
        return [make_origin("Derived", sponsor)]
    origins = [field.scan.declared.origin or make_origin("Collected", None) for field in fields]
    return [*{(origin.type, origin.source): origin for origin in origins}.values()]
