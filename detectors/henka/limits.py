"""Bounds that the library and the service share."""

VARIABLES = 64
"""Of a vector stream."""
