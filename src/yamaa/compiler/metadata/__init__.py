"""Submission metadata of columns and datasets, and the rules for it that can be checked without data."""
