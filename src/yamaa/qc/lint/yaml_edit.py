"""Comments out one declaration of a YAML file, and preserves all other text."""

import re
from collections.abc import Iterator

import yaml

YamlEntry = tuple[yaml.CollectionNode, yaml.Node, yaml.Node]
"""A sequence or mapping, and the first and last node of one of its members."""


def comment_out_declaration(text: str, section: str, name: str) -> str:
    """Comment out the member `name` of `section` and, for a column, its derivations in the row templates.

    Aliases or an unusual layout can make the result incorrect, so the caller must verify it.
    """
    try:
        entries = list(_find_declaration_entries(yaml.compose(text, yaml.SafeLoader), section, name))
    except yaml.YAMLError:
        return text
    for entry in sorted(entries, key=lambda entry: -entry[1].start_mark.index):
        text = _comment_out_entry(text, *entry)
    return text


def _find_declaration_entries(root: yaml.Node | None, section: str, name: str) -> Iterator[YamlEntry]:
    yield from _find_section_member(root, section, name)
    if section == "columns":
        for _, _, rows in _find_fields(root, "rows"):
            for template in rows.value:
                yield from _find_section_member(template, "derivations", name)


def _find_section_member(owner: yaml.Node | None, section: str, name: str) -> Iterator[YamlEntry]:
    """Yield the entry of `name`, or that of the entire section if `name` is its only member."""
    for section_entry in _find_fields(owner, section):
        members = section_entry[2]
        matches = _find_fields(members, name)
        if isinstance(members, yaml.SequenceNode):
            id_field = "name" if section == "columns" else "id"
            matches = [
                (members, member, member)
                for member in members.value
                if any(field[2].value == name for field in _find_fields(member, id_field))
            ]
        yield from [section_entry] if matches and len(members.value) == 1 else matches


def _find_fields(node: yaml.Node | None, key: str) -> list[YamlEntry]:
    return (
        [(node, key_node, value_node) for key_node, value_node in node.value if key_node.value == key]
        if isinstance(node, yaml.MappingNode)
        else []
    )


def _get_end_offset(node: yaml.Node) -> int:
    """Return the end of the last scalar in `node`, because a block's end mark includes the comments after it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return max(map(_get_end_offset, last)) if isinstance(last, tuple) else _get_end_offset(last)
    return int(node.end_mark.index)


def _comment_out_entry(text: str, owner: yaml.CollectionNode, first: yaml.Node, last: yaml.Node) -> str:
    start, end = first.start_mark.index, len(text[: max(_get_end_offset(first), _get_end_offset(last))].rstrip())
    line_start = text.rfind("\n", 0, start) + 1
    indent = text[line_start:start].removesuffix(text[line_start:start].lstrip(" "))
    if not owner.flow_style:
        return text[:line_start] + re.sub(rf"(?m)^({indent})?(?=.*\S)", r"\1# ", text[line_start:end]) + text[end:]
    newline = "\r\n" if "\r\n" in text else "\n"
    comment = "".join(f"{indent}# {part.strip()}{newline}" for part in text[start:end].splitlines())
    before, after = text[line_start:start], re.sub(r"\A\s*, *", "", text[end:])
    return text[:line_start] + comment + (before if after != text[end:] else before.rstrip(", ") or before) + after
