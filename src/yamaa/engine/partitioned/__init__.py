"""Executes a plan on hash partitions of its subjects, on one machine or on a cluster."""
