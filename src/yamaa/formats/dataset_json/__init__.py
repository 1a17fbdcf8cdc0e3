"""CDISC Dataset-JSON 1.1, as JSON or NDJSON."""
