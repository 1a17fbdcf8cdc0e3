"""Rules with parameters. A rule's body stays raw YAML until a call supplies its arguments."""

from yamaa.compiler.syntax.document import YamlNode
from yamaa.compiler.syntax.node import Node

RULE_FIELDS = ("rules", "library")
"""The fields of a layer that make rules available."""
RULE_SECTIONS = ("intermediates", "rows", "columns", "verifications")
"""The lists of a specification that a rule can add to."""


class Rule(Node):
    """A derivation with parameters: a `value` to call in a formula, or declarations to add with `use`."""

    description: str | None = None
    source: str | None = None
    params: YamlNode | None = None
    value: YamlNode | None = None
    intermediates: YamlNode | None = None
    rows: YamlNode | None = None
    columns: YamlNode | None = None
    verifications: YamlNode | None = None


class Use(Node):
    """An entry that expands to a rule's declarations: `name(arguments)`, or `{name: {parameter: argument}}`."""

    use: YamlNode
