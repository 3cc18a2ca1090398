"""The panels that pages and `plot` draw."""
