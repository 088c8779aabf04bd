"""Simulated observers, and what they say of power."""
