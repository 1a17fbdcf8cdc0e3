"""Splits a specification into an equivalent parent, fragment and entry."""

_IDENTITIES = {"columns": "name", "intermediates": "id", "rows": "id"}
_SHORTHANDS = [{name} for name in ("value", "path", "expr", "condition", "template", "item")]


def split_into_layers(spec, random):
    """Return the three documents by file name."""
    layers = parent, _, entry = [{"yamaa": "1.0", "type": "spec"} for _ in range(3)]
    cleared = ["metadata"]
    for name, value in spec.items():
        if name == "input":
            _distribute_fields({name: value}, layers, random)
        elif name not in _IDENTITIES:
            random.choice(layers)[name] = value
        for member in value if name in _IDENTITIES else ():
            if not (identity := isinstance(member, dict) and member.get(_IDENTITIES[name])):
                parent.setdefault(name, []).append(member)
                continue
            parts = [{_IDENTITIES[name]: identity} for _ in layers]
            _distribute_fields(member, parts, random)
            if name != "columns" and "filter" not in member and random.random() < 0.3:
                parts[0]["filter"] = "1 = 0"
                cleared.append(f"{name}.{identity}.filter")
            for layer, part in zip(layers, parts, strict=True):
                if layer is parent or len(part) > 1:
                    layer.setdefault(name, []).append(part)
    parent["metadata"] = {"note": "cleared"}
    entry |= {"parent": "parent.yaml", "include": ["fragment.yaml"], "clear": cleared}
    return dict(zip(["parent.yaml", "fragment.yaml", "spec.yaml"], layers, strict=True))


def _distribute_fields(fields, layers, random):
    """Assign each field to one layer, sometimes overriding the first layer. A mapping may be split recursively."""
    for name, value in fields.items():
        is_atomic = name == "source" or (
            name == "derivations" and "P" not in value
        )  # Only a template's derivations are unordered.
        if isinstance(value, dict) and value and not is_atomic and random.random() < 0.7:
            parts = [{} for _ in layers]
            _distribute_fields(value, parts, random)
            for layer, part in zip(layers, parts, strict=True):
                is_shorthand = set(part) in _SHORTHANDS and name != "between"  # the reference refuses its long form
                layer.update({name: part.popitem()[1] if is_shorthand else part} if part else {})
            continue
        if name not in layers[0] and random.random() < 0.5:
            layers[0].update(_make_overridden_value(name, value))
        random.choice(layers[name in layers[0] :])[name] = value


def _make_overridden_value(name, value):
    if isinstance(value, list):
        return {name: value[:1]} if name in ("order_by", "group_by", "key", "sources") else {}
    if name == "derivation" and isinstance(value, str):
        return {name: {"str_length": {"source": "ID"}}}
    other = {"filter": "1 = 0", "keep": "last", "missing": None, "absent": None, "digits": 7, "offset": 3}
    return {name: other[name]} if name in other else {}
