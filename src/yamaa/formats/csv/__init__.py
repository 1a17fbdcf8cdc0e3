"""Delimited text: CSV, and its variants with semicolons, tabs or vertical bars."""
