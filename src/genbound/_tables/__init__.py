"""A file in; a typed frame, and the record of how it was read, out."""
