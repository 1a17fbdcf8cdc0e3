"""The logical plan: typed relation and expression nodes, their traversal and their printer."""
