"""The built-in datasets: one module per family of layouts."""
