"""Learners whose structure gives them a certificate."""
