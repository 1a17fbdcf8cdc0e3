"""CDISC ODM 1.3 and 2.0 snapshots. This format is read-only."""
