"""Benchmarks for people and agents: cases, prompts, a grader and Harbor tasks."""
