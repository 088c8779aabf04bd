"""Participants' ids. One that could identify a person is replaced, and the key is kept apart."""

import re
from collections.abc import Collection, Sequence
from itertools import count

from facetrials.data.imported.cells import each
from facetrials.data.imported.respelling import respell
from facetrials.data.imported.rows import TrialRows
from facetrials.study.spelling import ROUNDED_ID, spelling_key
from facetrials.study.tables import IS_ROUNDED

# What is known to be a lab's own code is kept: 007, P12, sub-01. Anything else may be a name.
_CODE = re.compile(
    r"\d{1,4}|(p|s|o|pp|vp|id|obs|observer|sub|subj|subject|participant|sim)[-_ ]?\d{1,5}"
    r"|[a-z][-_]?\d{1,3}",
    re.IGNORECASE,
)
ALIAS = "anon-"  # and a number, in place of any other id


def replace_ids(
    rows: TrialRows, hashes: Sequence[str], earlier_key: dict[str, str], earlier: Collection[str]
) -> dict[str, str]:
    """Gives the whole key: each original id -> the one that stands for it."""
    table, key = rows.table, dict(earlier_key)
    rounded = each(table["participant"], lambda name: bool(ROUNDED_ID.fullmatch(name)), bool)
    rows.refuse(rounded, "participant", f"{IS_ROUNDED}. Use the original file")
    if rows.mapping.files_are_people:  # every download may be named data.json
        table["participant"] = each(
            table["file"], lambda i: f"{rows.paths[i].name} {hashes[i][:8]}"
        )
    else:
        respell(rows, "participant", [*key, *earlier], spelling_key)
    taken = {*key.values(), *earlier}
    free = (alias for number in count(1) if (alias := f"{ALIAS}{number:03d}") not in taken)
    for name in table["participant"].unique():
        if name not in key and not _CODE.fullmatch(name):
            key[name] = next(free)
    table["participant"] = each(table["participant"], lambda name: key.get(name, name))
    return key
