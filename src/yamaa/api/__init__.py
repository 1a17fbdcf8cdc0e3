"""The public objects: `Spec`, `Project` and their results."""
