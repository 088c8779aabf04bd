"""One file per task. A module here sets `TASK`, and is found by its name, with `-` for `_`."""
