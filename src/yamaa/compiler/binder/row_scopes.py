"""The scopes of output rows: inside a template, and after the union of the templates."""

__lazy_modules__ = ["yamaa.compiler.binder.aggregates"]

from msgspec import field

from yamaa.compiler.binder.aggregates import bind_column_aggregate, bind_group_aggregate, bind_odm
from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.intermediates import bind_lookup_read, bind_relation, is_relation
from yamaa.compiler.binder.joins import SourceScope, bind_local_read
from yamaa.compiler.binder.scopes import Scope
from yamaa.compiler.model.ops.choice import Branch, Case
from yamaa.compiler.model.ops.records import Aggregate, Odm, Source
from yamaa.compiler.model.ops.windows import WindowFunction
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Identifier
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, find_similar_name, suggest_similar_name
from yamaa.diagnostics.formatting import Suggestion
from yamaa.types import Type

_COLUMN_ONLY_CLAUSES = Clause.VERIFICATION | Clause.INTERMEDIATE | Clause.RANGE | Clause.AGGREGATE
"""Where an unqualified field of the driver is `unknown_field`, not `unresolvable_name`."""


class _OutputScope(SourceScope):
    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        return bind_lookup_read(source, name, self)

    def resolve_current_column(self, name: Identifier) -> Expr:
        return self.resolve_unqualified(name.name, name.location)

    def require_column(self, name: str, location: SourceLocation, drivers: list[nodes.Relation]) -> None:
        """Raise if the unqualified `name` is not a declared column."""
        if name in self.context.columns:
            return
        clause, condition = self.context.clause, Condition.UNKNOWN_FIELD
        if driver := next((driver for driver in drivers if name in driver.schema), None):
            if not (clause & _COLUMN_ONLY_CLAUSES or Clause.COLUMN_DERIVATION | Clause.STRING_TEMPLATE in clause):
                condition = Condition.UNRESOLVABLE_NAME
            message = f"an unqualified name refers to a column, and {name} is not a declared column"
            hint: str = Suggestion.from_name(f"{driver.name}.{name}")
        else:
            is_whole_value = location.line_text.rstrip(" }],").endswith(f": {name}")
            message = f"{name} is not a declared column"
            hint = f"Quote text as \"'{name}'\"." if is_whole_value else f"Quote text as '{name}'."
            if similar_name := find_similar_name(name, self.context.columns):
                hint = Suggestion.from_name(similar_name, hint)
        raise Error(Diagnostic(self._choose_condition(condition), message, location, hint))

    def resolve_driver_field(
        self, template: nodes.RowTemplatePlan, name: str, location: SourceLocation
    ) -> nodes.FieldRef:
        driver, group_by = template.driver, template.group_by
        field = self.context.resolve_field(driver, name, location, driver.name)
        if group_by and all(field.key != grouped.key for grouped in group_by):
            message = f"{driver.name}.{name} is not in `group_by`, so it can differ within a group"
            hint = f"Add it to the template's `group_by`, or reduce it, as in aggregate: ONLY({driver.name}.{name})."
            raise Error(Diagnostic(self._choose_condition(Condition.UNGROUPED_DRIVER_FIELD), message, location, hint))
        return field

    def _choose_condition(self, condition: Condition) -> Condition:
        """In a template's filter, the language reports every name that the row cannot read as `phase_boundary`."""
        return Condition.PHASE_BOUNDARY if Clause.TEMPLATE_FILTER in self.context.clause else condition


