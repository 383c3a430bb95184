"""Fitting a finished model's decisions to the target, with or without knowledge of it."""
