"""From a `Dataset` to tables. Nothing here reads a file or knows a study."""
