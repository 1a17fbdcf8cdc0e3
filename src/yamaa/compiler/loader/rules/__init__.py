"""Expands the calls of operations and rules, so that the binder sees only ordinary nodes."""
