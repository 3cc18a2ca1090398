"""Points in, numbers out: diameters, covers, dimension and Steiner points."""
