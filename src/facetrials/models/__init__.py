"""Image models, one file per representation.

A module here offers models by setting `MODELS`, a dict from names to functions. Each function takes
an `inputs.Inputs` and returns samples × tests distances. `USES` may say, for each name, which
`[models]` settings its numbers depend on, and "training" if they depend on the training faces.
Without it, a model is computed again whenever any of those changes.

Every module is imported to look for models, so slow imports belong inside the functions.
"""
