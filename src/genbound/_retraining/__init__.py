"""Rows and a learner in, a table of losses out."""
