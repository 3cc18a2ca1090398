"""The workflows: thin, and readable from top to bottom."""
