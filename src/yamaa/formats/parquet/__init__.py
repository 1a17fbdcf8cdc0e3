"""Parquet files. Labels are stored as JSON in the file metadata, under `METADATA_KEY`."""

METADATA_KEY = "yamaa"
