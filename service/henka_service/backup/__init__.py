"""A whole store as one file, and back again."""
