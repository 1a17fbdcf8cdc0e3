"""User-defined functions (UDFs): the Python code that a project's `type: function` files name."""
