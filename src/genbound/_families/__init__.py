"""Learners with known structure: many fits at once, the best mask, and an upper end."""
