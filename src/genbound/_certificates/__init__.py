"""One file for each way to certify a model."""
