"""Text, figures and pages. Takes results and computes nothing."""
