"""Parsers for YAML with source locations, formulas, string templates and patterns."""
