"""A run's report: a record in JSON, and a page made from it."""
