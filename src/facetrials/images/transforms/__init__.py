"""Changes to a finished face, one `base.Transform` to a file.

Every module here is imported to look for them, so slow imports belong inside `apply`.
"""
