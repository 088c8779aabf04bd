"""Trials from other software: reading them, keeping them, and making a `Dataset` of them."""
