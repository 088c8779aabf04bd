"""Sessions in the standard layouts for sharing data."""
