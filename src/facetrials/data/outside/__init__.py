"""Distance tables that were made by other software."""
