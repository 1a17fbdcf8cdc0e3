"""Random uses of the lookups, relations and windows that 0.6.2 lacks. Each adds columns to a generated example."""

from contextlib import suppress

from tests.differential.formulas import Scope
from tests.differential.lookups import qualify_fields
from tests.differential.values import FIELDS

_CLOSED = ["both", "left", "right", "neither"]


def add_row_features(generator):
    """The first feature makes 0.6.2 refuse the example, which would otherwise ignore `absent` on own records."""
    rng = generator.rng
    adders = [_add_current_row_lookup, _add_pivot, _add_repeat, _add_derived_aggregate, _add_history]
    adders += [_add_correlated_aggregate, _add_expansion]
    for add_feature in [*rng.sample(adders, 2), _add_own_record_absent, _add_derived_templates]:
        add_feature(generator, Scope(rng, [dict(generator.kinds)]))


def _draw_range(generator, row, fields):
    return generator.lookups.draw_range_condition(row, fields) | {"closed": generator.rng.choose(_CLOSED)}


def _add_current_row_lookup(generator, row):
    rng, lookups, records = generator.rng, generator.lookups, qualify_fields("C")
    pairs = Scope(rng, [records, qualify_fields("OUT", generator.kinds)])
    written = {"key": ["ID"] if lookups.by_subject or rng.draw_bool(0.5) else "none"}
    written |= {"filter": f"C.K <> OUT.K OR ({pairs.draw_predicate()})"}
    written |= rng.draw_fields(0.3, derivations={"GAP": "ABS(K - OUT.K)"})
    with suppress(LookupError):
        written |= rng.draw_fields(0.6, between=lambda: _draw_range(generator, row, FIELDS))
    name = lookups.declare_intermediate(dataset="C", **written, **lookups.draw_keep(Scope(rng, [records]), 1))
    generator.add_column("CURRENT", "int", f"{name}.N")


def _add_pivot(generator, row):
    rng, lookups, records = generator.rng, generator.lookups, Scope(generator.rng, [qualify_fields("C")])
    name = lookups.declare_intermediate(
        dataset="C",
        key=["ID"],
        derivations={"QNAM": {"case": [{"when": records.draw_predicate(), "then": "'QA'"}, {"otherwise": "'QB'"}]}},
        pivot={"name": "QNAM", "value": rng.choose("NFS"), "fields": ["QA", "QB"]},
        **rng.draw_fields(0.3, filter=records.draw_predicate, absent=0),
        **lookups.draw_keep(records, 1),
    )
    for field in ("QA", "QB"):
        generator.add_column(field, "str", f"{name}.{field}")


def _add_repeat(generator, row):
    name = generator.lookups.declare_intermediate(
        dataset="C",
        repeat={"count": "MOD(ABS(C.N), 4)", "index": "COPY"},
        derivations={"ID": "C.ID", "WEIGHT": "COPY * C.K"},
        **generator.rng.draw_fields(0.4, filter="COPY <> C.K"),
    )
    generator.add_column("REPEATED", "int", {"aggregate": {"expr": f"SUM({name}.WEIGHT)", "key": ["ID"]}})


def _add_derived_aggregate(generator, row):
    between = {"value": "K", generator.rng.choose(["lower", "upper"]): "LIMIT", "closed": generator.rng.choose(_CLOSED)}
    narrowing = generator.rng.choose([{"between": between}, {"filter": "LIMIT > 1"}])
    derivations = {"LIMIT": {"type": "int", "derivation": "4 - C.K"}}
    generator.add_column(
        "NARROWED", "int", {"aggregate": {"expr": "SUM(LIMIT)", "derivations": derivations, **narrowing}}
    )


def _add_history(generator, row):
    rng = generator.rng
    window = {"group_by": ["ID"], "order_by": row.draw_order_by()}
    earlier = {"row_value": {"source": "RUNNING", "offset": rng.choose([-1, -1, -2]), "window": window}}
    generator.add_column("EARLIER", "int", earlier)
    restart = {"when": f"EARLIER IS NULL OR ({row.draw_predicate()})", "then": "K"}
    generator.add_column("RUNNING", "int", {"case": [restart, {"otherwise": "EARLIER + K"}]})


def _add_correlated_aggregate(generator, row):
    rng = generator.rng
    predicate = f"N {rng.choose(['<', '<=', '>='])} OUT.N" + f" AND ({row.draw_predicate()})" * rng.draw_bool(0.4)
    reducer = rng.choose(["COUNT", "SUM", "MIN", "MAX", "MEAN"])
    written = {"expr": f"{reducer}(K)", "group_by": ["ID"], "filter": predicate}
    generator.add_column("SOFAR", "float", {"aggregate": written})


def _add_expansion(generator, row):
    dates = {"start": "DATE '2024-02-27'", "end": "DATE '2024-02-27' + MOD(ABS(C.N), 9) DAYS"}
    expansion = generator.rng.choose([dates | {"frequency": "'BID'"}, dates | {"every": 2}, {"values": [1, 2]}])
    name = generator.lookups.declare_intermediate(dataset="C", expand={"field": "STEP"} | expansion)
    generator.add_column("EXPANDED", "str", {"aggregate": {"expr": f"MAX({name}.STEP)", "key": ["ID"]}})


def _add_derived_templates(generator, row):
    """P is a key that numbers the templates, so each new row is distinct from its source row."""
    rng, grouping = generator.rng, {"group_by": ["ID", "K"]}
    for number in rng.draw_range(0, 2) if "P" in generator.kinds else ():
        summary = grouping | {"derivations": {"N": {"aggregate": "MIN(N)"}}}
        chosen = grouping | {"order_by": row.draw_order_by(), "keep": rng.choose(["first", "last"])}
        carried = grouping | {"locf": {"field": "N", "values": [3, 7]}}
        written = rng.choose([{}, summary, chosen, carried, chosen | {"for_each": "B"}])
        written |= rng.draw_fields(0.3, after=rng.choose(generator.columns)["name"])
        predicate = "P = 0" + f" AND ({row.draw_predicate()})" * rng.draw_bool(0.5)
        derivations = written.get("derivations", {}) | {"P": 10 + number}
        template = {"id": f"derived{number}", "dataset": "SELF", "filter": predicate}
        generator.root["rows"].append(template | written | {"derivations": derivations})


def _add_own_record_absent(generator, row):
    if generator.root.get("base") == "A":
        predicate = Scope(generator.rng, [qualify_fields("A")]).draw_predicate()
        generator.add_column("OWN", "int", {"source": {"variable": "A.K", "filter": predicate, "absent": -1}})
