"""A table of losses in, numbers out."""
