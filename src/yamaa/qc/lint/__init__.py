"""`yamaa lint`: findings that do not fail a run, and automatic fixes for them."""
