"""Unsupervised domain adaptation for images."""

__version__ = "0.1.0"
