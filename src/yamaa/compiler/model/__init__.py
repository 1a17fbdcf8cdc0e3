"""The typed model of specification, project, codelist and function files."""
