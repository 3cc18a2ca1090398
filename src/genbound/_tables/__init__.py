"""A file in; a typed frame out."""
