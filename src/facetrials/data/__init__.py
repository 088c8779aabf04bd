"""Readers, `import` and exports: files in, and a `Dataset` out."""
