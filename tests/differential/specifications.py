"""Random complete specifications with their data."""

from contextlib import suppress
from functools import partial

from tests.differential.example import Example, find_uppercase_words
from tests.differential.explicit_fields import OTHER_VALUES, add_explicit_fields
from tests.differential.formulas import Scope, draw_pattern
from tests.differential.lookups import LookupGenerator, apply_shorthand, qualify_fields
from tests.differential.operations import draw_derivation, draw_expression, draw_new_temporal_operation
from tests.differential.row_features import add_row_features
from tests.differential.shrinking import walk_document
from tests.differential.values import FIELDS, TYPES, RandomSource, get_column_type

SPEC_HEADER = {"yamaa": "1.0", "type": "spec"}
MEDIUM_ROW_COUNTS = [40, 150, 400, 900, 900]
LONG_ROW_COUNTS = [5_000, 5_000, 12_000, 12_000, 12_000, 60_000, 60_000, 140_000]
"""Row counts on either side of the engine's size thresholds."""
_SIZES = {"str": {"length": 200}, "int": {"length": 20}, "float": {"length": 20, "significant_digits": 5}}
_DATA_TYPES = {"str": "text", "int": "integer", "float": "float"}


def generate_example(random, long=False):
    return _SpecGenerator(RandomSource(random), long).draw_example()


