"""How the inputs of a plan are distributed among partitions."""

from msgspec import Struct, field

from yamaa.compiler.model import checks
from yamaa.compiler.plan.base import NamedExpr, Relation
from yamaa.compiler.plan.expressions import JoinCondition
from yamaa.compiler.syntax.node import Node

PartitionKey = list[NamedExpr]
"""Steps on the records of one input, in evaluation order. The last gives each record's subject."""


class PartitioningScheme(Struct, eq=False):
    subject: str
    partition_keys: dict[str, PartitionKey] = field(default_factory=dict)
    """By the name of each partitioned input."""
    broadcast_inputs: dict[str, JoinCondition] = field(default_factory=dict)
    """For each input that every partition receives in full, a join that reads it."""
    node_order: dict[Node, int] = field(default_factory=dict)
    """An index for every expression and check, ascending in evaluation order."""
    broadcast_nodes: set[Node] = field(default_factory=set)
    """The nodes that are evaluated on a broadcast input, and so have the same counts in every partition."""
    lazy_relations: list[Relation] = field(default_factory=list)
    """The operators on partitioned inputs that run on all records as soon as any one row reads them."""
    global_checks: set[checks.Check] = field(default_factory=set)
    """The checks whose result depends on more than one partition."""
