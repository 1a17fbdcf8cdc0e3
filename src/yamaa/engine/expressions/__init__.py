"""The evaluation rule of each expression class. `registry` lists them."""
