"""Saying who a photograph shows, by sparse representation over a gallery of known people."""
