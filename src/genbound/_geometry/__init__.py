"""Points in, numbers out: distances, covers and dimension."""
