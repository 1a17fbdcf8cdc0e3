"""Quality control: why a value is what it is, and how two datasets differ."""
