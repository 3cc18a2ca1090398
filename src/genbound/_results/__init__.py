"""Results as plain, frozen data."""
