"""Sharing people out between the test, practice and training splits."""

from collections.abc import Collection, Mapping

import pandas as pd

from facetrials.study.files import value_hash

TEST_PEOPLE, PRACTICE_PEOPLE = 17, 4


def assign_splits(
    table: pd.DataFrame, sample_conditions: Collection[str], seed: int
) -> "pd.Series[str]":
    """Each row's split. Given splits are kept, and other people fill what those leave open.

    People with a sample photograph and the most conditions are shown first; the seed breaks ties.
    """
    people = table.groupby("identity")[["split", "group"]].first()
    shown = table[~table["training_only"]].drop_duplicates(["identity", "condition"])
    is_sample = shown["condition"].str.casefold().isin([c.casefold() for c in sample_conditions])
    sampled = set(shown["identity"][is_sample])
    held = shown["identity"][shown.duplicated("condition", keep=False)].value_counts().to_dict()
    queue = sorted(
        set(people.index[people["split"] == ""]) & set(shown["identity"]),
        key=lambda who: (who not in sampled, -held.get(who, 0), value_hash([seed, who])),
    )
    groups = people["group"].to_dict()
    for split, size in _sizes(len(people)).items():
        members = list(people.index[people["split"] == split])
        people.loc[_fill(members, size, queue, groups), "split"] = split
    return table["identity"].map(people["split"].replace("", "training"))


def _sizes(people: int) -> dict[str, int]:
    if people >= TEST_PEOPLE + PRACTICE_PEOPLE:
        return {"test": TEST_PEOPLE, "practice": PRACTICE_PEOPLE}
    practice = 2 if people >= 4 else 0
    training = people // 4 if people >= 5 else 0
    return {"test": people - practice - training, "practice": practice}


def _fill(members: list[str], size: int, queue: list[str], groups: Mapping[str, str]) -> list[str]:
    """Move people from the queue. A group enters with two, since a foil is of the same group."""
    for person in list(queue):
        if len(members) >= size:
            break
        if person not in queue:
            continue
        needed = 1 if any(groups[member] == groups[person] for member in members) else 2
        joining = [other for other in queue if groups[other] == groups[person]][:needed]
        if len(joining) == needed <= size - len(members):
            members += joining
            queue[:] = [other for other in queue if other not in joining]
    return members
