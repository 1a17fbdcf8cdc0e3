"""The submission package: for each section of a project, a define.xml and its transport files."""
