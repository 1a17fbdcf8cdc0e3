"""Executes a logical plan on Polars, one column at a time."""
