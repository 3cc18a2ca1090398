"""The frozen results that the workflows return."""
