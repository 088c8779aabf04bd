"""Photographs to stimuli."""
