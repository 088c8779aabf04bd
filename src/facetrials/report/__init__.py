"""Figures, words and the page, from results alone."""
