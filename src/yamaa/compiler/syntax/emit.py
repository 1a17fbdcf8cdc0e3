"""Serializes plain data as YAML that `parse_document` reads back unchanged."""

from collections.abc import Iterable

import yaml

from yamaa.compiler.syntax.document import parse_plain_scalar


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, value: str) -> yaml.ScalarNode:
        # PyYAML quotes by the rules of YAML 1.1, in which `1e3` and `0o17` are text.
        needs_quotes = not isinstance(parse_plain_scalar(value), str) or "'" in value or not value.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", str(value), '"' if needs_quotes else None)


_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_representer(str, _Dumper.represent_text)


def dump_documents(documents: Iterable[object]) -> str:
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )
