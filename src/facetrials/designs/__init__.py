"""One file per task. A module here that sets `TASK` is found by its name, with `-` for `_`."""