class RowScope(_OutputScope):
    """The rows of one template, before the union."""

    template: nodes.RowTemplatePlan
    hoisted_columns: set[str]
    """The columns whose own derivation runs inside the template, because the template depends on them."""
    has_lookups = False

    def derives_column(self, column: str) -> bool:
        if not self.template.declared:
            return column in self.context.spec.keys
        return column in self.template.declared.derivations or column in self.hoisted_columns

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        self.require_column(name, location, [self.template.driver])
        if not self.derives_column(name):
            if not self.template.declared:
                message = f"a key cannot depend on {name}, which is not a key"
                hint = "A key can read other keys and the input's fields. Nest the operation, or use a row template."
                raise Error(Diagnostic(Condition.KEY_DEPENDENCY, message, location, hint))
            if not self.context.is_row_local(name):
                message = f"a template cannot read {name}, because its derivation reads other output rows"
                raise Error(Diagnostic(Condition.PHASE_BOUNDARY, message, location))
            self.hoisted_columns.add(name)
        return self.context.resolve_column(name, location)

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        if name.qualifier != self.template.driver.name:
            return None
        field = self.resolve_driver_field(self.template, name.name, name.location)
        joined_elsewhere = (row.dataset not in (None, name.qualifier) for row in self.context.spec.rows)
        if Clause.COLUMN_DERIVATION in self.context.clause and any(joined_elsewhere):
            source = _remove_join_options(source)
        return bind_local_read(source, field, self.template.driver, self)

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        self.has_lookups = True
        return super().resolve_external(source, name)

    def resolve_join_key(self, key: LocatedStr, read: Identifier) -> Expr:
        if not self.template.declared:
            return super().resolve_join_key(key, read)
        with self.context.enter_clause(Clause.INPUT_KEY):
            self.require_column(key, key.location, [])
        return self.resolve_driver_field(self.template, key, read.location)

    def bind_aggregate(self, node: Aggregate) -> Expr:
        if not self.template.declared:
            self._require_window_key(node)
            return bind_column_aggregate(node, self)
        if self.template.mode != "groups":
            return super().bind_aggregate(node)
        return bind_group_aggregate(node, self, self.template.driver, self.template.declared.group_by or [])

    def bind_odm_item(self, node: Odm) -> Expr:
        if not self.template.declared:
            self._require_window_key(node)
        return bind_odm(node, self, self.template, is_merged=False)

    def _require_window_key(self, node: Aggregate | Odm) -> None:
        """Raise unless a window in a key makes each record a row. Otherwise a row's records depend on the keys."""
        keys = (column.derivation for name, column in self.context.columns.items() if name in self.context.spec.keys)
        if not any(isinstance(each, WindowFunction) for key in keys if key for each in key.walk()):
            message = f"a key cannot use `{node.keyword}`, because the keys are derived before the rows exist"
            hint = "Derive the key in a row template with `group_by`."
            raise Error(node.make_diagnostic(Condition.KEY_DEPENDENCY, message, hint=hint))

    def validate_self_reference(self, read: Identifier) -> None:
        if not self.template.declared or self.template.declared is self.context.spec.rows[0]:
            super().validate_self_reference(read)


class RecordScope(RowScope):
    """The driver's records before any column exists: the root `filter` and a template's `group_by`."""

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        message = f"{name} cannot be read here, because this clause runs before any column is derived"
        hint = f"Write {self.template.driver.name}.{name} for a field, or '{name}' for text."
        raise Error(Diagnostic(Condition.PHASE_BOUNDARY, message, location, hint))

    def resolve_external(self, source: Source, name: Identifier) -> Expr:
        message = f"{name} is not in scope: only fields of {self.template.driver.name} can be read here"
        raise Error(name.make_diagnostic(Condition.UNKNOWN_FIELD, message))


