"""The graph of references between declarations, which the binder records and pruning reads."""

from enum import Enum, auto

from msgspec import Struct, field

from yamaa.diagnostics import Diagnostic


class SymbolKind(Enum):
    OUTPUT = auto()
    """The root: the output's columns, keys and order, the verifications, and each template's driver and filter."""
    COLUMN = auto()
    INPUT = auto()
    FIELD = auto()
    """A field of the input `Symbol.qualifier`."""
    INTERMEDIATE = auto()
    FUNCTION = auto()
    RESOURCE = auto()
    """A dictionary file."""
    DECODED_CODELIST = auto()
    """A codelist that `decode` reads."""
    SHARED_NODE = auto()
    """A lookup or relation that is bound once for all its readers."""


class Symbol(Struct, frozen=True):
    kind: SymbolKind
    name: str = ""
    qualifier: str = ""


OUTPUT_SYMBOL = Symbol(SymbolKind.OUTPUT)


class ReferenceGraph(Struct, eq=False):
    edges: dict[Symbol, set[Symbol]] = field(default_factory=dict)
    """For each symbol, the symbols that its definition refers to."""
    diagnostics: list[tuple[Symbol, Diagnostic]] = field(default_factory=list)
    """Each binding error, with the symbol in whose definition it was found."""
    unbound: set[Symbol] = field(default_factory=set)
    """The symbols whose definition could not be bound completely, even if only the loader reported the cause."""

    def find_reachable(self, root: Symbol = OUTPUT_SYMBOL) -> set[Symbol]:
        reachable, pending = {root}, [root]
        while pending:
            targets = self.edges.get(pending.pop(), set()) - reachable
            reachable |= targets
            pending += targets
        return reachable
