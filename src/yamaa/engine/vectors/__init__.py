"""The in-memory data structures of execution: vectors, batches and group ids."""
