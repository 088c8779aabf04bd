"""A session's trials file: its columns, and reading it back."""
