"""SAS Transport (XPT) and sas7bdat files."""
