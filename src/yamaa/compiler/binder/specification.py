"""Binds a whole specification to an unscheduled plan that contains every declaration."""

__lazy_modules__ = ["yamaa.compiler.binder.derived_rows", "yamaa.compiler.binder.implied_checks"]

from collections.abc import Mapping

from msgspec import Struct, field

from yamaa.compiler.binder.checks import bind_checks, bind_intermediate_checks
from yamaa.compiler.binder.clauses import Clause
from yamaa.compiler.binder.context import BindContext, Header
from yamaa.compiler.binder.declarations import validate_declarations, validate_input
from yamaa.compiler.binder.dependencies import find_dependencies, find_referenced_inputs
from yamaa.compiler.binder.derived_rows import DerivedRowScope, bind_derived_template
from yamaa.compiler.binder.expressions import bind_derivation, bind_expression, bind_filter, bind_order, reject_fields
from yamaa.compiler.binder.implied_checks import bind_implied_checks
from yamaa.compiler.binder.inheritance import Inheritance, find_inheritance
from yamaa.compiler.binder.intermediates import bind_named_lookup, bind_relation, is_relation
from yamaa.compiler.binder.row_scopes import ColumnScope, OutputFilterScope, RecordScope, RowScope
from yamaa.compiler.loader.project_loader import LoadedProject
from yamaa.compiler.loader.spec_loader import LoadedSpec, SpecLoader
from yamaa.compiler.model.ops.base import Derivation
from yamaa.compiler.model.ops.choice import Mapping as MappingOperation
from yamaa.compiler.model.ops.records import Aggregate
from yamaa.compiler.model.spec import DERIVED_TEMPLATE_FIELDS, Column, Intermediate, RowTemplate
from yamaa.compiler.plan import nodes
from yamaa.compiler.plan.references import Symbol, SymbolKind
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Identifier
from yamaa.diagnostics import Condition, Diagnostic, Error
from yamaa.types import Type


def bind_specification(
    loaded: LoadedSpec, study: LoadedProject | None, loader: SpecLoader, headers: Mapping[str, Header]
) -> nodes.LogicalPlan:
    """Return the bound plan. Its errors are in `plan.references`, each with the declaration that has it.

    A template that reads a column hoists that column's derivation into itself, where names resolve differently.
    If a column turns out to be hoisted after it was bound, binding starts again. Only the declarations that the
    output depends on may hoist, so they are bound first. It also starts again once it is known which columns
    the templates with `dataset: SELF` inherit, as that follows from the bound columns.
    """
    hoisted_columns: dict[RowTemplate | None, set[str]] = {}
    inheritance = None if any(template.is_derived for template in loaded.spec.rows) else Inheritance()
    while True:
        binder = _SpecificationBinder(BindContext(loaded, study, loader, headers), hoisted_columns, inheritance)
        binder.bind_required_declarations()
        if not inheritance:
            inheritance = binder.find_inheritance()
        elif not binder.has_late_hoist():
            binder.bind_remaining_declarations()
            return binder.make_plan()


