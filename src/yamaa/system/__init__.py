"""All code whose behaviour depends on the operating system."""
