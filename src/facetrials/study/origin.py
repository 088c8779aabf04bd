"""Whether faces are photographs or rendered, which goes wherever their data go."""

from collections.abc import Iterable

ORIGIN_MEANING = "Whether the faces are `photographs`, `rendered` or `mixed`. Empty if not known."
ORIGIN_NOTICES = {
    "rendered": "The faces are rendered, and show no real person.",
    "mixed": "Some of the faces are rendered, and show no real person.",
}


def common_origin(origins: Iterable[str]) -> str:
    first, *others = set(origins) or {""}
    return "mixed" if others else first
