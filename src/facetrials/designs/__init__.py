"""Factors, balance and tasks: from a study's faces to items, and to one observer's `Plan`."""