class ColumnScope(_OutputScope):
    """The rows of `templates`, after the union. It has no template only if none could be bound."""

    templates: list[nodes.RowTemplatePlan]
    qualifiers_read: set[str] = field(default_factory=set)

    @property
    def is_merged(self) -> bool:
        """Whether the records with equal keys merge into one row. A window in a key prevents that."""
        return not self.context.spec.rows and all(map(self.context.is_row_local, self.context.spec.keys))

    def resolve_unqualified(self, name: str, location: SourceLocation) -> Expr:
        self.require_column(name, location, [template.driver for template in self.templates])
        return self.context.resolve_column(name, location)

    def resolve_local(self, source: Source, name: Identifier) -> Expr | None:
        if not self.templates:
            return self._resolve_possible_driver_field(name)
        if Clause.WINDOW in self.context.clause:
            self._validate_window_field(name)
        self.qualifiers_read.add(name.qualifier)
        driven = [template for template in self.templates if template.driver.name == name.qualifier]
        if not driven or name.qualifier == "SELF":
            return None
        field, *_ = [self.resolve_driver_field(template, name.name, name.location) for template in driven]
        if len(driven) == len(self.templates):
            return bind_local_read(source, field, driven[0].driver, self, is_merged=self.is_merged)
        if Clause.BESIDE_AGGREGATE in self.context.clause:  # the language then joins on the driver's own rows too
            return None
        local = bind_local_read(_remove_join_options(source), field, driven[0].driver, self)
        joined = self.resolve_external(source, name)
        return select_by_template([(driven, local), (self.templates, joined)], source.location)

    def _validate_window_field(self, name: Identifier) -> None:
        """Raise if the templates' drivers differ and `name` is a field of one, or of the input that one reads."""
        context = self.context
        drivers = {each.driver.name for each in self.templates if each.declared and not each.declared.is_derived}
        inputs = {str(each.dataset) for id, each in context.intermediates.items() if id in drivers}
        if len(drivers) > 1 and name.qualifier in drivers | inputs:
            message = f"a window cannot read {name}, because not every template has the driver {name.qualifier}"
            hint = f"Derive a column from {name}, and name that column in the window."
            raise Error(name.make_diagnostic(Condition.UNKNOWN_FIELD, message, hint=hint))

    def _resolve_possible_driver_field(self, name: Identifier) -> Expr | None:
        """The driver is unknown, so any relation may be the one that the author meant."""
        context, intermediate = self.context, self.context.intermediates.get(name.qualifier)
        if name.qualifier not in context.spec.input and not (intermediate and is_relation(intermediate)):
            if name.qualifier in (context.spec.base, *(template.dataset for template in context.spec.rows)):
                raise Error  # already reported as an invalid driver
            return None
        relation = bind_relation(LocatedStr.from_text(name.qualifier, name.location), context)
        return context.resolve_field(relation, name.name, name.location, name.qualifier)

    def resolve_join_key(self, key: LocatedStr, read: Identifier) -> Expr:
        with self.context.enter_clause(Clause.INPUT_KEY):
            self.require_column(key, key.location, [])
        return self.context.resolve_column(key, read.location)

    def bind_aggregate(self, node: Aggregate) -> Expr:
        return bind_column_aggregate(node, self)

    def bind_odm_item(self, node: Odm) -> Expr:
        if not self.templates:
            raise Error
        reads = [([template], bind_odm(node, self, template, is_merged=self.is_merged)) for template in self.templates]
        return select_by_template(reads, node.location) if len(reads) > 1 else reads[0][1]

    def validate_self_reference(self, read: Identifier) -> None:
        pass


class OutputFilterScope(Scope):
    """The completed rows, of which `output.filter` can read only the columns."""

    def resolve_identifier(self, name: Identifier) -> Expr:
        if name.qualifier or name.name not in self.context.columns:
            hint = suggest_similar_name(name.name, self.context.columns) or "Declare it under `columns`."
            message = f"`output.filter` reads {name}, which is not a declared column"
            raise Error(name.make_diagnostic(Condition.UNDECLARED_COLUMN, message, hint=hint))
        return self.context.resolve_column(name.name, name.location)


def _remove_join_options(source: Source) -> Source:
    """Return `source` as the rows of its own driver read it, where the rows of another template read it by a join."""
    absent = source.absent if source.filter else None
    return Source(variable=source.variable, filter=source.filter, absent=absent, location=source.location)


def select_by_template(choices: list[tuple[list[nodes.RowTemplatePlan], Expr]], location: SourceLocation) -> Expr:
    """Return an expression that takes, on each row, the first value whose templates include the row's."""
    branches = [
        Branch(
            when=nodes.TemplateTest(templates=[each.number for each in templates], dtype=Type.BOOL, location=location),
            then=value,
            location=location,
        )
        for templates, value in choices[:-1]
    ]
    case = Case(branches=[*branches, Branch(otherwise=choices[-1][1], location=location)], location=location)
    return case.replace(dtype=case.infer_type())
