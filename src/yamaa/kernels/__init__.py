"""Exact casts, rounding and series helpers on Polars, shared by the engine and the file formats."""
