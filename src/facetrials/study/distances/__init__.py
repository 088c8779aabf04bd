"""The table of models' distances, and its files."""
