"""Several methods under one protocol."""
