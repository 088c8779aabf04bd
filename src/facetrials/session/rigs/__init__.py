"""Describing a screen, and checking it against its description."""