class _SpecGenerator:
    def __init__(self, rng, long):
        self.row_count = rng.choose(LONG_ROW_COUNTS) if long else rng.choose(MEDIUM_ROW_COUNTS) * rng.draw_bool(0.35)
        self.rng, self.long, self.lookups = rng, long, LookupGenerator(rng, by_subject=self.row_count > 100)
        self.columns, self.kinds, self.root, self.extra_documents, self.codelists = [], {}, {}, {}, []

    def draw_example(self):
        rng = self.rng
        if rng.draw_bool(0.12):
            self.lookups.draw_inner_join()
        self.kinds |= {"ID": "str", "N": "int", "K": "int"}
        start = rng.choose([self.draw_templated_rows] * 6 + [self.draw_keyed_rows] * 5 + [self.draw_odm_rows])
        self.derive_columns(start())
        listed = [column["name"] for column in self.columns if column["name"][0] != "H"]
        columns = Scope(rng, [self.kinds])
        output = {"path": "out.csv", "columns": listed, "report": "report.csv"}
        output |= rng.draw_fields(0.2, order_by=columns.draw_order_by)
        output |= rng.draw_fields(0.3, filter=columns.draw_predicate) if rng.uses_new_features else {}
        output |= rng.draw_fields(0.1, decimals=rng.choose([0, 2, 5])) or rng.draw_fields(0.2, path="out.parquet")
        checks = rng.draw_fields(0.25, verifications=lambda: self.draw_dataset_checks(columns))
        inputs, tables = self.draw_inputs(find_uppercase_words([self.root, self.columns, self.lookups.declared]))
        if rng.draw_bool(0.1):
            self.link_input(inputs, output)
        spec = SPEC_HEADER | {
            "domain": "OUT",
            **self.root,
            "input": inputs | self.root.get("input", {}),
            "output": output,
        }
        spec |= {"columns": self.columns} | checks
        spec |= {"intermediates": self.lookups.declared} if self.lookups.declared else {}
        self.extract_definitions(spec)
        if rng.uses_new_features:
            spec = add_explicit_fields(spec, OTHER_VALUES, rng.random, 0.2)
        return Example(
            spec,
            tables,
            self.extra_documents,
            self.codelists,
            has_low_thresholds=not self.long and rng.draw_bool(0.9 if self.row_count else 0.3),
            is_layered=rng.draw_bool(0.2) and "'N': {'aggregate'" not in str(spec),  # The reference reports a cycle.
            parts=3 if rng.draw_bool(0.12) else None,
            row_count=self.row_count // (5 if "input" in self.root else 1),  # A record becomes several ODM items.
            seed=rng.random.getrandbits(32),
            uses_file_options=rng.draw_bool(0.1),
            uses_explicit_fields=rng.draw_bool(0.15),
        )

    def link_input(self, inputs, output):
        """Add a specification that produces input B or C, with some fields derived again."""
        rng, name = self.rng, self.rng.choose("BC")
        named = find_uppercase_words([self.root, self.columns, self.lookups.declared])
        fields = {field: kind for field, kind in FIELDS.items() if field in named | {"ID", "N", "K"}}
        scope, columns = Scope(rng, [qualify_fields(name, fields)], (f"{name}.",)), []
        for field, kind in fields.items():
            is_rederived = kind in TYPES and len(columns) > 2 and rng.draw_bool(0.15)
            value = draw_expression(scope, kind) if is_rederived else f"{name}.{field}"
            columns.append({"name": field, "type": get_column_type(kind), "label": field, "derivation": value})
        producer_output = {"path": rng.choose(["made.csv", "made.parquet"]), "columns": list(fields)}
        producer_output |= rng.draw_fields(0.4, order_by=Scope(rng, [fields]).draw_order_by) | rng.draw_fields(
            0.3 * ("csv" in producer_output["path"]), decimals=1
        )
        own = {
            "domain": name * 2,
            "keys": ["N"],
            "input": {name: inputs[name]},
            "output": producer_output,
            "columns": columns,
        }
        self.extra_documents["producer.yaml"] = SPEC_HEADER | own
        inputs[name] = {"path": producer_output["path"], "schema": "producer.yaml", "key": inputs[name]["key"]}
        if name == "B" and (copied := rng.sample(list(fields)[3:], 2, 0)):
            self.columns.append({"copy": {"dataset": name, "columns": copied}})
            output["columns"][:0] = copied

    def extract_definitions(self, spec):
        """Move some windows to named definitions and some dictionaries to files."""
        for key_path, part in list(walk_document(spec)):
            if isinstance(part, dict) and "window" in part and self.rng.draw_bool(0.15):
                name = f"w{len(spec.setdefault('windows', {}))}"
                spec["windows"][name], part["window"] = part["window"], name
            elif key_path[-1] == "mapping" and self.rng.draw_bool(0.15):
                name = f"terms{len(self.extra_documents)}.yaml"
                self.extra_documents[name], part["dict"] = part["dict"], name

    def draw_inputs(self, named):
        rng = self.rng
        subjects = ["s1", "s2", "s3", "é"][: rng.choose([2, 4])]
        subjects += [None] * ("ID" not in self.root["keys"])
        inputs, tables = {}, {}
        for name, key in (("A", ["ID", "N"]), ("B", ["ID"]), ("C", rng.choose([["ID"], ["ID", "K"]]))):
            row_count = 20 if self.long else rng.choose([0, 1, 2, 3, 5, 5, 8, 8, 12, 12, 20])
            tables[name] = rng.draw_table(row_count, subjects, key if name == "B" and rng.draw_bool(0.9) else ())
            typed = {
                "types": {
                    field: kind for field, kind in FIELDS.items() if get_column_type(kind) != "str" and field in named
                }
            }
            inputs[name] = {"path": f"{name}.csv", "key": key, **typed, **rng.draw_fields(0.01, require_match=True)}
            if rng.draw_bool(0.35 if self.long else 0.12):
                path = f"{name}.{rng.choose(['parquet'] * 6 + ['json', 'ndjson'])}"
                inputs[name] = {"path": path, "key": key, **rng.draw_fields(0.7, empty_string="present")}
                tables[name] = [record | rng.draw_fields(0.2, S="") for record in tables[name]]
        if "A.O'" in str(self.columns):
            inputs["A"]["ordinal"] = "O"
        elif (
            "rows" not in self.root and "input" not in self.root and rng.draw_bool(0.4)
        ):  # records that merge into one row without a conflict
            blanks = dict.fromkeys(FIELDS.keys() - {"ID", "N", "K"})
            tables["A"] += [
                record | rng.draw_fields(0.4, **dict(sorted(blanks.items()))) for record in tables["A"][::2]
            ]
        return inputs, tables

    def add_column(self, name, type, *written):
        self.columns.append({"name": name, "type": type} | ({"derivation": written[0]} if written else {}))
        return self.columns[-1]

    def draw_keyed_rows(self):
        rng, driver = self.rng, qualify_fields("A")
        shape = rng.choose(["record"] * 4 + ["merged", "merged", "derived", "window", "ordinal"])
        self.root |= {"base": "A", "keys": ["ID", "K"] if shape == "merged" else ["ID", "N", "K"]}
        self.root |= rng.draw_fields(0.2, filter=Scope(rng, [driver]).draw_predicate)
        number = {
            "merged": 1,
            "ordinal": "A.O",
            "derived": "A.U",
            "window": {"row_number": {"window": {"order_by": ["A.F"]}}},
        }
        self.add_column("ID", "str", "A.ID")
        self.add_column("K", "int", "A.K")
        self.add_column("N", "int", number.get(shape, "A.N"))
        if shape == "derived":
            self.columns[-1]["derivation"] = {"value": "A.U", "unconvertible": 0}
        groups = (
            [self.kinds, driver] if shape in ("record", "window", "ordinal") or rng.draw_bool(0.2) else [self.kinds]
        )
        draw_read = partial(self.lookups.draw_own_record_read, "A", keep_probability=0 if shape == "window" else 0.8)
        readers = [draw_read] * (1 if len(groups) == 2 else 3)
        return Scope(rng, groups, window=Scope(rng, list(groups)), readers=readers)

    def draw_odm_rows(self):
        """Draw rows from an ODM input: without a template, one per item, or one per item group."""
        rng, shape = self.rng, self.rng.choose(["keys", "keys", "records", "groups", "merged"])
        self.root |= {"input": {"ODM": f"ODM.{rng.choose(['xml', 'xml', 'csv', 'parquet'])}"}}
        self.root |= {"keys": ["ID", "K"] if shape == "merged" else ["ID", "N", "K"], "base": "ODM"}
        key_fields = {"ID": "ODM.SubjectKey", "K": "ODM.StudyEventRepeatKey", "N": "ODM.ItemGroupRepeatKey"}
        for name, key_field in key_fields.items():
            self.add_column(name, self.kinds[name], 1 if (name, shape) == ("N", "merged") else key_field)
        derivations = {}
        for number, field in enumerate(rng.sample(list(FIELDS)[3:], 6, 2)):
            fields = rng.draw_fields(
                0.2, event=["SE.1"], form=[rng.choose(["FO.0", "FO.1"])], item_group=["IG.0", "IG.2"]
            )
            tests = ["ODM.Value IS NOT NULL", "ODM.Value > '2'", "ODM.ItemGroupRepeatKey LIKE '%1'"]
            fields |= rng.draw_fields(0.6 if shape == "merged" else 0.2, filter=rng.choose(tests))
            read = apply_shorthand("odm", {"item": f"ODM.IT.{field}", **fields}, "item")
            self.kinds[name := f"O{number}"] = FIELDS[field]
            if shape in ("records", "groups") and rng.draw_bool(0.5):
                derivations[name] = read
            self.add_column(name, get_column_type(FIELDS[field]), *[read] * (name not in derivations))
        template = {"id": "t0", "dataset": "ODM", "derivations": derivations}
        if shape == "records":
            self.root["rows"] = [template | {"filter": f"ODM.ItemOID = 'IT.{rng.choose('NNS')}'"}]
        elif shape == "groups":
            self.root["rows"] = [template | {"group_by": [*key_fields.values(), *rng.sample(["ODM.FormOID"], 1, 0)]}]
        return Scope(rng, [self.kinds], window=Scope(rng, [self.kinds]))

    def draw_templated_rows(self):
        rng, lookups = self.rng, self.lookups
        self.root["keys"] = ["P", "N", *rng.sample(["ID", "K"], 2, 0)]
        self.kinds["P"] = "int"
        row_phase_kinds = {f"R{number}": rng.choose(TYPES) for number in rng.draw_range(1, 3)}
        drivers, one_driver = [], rng.draw_bool(0.5)
        for _ in rng.draw_range(1, 3):
            name = rng.choose(["A", "A", *lookups.relations])
            if drivers and one_driver:
                drivers.append(drivers[0])
            elif name in "ABC" and rng.draw_bool(0.2):
                drivers.append(lookups.draw_driver(name))
            else:
                drivers.append((name, lookups.relations[name]))
        grouped = [rng.draw_bool(0.35) for _ in drivers]
        common = {"ID": "str", "K": "int"} if any(grouped) else FIELDS
        shared = [qualify_fields(drivers[0][0], common)] if one_driver else []
        for name, type in self.kinds.items():
            self.add_column(
                name, type, *([f"{drivers[0][0]}.{name}"] if shared and name in common and rng.draw_bool(0.6) else [])
            )
        joined = [] if ("B", FIELDS) in drivers else [qualify_fields("B")]
        defaults = Scope(rng, [dict(self.kinds), *shared, *joined], ("B.", f"{drivers[0][0]}."))
        with suppress(LookupError):
            defaults.groups += (
                [lookups.draw_named_lookup(Scope(rng, [dict(self.kinds)]), {})] if rng.draw_bool(0.2) else []
            )
        for name, type in row_phase_kinds.items():
            self.add_column(name, type, *([draw_derivation(defaults, type)] if rng.draw_bool(0.35) else []))
        self.root["rows"] = [
            self.draw_template(number, *drivers[number], grouped[number], row_phase_kinds)
            for number in range(len(drivers))
        ]
        self.kinds |= row_phase_kinds
        mixed = [qualify_fields("A")] if not shared and not any(grouped) and rng.draw_bool(0.5) else []
        window = Scope(rng, [self.kinds, *shared])
        return Scope(rng, [self.kinds, *shared, *mixed], (f"{drivers[0][0]}.",), window=window)

    def draw_template(self, number, driver, fields, grouped, row_phase_kinds):
        rng, lookups = self.rng, self.lookups
        written = {"id": f"t{number}", "dataset": driver}
        derivations = {"P": number} | {name: f"{driver}.{name}" for name in ("ID", "N", "K")}
        known, readers = dict(self.kinds), []
        if grouped:
            visible = {name: fields[name] for name in ["ID", "K", *rng.sample(fields, 1, 0)]}
            written["group_by"] = list(qualify_fields(driver, visible))
            derivations["N"] = {"aggregate": f"MIN({driver}.N)"}
            readers = [partial(lookups.draw_group_aggregate, driver, fields)] * 3
        elif driver in "ABC":
            readers = [partial(lookups.draw_own_record_read, driver, keep_probability=0)]
        if rng.draw_bool(0.2):  # a join then matches on the field in a template, and on the column after it
            derivations["K"] = f"4 - {driver}.K"
        own = qualify_fields(driver, visible if grouped else fields)
        scope = Scope(rng, [known, own], ("A.", "B.", "C.") if driver not in "ABC" else (), readers=readers)
        scope.window, row = Scope(rng, [known, own]), Scope(rng, [dict(known), *[own] * (driver in "ABC")])
        if joinable := [name for name in "BC" if name != driver]:
            readers.append(partial(lookups.draw_implicit_join, row, rng.choose(joinable)))
        with suppress(LookupError):
            if rng.draw_bool(0.35):
                scope.groups.append(lookups.draw_named_lookup(row, own if driver in "ABC" else {}))
            if number and rng.draw_bool(0.4):
                scope.groups.append(
                    lookups.draw_named_lookup(row, own if driver in "ABC" else {}, "SELF", self.kinds | row_phase_kinds)
                )
        tested = scope.replace(groups=[dict(known)] if grouped else [dict(group) for group in scope.groups])
        for name, type in row_phase_kinds.items():
            derivations[name] = draw_derivation(scope, type)
            known[name] = type
            if grouped or "window" not in repr(derivations):
                tested.groups[0][name] = type
        for column in self.columns:
            if "derivation" in column and rng.draw_bool(0.7):
                del derivations[column["name"]]
        selective_filter = rng.choose(["K <> 2", "MOD(N, 3) > 0"])  # A random filter tends to keep all rows or none.
        return (
            written
            | rng.draw_fields(0.6, filter=rng.choose([selective_filter, tested.draw_predicate]))
            | {"derivations": derivations}
        )

    def derive_columns(self, scope):
        rng, lookups, read = self.rng, self.lookups, []
        row = Scope(rng, [self.kinds, *(group for group in scope.window.groups if group in map(qualify_fields, "ABC"))])
        row_phase_kinds = dict(self.kinds)
        scope.operand_only_prefixes += ("A.", "B.", "C.")
        drivers = {template["dataset"] for template in self.root.get("rows", [])}
        scope.readers += [partial(lookups.draw_implicit_join, row, name) for name in "BC" if name not in drivers]
        scope.readers += [partial(lookups.draw_input_aggregate, row, read)] * 2
        scope.readers += [partial(lookups.draw_row_aggregate, Scope(rng, [self.kinds]))]
        scope.groups += [qualify_fields("B")] * (rng.draw_bool(0.3) and "B" not in drivers)

        def declare_helper(kind):
            if kind not in TYPES:
                return scope.draw_name(kind)
            value = draw_expression(scope, kind)
            return self.add_column(f"H{len(self.columns)}", kind, value)["name"]

        scope.declare_helper = declare_helper
        for number in rng.draw_range(10, 24) if self.long else rng.draw_range(1, 5):
            with suppress(LookupError):
                if rng.draw_bool(0.1 if self.long else 0.3):
                    own_rows = ("SELF", row_phase_kinds) if "rows" in self.root and rng.draw_bool(0.25) else ()
                    read.append(lookups.draw_named_lookup(row, row.groups[-1] if row.groups[1:] else {}, *own_rows))
                    scope.groups.append(read[-1])
            type = rng.choose(["str", "int", "float", *TYPES])
            value = draw_derivation(scope, type)
            self.add_column(f"V{number}", type, value).update(
                rng.draw_fields(0.15, verifications=partial(self.draw_column_checks, type))
            )
            self.kinds[f"V{number}"] = type
        if rng.uses_new_features:
            self.add_time_columns(scope)
            add_row_features(self)
        if rng.draw_bool(0.3 if rng.uses_new_features else 0.06):
            self.add_coded_column(scope)
        if rng.draw_bool(0.1):
            mean = {"aggregate": f"GEOMEAN(C.{rng.choose('NF')})"}
            self.add_column("INEXACT", "float", scope.draw_inexact_formula() if rng.draw_bool(0.7) else mean)

    def add_time_columns(self, scope):
        with suppress(LookupError):
            self.add_column("TM", "time", {"to_time": {"source": scope.draw_operand("datetime")}})
            readers = [
                {"flag": "TM >= TIME '08:30'"},
                {"rank": {"window": {"order_by": ["TM"]}}},
                {"aggregate": {"expr": "MAX(TM)", "group_by": ["K"]}},
            ]
            self.add_column("TMREAD", "str", self.rng.choose(readers))
            self.add_column("ISO", "str", draw_new_temporal_operation(scope, "str"))

    def add_coded_column(self, scope):
        """Add a column whose values a codelist restricts."""
        rng, type = self.rng, self.rng.choose(["str", "int", "float"])
        values = list(dict.fromkeys(rng.draw_value(type) for _ in rng.draw_range(2, 5)))
        fallback = rng.choose([*values, None, rng.draw_value(type)])
        branches = [
            {"when": scope.draw_predicate(), "then": repr(value) if type == "str" else value} for value in values[:2]
        ]
        value = {"case": [*branches, {"otherwise": repr(fallback) if isinstance(fallback, str) else fallback}]}
        self.add_column("CODED", type, value if rng.draw_bool(0.8) else draw_expression(scope, type))
        self.root["model"] = model = rng.choose(["SDTM", "SEND", "ADaM"])
        origin = {"type": "Derived"} | ({} if model == "ADaM" else {"source": "Sponsor"})
        metadata = {"codelist": "CL", "origins": [origin], "method": "Derived.", **_SIZES[type]}
        metadata |= rng.draw_fields(0.5, value_level=partial(self.draw_value_entries, type))
        self.columns[-1] |= {"label": "Coded", "submission": metadata}
        terms = {"items": [{"value": value} for value in values], **rng.draw_fields(0.3, extensible=True)}
        if rng.uses_new_features:
            terms["items"] = [{"value": value, "decode": f"term {index}"} for index, value in enumerate(values)]
            handlers = rng.draw_fields(0.7, missing="none", unmapped="other")
            self.add_column("DECODED", "str", {"decode": {"source": "CODED", "codelist": "CL", **handlers}})
        self.codelists.append({"id": "CL", "name": "CL", "data_type": _DATA_TYPES[type], **terms})

    def draw_value_entries(self, type):
        """Draw value-level entries that select disjoint rows, each with some requirements of its own."""
        rng = self.rng
        wheres = [{"ID": ["s1"]}, {"ID": rng.choose([["s2", "s3"], {"comparator": "NE", "values": ["s1"]}])}]
        if rng.uses_new_features:
            limit = [str(rng.choose([1, 2, 3]))]
            wheres = [{"K": {"comparator": each, "values": limit}} for each in rng.choose([("LT", "GE"), ("GT", "LE")])]
        requirements = {"mandatory": rng.draw_bool(0.5), "length": 100 if type == "str" else 2, "codelist": "CL"}
        return [
            {"id": f"E{index}", "where": where, **rng.draw_fields(0.4, **requirements)}
            for index, where in enumerate(wheres)
        ]

    def draw_severity(self):
        return self.rng.draw_fields(0.85, severity="warning") | self.rng.draw_fields(
            0.2, id=f"c{self.rng.random.getrandbits(20)}"
        )

    def draw_column_checks(self, type):
        rng = self.rng
        when = rng.draw_fields(
            0.4, when=Scope(rng, [self.kinds]).draw_predicate, max_fraction=rng.choose([0.0, 0.25, 0.5])
        )
        checks = {
            "not_missing": when,
            "allowed_values": {"values": [rng.draw_value(type) for _ in rng.draw_range(1, 6)]},
        }
        if type == "str":
            checks |= {"max_length": {"max": rng.choose([1, 3])}, "matches": {"pattern": draw_pattern(rng)}}
        if type in ("int", "float"):
            ends = sorted(rng.draw_value(rng.choose(["int", "float"])) for _ in range(2))
            checks["range"] = dict(rng.sample(zip(("min", "max"), ends, strict=True), 2))
        chosen = {name: checks[name] | self.draw_severity() for name in rng.sample(checks, 2)}
        return [{name: fields} if fields else name for name, fields in chosen.items()]

    def draw_dataset_checks(self, columns):
        rng = self.rng
        bounds = dict(rng.sample({"min": 1, "max": 2, "min_fraction": 0.25, "max_fraction": 0.5}.items(), 2))
        row_filters = rng.draw_fields(
            0.5, group_by=rng.sample(self.kinds, 2), filter=columns.draw_predicate, when=columns.draw_predicate
        )
        checks = [
            apply_shorthand("unique", {"columns": rng.sample(self.kinds, 3), **self.draw_severity()}, "columns"),
            {"all_or_none": {"columns": rng.sample(self.kinds, 3, 2), **self.draw_severity()}},
            {
                "assert": {
                    "require": columns.draw_predicate(),
                    **rng.draw_fields(0.5, when=columns.draw_predicate),
                    **self.draw_severity(),
                }
            },
            {"row_count": bounds | row_filters | self.draw_severity()},
        ]
        return rng.sample(checks, 3)
