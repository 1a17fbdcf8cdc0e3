"""Runs specifications in dependency order, decides which saved datasets are stale, and saves the results."""