class _SpecificationBinder(Struct, eq=False, dict=True):
    """Each unary relation is created over `no_input`. `chain` then links it into its pipeline."""

    context: BindContext
    hoisted_columns: dict[RowTemplate | None, set[str]]
    inheritance: Inheritance | None
    row_scopes: list[RowScope] = field(default_factory=list)
    """One for each template whose driver and `group_by` could be bound."""
    template_steps: list[dict[str, nodes.NamedExpr]] = field(default_factory=list)
    column_scopes: dict[tuple[int, ...], ColumnScope] = field(default_factory=dict)
    columns: dict[str, nodes.ColumnPlan] = field(default_factory=dict)
    intermediate_checks: list[nodes.Check] = field(default_factory=list)
    output_operators: list[nodes.UnaryRelation] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.spec = self.context.spec
        self.no_input = nodes.Relation(location=self.spec.location)

    def bind_required_declarations(self) -> None:
        context, spec = self.context, self.spec
        context.add_diagnostics(validate_declarations(context.loaded))
        templates: list[RowTemplate | None] = [*spec.rows]
        for declared in templates or [None]:
            with context.collect_errors():
                if declared and declared.is_derived:
                    self._bind_derived_template(declared)
                else:
                    self._bind_template(declared)
        roots = {*spec.output.columns, *spec.keys}
        for column in spec.columns:
            if column.name in roots or column.verifications:
                context.add_reference(SymbolKind.COLUMN, column.name)
        self._bind_output()
        for intermediate in spec.intermediates:
            if intermediate.verifications:
                with context.collect_errors():
                    self.intermediate_checks += bind_intermediate_checks(intermediate, context)
        while pending := [name for name in context.referenced_columns if name not in self.columns]:
            for name in pending:
                self._bind_column(context.columns[name])
            self._hoist_implied_columns()

    def has_late_hoist(self) -> bool:
        """Whether a column that was bound to run after the union has since been hoisted."""
        return any(
            self.row_scopes[number].derives_column(name)
            for name, column in self.columns.items()
            for number in column.templates
        )

    def find_inheritance(self) -> Inheritance:
        """Bind each column's own derivation as if no template had hoisted it, to see what it reads."""
        rules: dict[str, Expr | None] = {}
        derived = [scope for scope in self.row_scopes if isinstance(scope, DerivedRowScope)]
        ordinary = [scope for scope in self.row_scopes if scope not in derived]
        for name, column in self.context.columns.items():
            users = [
                scope
                for scope in ordinary
                if scope.template.declared and name not in scope.template.declared.derivations
            ]
            scope = self._get_column_scope(users or ordinary)
            with self.context.enter_clause(Clause.COLUMN_DERIVATION):
                rules[name] = bind_derivation(column.derivation, scope) if column.derivation else None
        return find_inheritance(
            self.spec, rules, self.columns.keys(), {each.declared: each.source.columns for each in derived}
        )

    def bind_remaining_declarations(self) -> None:
        context = self.context
        for name, column in context.columns.items():
            if name not in self.columns:
                self._bind_column(column)
        for name, intermediate in context.intermediates.items():
            if name not in context.bound_intermediates:
                with context.enter_definition(Symbol(SymbolKind.SHARED_NODE, name)), context.collect_errors():
                    self._bind_unreferenced_intermediate(intermediate)
        for name, scan in context.inputs.items():
            with context.enter_definition(Symbol(SymbolKind.INPUT, name)):
                context.add_diagnostics(validate_input(scan))

    def make_plan(self) -> nodes.LogicalPlan:
        context, spec = self.context, self.spec
        self_checks = [node for node in self.intermediate_checks if _reads_self(node)]
        plan = nodes.LogicalPlan(
            context.loaded,
            context.study,
            templates=[scope.template for scope in self.row_scopes],
            setup=[*context.eager_relations, *(node for node in self.intermediate_checks if not _reads_self(node))],
            pipeline=[nodes.Union(name=str(spec.domain), inputs=[], self_checks=self_checks, location=spec.location)],
            columns=self.columns,
            inputs={name: context.inputs[name] for name in map(str, spec.input) if name in context.inputs},
            intermediates=list(spec.intermediates),
            functions=context.functions,
            resources=sorted(context.resources),
            references=context.references,
        )
        column_operators = [node for column in self.columns.values() for node in self._make_column_operators(column)]
        plan.set_operators([*column_operators, *self.output_operators])
        return plan

    def _bind_derived_template(self, declared: RowTemplate) -> None:
        source, number, location = self.no_input, len(self.row_scopes), declared.location
        scope, operators = bind_derived_template(declared, number, self.inheritance, self.context)
        steps: dict[str, nodes.NamedExpr] = {}
        operators.append(nodes.TemplateRows(input=source, number=number, location=location))
        scope.template.set_pipeline([*operators, nodes.Project(input=source, steps=steps, location=location)])
        self.row_scopes.append(scope)
        self.template_steps.append(steps)

    def _bind_template(self, declared: RowTemplate | None) -> None:
        context, spec, source = self.context, self.spec, self.no_input
        if declared:
            reject_fields(declared, DERIVED_TEMPLATE_FIELDS, "in a template with `dataset: SELF`")
        name, location = self._find_driver_name(declared), (declared or spec).location
        driver = bind_relation(name, context, is_driver=True, unknown_condition=Condition.DRIVER_UNAVAILABLE)
        template = nodes.RowTemplatePlan(len(self.row_scopes), declared, driver, root=driver)
        record_scope = RecordScope(context, template, set())
        row_scope = RowScope(context, template, self.hoisted_columns.setdefault(declared, set()))
        steps: dict[str, nodes.NamedExpr] = {}
        operators: list[nodes.UnaryRelation] = [
            nodes.TemplateRows(input=source, number=template.number, location=location),
            nodes.Project(input=source, steps=steps, location=location),
        ]
        if not declared:
            with context.enter_clause(Clause.ROOT_FILTER):
                if predicate := bind_filter(spec.filter, record_scope):
                    operators.insert(0, nodes.Filter(input=source, predicate=predicate, location=predicate.location))
            operators.append(nodes.MergeKeys(input=source, keys=[str(key) for key in spec.keys], location=location))
        else:
            if declared.group_by is not None:
                group_by = self._bind_group_by(declared, record_scope)
                operators.insert(0, nodes.Aggregate(input=source, group_by=group_by, location=location))
            template.set_pipeline(operators)  # the filter's scope reads the template's `group_by`
            with context.enter_clause(Clause.TEMPLATE_FILTER):
                if predicate := bind_filter(declared.filter, row_scope):
                    operators.append(nodes.Filter(input=source, predicate=predicate, location=predicate.location))
        template.set_pipeline(operators)
        self.row_scopes.append(row_scope)
        self.template_steps.append(steps)

    def _find_driver_name(self, declared: RowTemplate | None) -> LocatedStr:
        spec = self.spec
        if name := declared.dataset if declared else spec.base:
            return name
        if len(inputs := find_referenced_inputs(spec) if len(spec.input) > 1 else [*spec.input]) == 1:
            return inputs[0]
        field = "dataset" if declared else "base"
        message = f"`{field}` is required because the specification has {len(spec.input)} inputs"
        hint = f"Add {field}: {' or '.join(spec.input)}." if spec.input else "Declare an input."
        raise Error((declared or spec).make_diagnostic(Condition.DRIVER_UNAVAILABLE, message, "input", hint))

    def _bind_group_by(self, declared: RowTemplate, scope: RecordScope) -> list[nodes.FieldRef]:
        if not declared.group_by:
            message = "`group_by` must list at least one field"
            raise Error(declared.make_diagnostic(Condition.INVALID_FIELD_TYPE, message, "group_by"))
        with self.context.enter_clause(Clause.TEMPLATE_GROUP_BY):
            terms = [bind_expression(term, scope) for term in declared.group_by]
        if len(fields := [term for term in terms if isinstance(term, nodes.FieldRef)]) < len(terms):
            message = f"`group_by` can list only fields of {scope.template.driver.name}"
            raise Error(declared.make_diagnostic(Condition.UNKNOWN_FIELD, message, "group_by"))
        return fields

    def _bind_output(self) -> None:
        context, spec, source, scope = self.context, self.spec, self.no_input, self._get_column_scope(self.row_scopes)
        checks = bind_checks(spec.verifications, scope)
        # `validate_declarations` reports a term that is an undeclared column.
        terms = [
            term
            for term in spec.output.order_by
            if not isinstance(term.variable, Identifier) or str(term.variable) in context.columns
        ]
        with context.enter_clause(Clause.OUTPUT_ORDER):
            order_by = bind_order(terms, scope)
        columns, location = [str(name) for name in spec.output.columns], spec.output.location
        self.output_operators = [
            nodes.KeyCheck(input=source, keys=spec.keys, phase="output_keys", location=spec.get_field_location("keys")),
            *(nodes.Check(input=source, check=each, phase="verification", location=each.location) for each in checks),
            nodes.Sort(input=source, order_by=order_by, phase="output", location=location),
            nodes.Select(input=source, columns=columns, phase="output", location=location),
        ]
        with context.enter_clause(Clause.OUTPUT_FILTER):
            if predicate := bind_filter(spec.output.filter, OutputFilterScope(context)):
                self.output_operators.insert(
                    0, nodes.Filter(input=source, predicate=predicate, location=predicate.location)
                )

    def _get_column_scope(self, row_scopes: list[RowScope]) -> ColumnScope:
        """Columns that run on the same templates share a scope, and therefore their lookups."""
        numbers = tuple(scope.template.number for scope in row_scopes)
        if numbers not in self.column_scopes:
            self.column_scopes[numbers] = ColumnScope(self.context, [scope.template for scope in row_scopes])
        return self.column_scopes[numbers]

    def _bind_column(self, declared: Column) -> None:
        context, name = self.context, str(declared.name)
        column = self.columns[name] = nodes.ColumnPlan(declared, Type.from_name(declared.type or "str"))
        with context.enter_definition(Symbol(SymbolKind.COLUMN, name)):
            if not declared.type:
                message = f"the column {name} requires `type`"
                context.add_diagnostics([declared.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "name")])
            column.finished_before = self.inheritance.finished_windows.get(name) if self.inheritance else None
            self._bind_template_derivations(column)
            if derivation := declared.derivation:
                if self.spec.rows and all(name in template.derivations for template in self.spec.rows):
                    self._add_overridden_references(derivation)
                elif column.templates or not self.row_scopes:
                    column.step = self._bind_column_derivation(column, derivation)
            with context.collect_errors():
                column.checks = bind_checks(declared.verifications, self._get_column_scope(self.row_scopes), declared)
                column.checks += bind_implied_checks(declared, context) if declared.submission else []

    def _bind_template_derivations(self, column: nodes.ColumnPlan) -> None:
        """Bind the column in each template that derives it, and list the others in `column.templates`."""
        context, declared, name = self.context, column.declared, str(column.declared.name)
        without_derivation = []
        for scope, steps in zip(self.row_scopes, self.template_steps, strict=True):
            override = scope.template.declared.derivations.get(declared.name) if scope.template.declared else None
            if scope.template.finished_rows and not override and scope.derives_column(name):
                assert isinstance(scope, DerivedRowScope)
                with context.collect_errors():
                    value = scope.bind_inherited_column(name, column.type)
                    steps[name] = nodes.NamedExpr(name=name, key=name, value=value, location=value.location)
                continue
            if override and not context.is_row_local(name) and not scope.template.finished_rows:
                message = f"a template cannot override {name}, because its derivation reads other output rows"
                context.add_diagnostics([override.make_diagnostic(Condition.DUPLICATE_DERIVATION, message)])
            if not (derivation := override or declared.derivation):
                without_derivation.append(scope.template)
            elif scope.derives_column(name):
                with context.enter_clause(Clause.TEMPLATE_DERIVATION if override else Clause.COLUMN_DERIVATION):
                    value = bind_derivation(derivation, scope, column.type)
                steps[name] = nodes.NamedExpr(name=name, key=name, value=value, location=derivation.location)
            else:
                column.templates.append(scope.template.number)
        if without_derivation:
            is_partial = len(without_derivation) < len(self.row_scopes)
            context.add_diagnostics([_make_missing_derivation_error(declared, without_derivation * is_partial)])

    def _bind_column_derivation(self, column: nodes.ColumnPlan, derivation: Derivation) -> nodes.NamedExpr:
        """Bind the derivation that runs after the union."""
        context, name = self.context, str(column.declared.name)
        scope = self._get_column_scope([self.row_scopes[number] for number in column.templates])
        scope.qualifiers_read.clear()
        has_aggregate = any(isinstance(node, Aggregate) for node in derivation.walk())
        with context.enter_clause(
            Clause.COLUMN_DERIVATION | (Clause.BESIDE_AGGREGATE if has_aggregate else Clause.NONE)
        ):
            value = bind_derivation(derivation, scope, column.type)
        grouped_drivers = {each.template.driver.name for each in self.row_scopes if each.template.group_by}
        if grouped_drivers & scope.qualifiers_read and self._is_hoisted_with_groups(name, derivation):
            self._hoist_column(name, self.row_scopes)
        return nodes.NamedExpr(name=name, key=name, value=value, location=derivation.location)

    def _is_hoisted_with_groups(self, name: str, derivation: Derivation) -> bool:
        """Whether a column that reads a grouped driver runs before the templates' filters.

        The language excepts a `mapping` and a derivation that names an intermediate, even as the driver.
        """
        qualifiers = {node.qualifier for node in derivation.walk() if isinstance(node, Identifier)}
        return (
            self.context.is_row_local(name)
            and not isinstance(derivation.value, MappingOperation)
            and qualifiers.isdisjoint(self.context.intermediates)
        )

    def _add_overridden_references(self, derivation: Derivation) -> None:
        """A derivation that every template overrides never runs, but what it refers to is not pruned."""
        context = self.context
        columns, datasets = find_dependencies(self.spec, [derivation])
        for name in context.columns:
            if name in columns:
                context.add_reference(SymbolKind.COLUMN, name)
        for input_name in self.spec.input:
            if input_name in datasets:
                with context.collect_errors():
                    context.resolve_input(input_name)

    def _hoist_implied_columns(self) -> None:
        """Hoist the columns that `SELF` lookups read, and the keys in each template that has a lookup."""
        context = self.context
        if not self.spec.rows:
            return
        for name in sorted(context.self_columns):
            self._hoist_column(name, self.row_scopes)
        for key in self.spec.keys:
            if key in context.columns and context.is_row_local(key):
                self._hoist_column(key, [scope for scope in self.row_scopes if scope.has_lookups])

    def _hoist_column(self, name: str, row_scopes: list[RowScope]) -> None:
        self.context.add_reference(SymbolKind.COLUMN, name)
        for scope in row_scopes:
            scope.hoisted_columns.add(name)

    def _bind_unreferenced_intermediate(self, declared: Intermediate) -> None:
        """Bind it only to find its errors. A lookup is bound as a column would read it."""
        if is_relation(declared):
            bind_relation(declared.id, self.context)
        else:
            read = Identifier(qualifier=declared.id, name="*", location=declared.id.location)
            bind_named_lookup(declared, read, self._get_column_scope(self.row_scopes))

    def _make_column_operators(self, column: nodes.ColumnPlan) -> list[nodes.UnaryRelation]:
        source, name = self.no_input, str(column.declared.name)
        operators: list[nodes.UnaryRelation] = [
            nodes.Check(input=source, check=check, column=name, location=check.location) for check in column.checks
        ]
        if step := column.step:
            templates = column.templates if len(column.templates) < len(self.row_scopes) else None
            return [
                nodes.Project(input=source, steps={name: step}, templates=templates, location=step.location),
                *operators,
            ]
        return operators


def _reads_self(node: nodes.Check) -> bool:
    return bool(node.intermediate and node.intermediate.dataset == "SELF")


def _make_missing_derivation_error(column: Column, templates: list[nodes.RowTemplatePlan]) -> Diagnostic:
    """`templates` lists those without a derivation, and is empty if all lack one."""
    names = ", ".join(template.declared.id for template in templates if template.declared)
    message = f"{column.name} has no derivation{f' in the template {names}' if names else ''}"
    method = column.submission.method if column.submission else None
    hint = f"The rule is still open; its method says: {method.description}" if method else None
    return column.make_diagnostic(Condition.MISSING_DERIVATION, message, "name", hint)
