"""Random joins, intermediates and aggregates."""

from tests.differential.formulas import Scope
from tests.differential.operations import draw_aggregate_fields, draw_bindings
from tests.differential.values import FIELDS, TYPES

_ORDERED = ("int", "float", "date", "datetime")


def qualify_fields(qualifier, fields=FIELDS):
    return {f"{qualifier}.{name}": kind for name, kind in fields.items()}


def apply_shorthand(keyword, fields, shorthand):
    """Return the operation in its shortest form, the only one that the reference accepts."""
    return {keyword: fields[shorthand] if fields.keys() == {shorthand} else fields}


class LookupGenerator:
    """Draws expressions that read other records, and declares the intermediates that they need."""

    def __init__(self, rng, by_subject):
        self.rng, self.declared = rng, []
        self.by_subject = by_subject
        """Whether every key includes ID, without which a join of long tables would have too many pairs."""
        self.relations = dict.fromkeys("ABC", FIELDS)
        """The relations that a lookup or an aggregate can read, with the kinds of their fields."""

    def declare_intermediate(self, **fields):
        self.declared.append({"id": f"L{len(self.declared)}", **fields})
        return self.declared[-1]["id"]

    def draw_key(self, row: Scope, fields):
        rng = self.rng
        if rng.draw_bool(0.6):
            return rng.choose([["ID"], ["ID"], ["ID", "K"], ["K"]][: 4 - self.by_subject])
        key = {"ID": "ID"} if self.by_subject or rng.draw_bool(0.5) else {}
        name = rng.choose([name for name, kind in fields.items() if kind in TYPES and name != "ID"])
        kind = rng.choose(["int", "float"]) if fields[name] in ("int", "float") else fields[name]
        return key | {
            name: row.draw_arithmetic(kind, 1) if kind == "int" and rng.draw_bool(0.2) else row.draw_term(kind)
        }

    def draw_range_condition(self, row: Scope, fields):
        type = self.rng.choose(_ORDERED)
        kinds = ("int", "float") if type in ("int", "float") else (type,)
        ends = [name for name, kind in fields.items() if kind in kinds]
        return {
            "value": row.draw_name(*kinds),
            **{end: self.rng.choose(ends) for end in self.rng.sample(["lower", "upper"], 2)},
        }

    def draw_keep(self, right_scope: Scope, probability=0.85):
        return (
            {"order_by": right_scope.draw_order_by(), "keep": self.rng.choose(["first", "last"])}
            if self.rng.draw_bool(probability)
            else {}
        )

    def draw_own_record_read(self, driver, type, keep_probability=0.8):
        """Draw a read that filters the row's own records."""
        records = Scope(self.rng, [qualify_fields(driver)])
        fields = self.rng.draw_fields(0.5, filter=records.draw_predicate) | self.draw_keep(records, keep_probability)
        return {"source": {"variable": records.draw_name(type), **fields}} if fields else records.draw_name(type)

    def draw_implicit_join(self, row: Scope, input, type):
        rng, right_scope = self.rng, Scope(self.rng, [qualify_fields(input)])
        fields = rng.draw_fields(
            0.35, filter=right_scope.draw_predicate, between=lambda: self.draw_range_condition(row, FIELDS)
        )
        fields |= self.draw_keep(right_scope) | rng.draw_fields(0.03, require_match=True)
        if "require_match" not in fields and rng.draw_bool(0.3):
            fields["absent"] = None if type in ("date", "datetime") else rng.draw_cell(type)
        return (
            {"source": {"variable": right_scope.draw_name(type), **fields}} if fields else right_scope.draw_name(type)
        )

    def draw_named_lookup(self, row: Scope, driver: dict, dataset=None, fields=None):
        """Declare a lookup and return its qualified fields. `driver` has the fields of the row's own record."""
        rng, dataset = self.rng, dataset or self.rng.choose(self.relations)
        fields = dict(fields or self.relations[dataset])
        outer = [] if any(name.startswith(f"{dataset}.") for name in driver) or rng.draw_bool(0.5) else [driver]
        written = {}
        if rng.draw_bool(0.3):
            record = Scope(rng, [fields, qualify_fields(dataset, fields), *outer])
            if dataset in "ABC" and rng.draw_bool(0.25):
                record.groups.append(self.draw_named_lookup(Scope(rng, [dict(FIELDS)]), {}, rng.choose("BC")))
            record.window = Scope(rng, [dict(fields)])
            written["derivations"], kinds = draw_bindings(record, "Z", typed=False)
            fields |= kinds
        right_scope = Scope(rng, [qualify_fields(dataset, fields)])
        written |= {
            "key": self.draw_key(row, fields),
            **rng.draw_fields(0.3, between=lambda: self.draw_range_condition(row, fields)),
        }
        if outer and driver and rng.draw_bool(0.6):
            type = rng.choose(_ORDERED)
            name, operator = right_scope.draw_name(type), rng.choose(["<", "<=", ">", ">=", "=", "<>"])
            test = f"{name} {operator} {Scope(rng, outer).draw_term(type)}"
            written["filter"] = (
                test
                + f" AND {right_scope.replace(groups=right_scope.groups + outer).draw_predicate()}" * rng.draw_bool(0.5)
            )
        else:
            written |= rng.draw_fields(0.4, filter=right_scope.draw_predicate)
        written |= self.draw_nearest(row, fields) if rng.draw_bool(0.2) else self.draw_keep(right_scope, 0.9)
        written |= rng.draw_fields(0.03, require_match=True) or rng.draw_fields(
            0.06, absent=lambda: rng.choose([0, 0, "x", 1.5])
        )
        if not outer and rng.draw_bool(0.08):
            warning = {"severity": "warning"} if "keep" in written else {}
            written["verifications"] = [
                apply_shorthand("unique", {"columns": rng.sample(fields, 3), **warning}, "columns")
            ]
        if rng.draw_bool(0.1):
            fields = {name: fields[name] for name in rng.sample(fields, 9, 4)}
            written["columns"] = list(fields)
        return qualify_fields(self.declare_intermediate(dataset=dataset, **written), fields)

    def draw_nearest(self, row: Scope, fields):
        rng, type = self.rng, self.rng.choose(["date", "datetime"])
        unit = rng.choose(["day", "week", "month", "year"] if type == "date" else ["second", "minute", "hour", "day"])
        source = rng.choose(name for name, kind in fields.items() if kind == type)
        return {"nearest": {"source": source, "to": row.draw_term(type), "unit": unit}}

    def draw_driver(self, input):
        """Declare an input with a filter and derived fields, and return its name and fields."""
        rng, fields = self.rng, dict(FIELDS)
        record = Scope(rng, [FIELDS, qualify_fields(input)], window=Scope(rng, [FIELDS]))
        if rng.draw_bool(0.3):
            record.groups.append(self.draw_named_lookup(Scope(rng, [FIELDS]), {}, rng.choose("BC")))
        derivations, kinds = draw_bindings(record, "Y", typed=rng.draw_bool(0.5))
        fields |= kinds
        optional_filter = rng.draw_fields(0.6, filter=Scope(rng, [qualify_fields(input, fields)]).draw_predicate)
        return self.declare_intermediate(dataset=input, derivations=derivations, **optional_filter), fields

    def draw_inner_join(self):
        """Declare an inner join that has the fields of an input and some derived ones."""
        rng = self.rng
        sides = [self.draw_driver(name) if rng.draw_bool(0.2) else (name, FIELDS) for name in rng.sample("ABC", 2, 2)]
        (left, _), (right, _) = sides
        both = Scope(rng, [qualify_fields(*side) for side in sides])
        copies = {name: f"{rng.choose([left, right])}.{name}" for name in FIELDS}
        derivations, kinds = draw_bindings(both, "X", typed=False)
        keys = [["ID"], ["ID", "K"], {"F": f"{left}.J", "ID": f"{left}.ID"}, {"K": f"{left}.I"}, {"K": 1}]
        name = self.declare_intermediate(
            dataset=left,
            inner_join=right,
            key=rng.choose(keys[1:3] if self.by_subject else keys),
            derivations=copies | {"N": f"{left}.N * 1000000 + {right}.N"} | derivations,
            **rng.draw_fields(0.5, filter=both.draw_predicate),
        )
        self.relations[name] = FIELDS | kinds
        return name, self.relations[name]

    def draw_input_aggregate(self, row: Scope, lookups: list[dict], type):
        rng, dataset = self.rng, self.rng.choose(self.relations)
        stored = self.relations[dataset]
        records, fields = Scope(rng, [qualify_fields(dataset, stored)]), {}
        if dataset not in "ABC" or rng.draw_bool(0.5):
            fields["key"] = self.draw_key(row, stored)
        fields |= rng.draw_fields(
            0.3, filter=records.draw_predicate, between=lambda: self.draw_range_condition(row, stored)
        )
        if rng.draw_bool(0.25):
            derivations, kinds = draw_bindings(records.replace(groups=records.groups + lookups[-1:]), "O", typed=True)
            for binding in derivations.values():
                if "unconvertible" in binding:
                    binding["derivation"] = {
                        "value": binding["derivation"],
                        "unconvertible": binding.pop("unconvertible"),
                    }
            fields["derivations"] = derivations | {"OWN": {"type": "int", "derivation": f"{dataset}.N"}}
            records = Scope(rng, [kinds | {"OWN": "int"}])
        return apply_shorthand("aggregate", draw_aggregate_fields(records, type, f"{dataset}.*") | fields, "expr")

    def draw_row_aggregate(self, columns: Scope, type):
        group_by = list(dict.fromkeys(columns.draw_name(*TYPES) if self.rng.draw_bool(0.4) else "ID" for _ in range(2)))
        optional_filter = self.rng.draw_fields(0.3, filter=columns.draw_predicate)
        return {"aggregate": draw_aggregate_fields(columns, type, "1") | {"group_by": group_by} | optional_filter}

    def draw_group_aggregate(self, driver, fields, type):
        records = Scope(self.rng, [qualify_fields(driver, fields)])
        optional_filter = self.rng.draw_fields(0.3, filter=records.draw_predicate)
        return apply_shorthand(
            "aggregate", draw_aggregate_fields(records, type, f"{driver}.*") | optional_filter, "expr"
        )
