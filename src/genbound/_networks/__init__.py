"""PyTorch learners. Nothing else in genbound imports this, or torch."""
