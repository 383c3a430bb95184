"""The built-in methods: a package each, over shared losses and layers."""
