"""Analyses of a run: warnings, coverage and the table of failing rows."""
