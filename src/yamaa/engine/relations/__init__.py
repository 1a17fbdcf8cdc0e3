"""One execution rule for each relation class.

A rule takes its node and an evaluation context, and returns the node's output. The context of a unary relation
holds its input, to which the rule may add columns in place.
"""
