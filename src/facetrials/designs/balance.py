"""Balanced choices for designs: which samples and conditions, and which foils."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from facetrials.designs.faces import Faces

_RESTARTS = 20
_UNEVEN_FOIL_COST = 100.0  # far above any squared difference of correlations


def spread(
    options: pd.DataFrame,
    room: ArrayLike,
    count: int,
    evenly: Sequence[Sequence[str]],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Pick up to `count` rows of `options`, each at most `room` times.

    Picks are as even as can be over each set of columns in `evenly`, the earlier sets first.
    """
    levels = [options.groupby(list(columns)).ngroup().to_numpy() for columns in evenly]
    room = np.broadcast_to(room, len(options))
    count = min(count, int(room.sum()))
    best: tuple[list[int], list[int]] | None = None
    for _ in range(max(1, min(_RESTARTS, 4000 // count))):
        picks, uses = _pick_least_used(levels, room.copy(), count, rng)
        unevenness = [max(1, int(np.ptp(used))) for used in uses]
        if best is None or unevenness < best[0]:
            best = unevenness, picks
        if max(unevenness) == 1:
            break
    assert best is not None
    return options.iloc[sorted(best[1])].reset_index(drop=True)


def _pick_least_used(
    levels: list[np.ndarray], room: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[list[int], list[np.ndarray]]:
    uses = [np.zeros(level.max() + 1, dtype=int) for level in levels]
    picks = []
    for _ in range(count):
        candidates = np.flatnonzero(room)
        for level, used in zip(levels, uses, strict=True):
            so_far = used[level[candidates]]
            candidates = candidates[so_far == so_far.min()]
        pick = int(candidates[rng.integers(len(candidates))])
        picks.append(pick)
        room[pick] -= 1
        for level, used in zip(levels, uses, strict=True):
            used[level[pick]] += 1
    return picks, uses


def add_foils(
    picks: pd.DataFrame, faces: Faces, by_correlation: bool, rng: np.random.Generator
) -> pd.DataFrame:
    """Give each picked row of `faces.matches` a `foil` of its own condition and group.

    Equal rows get different foils, and each person is a foil as often as they are the sample.
    Within that, foils correlate with the sample as nearly as possible as the matches do. This is
    a transportation problem, so the linear program's optimum is whole.
    """
    from scipy import optimize, sparse  # slow to import, and needed only here

    cells = picks.groupby(list(picks.columns)).size().reset_index(name="wanted")
    others = faces.tests.rename(columns={"identity": "foil_identity", "image": "foil"})
    options = cells.reset_index(names="cell").merge(others, on=["condition", "group"])
    options = options[options["identity"] != options["foil_identity"]]
    if by_correlation:
        to_foil = faces.correlation(options["sample"], options["foil"])
        cost = (to_foil - faces.correlation(options["sample"], options["match"])) ** 2
    else:
        cost = rng.random(len(options))

    person, people = pd.factorize(options["foil_identity"])
    as_sample = picks["identity"].value_counts().reindex(people, fill_value=0)
    ones, columns = np.ones(len(options)), np.arange(len(options))
    in_cell = sparse.csr_array((ones, (options["cell"], columns)))
    of_person = sparse.csr_array((ones, (person, columns)))
    slack = sparse.eye_array(len(people))  # lets an incomplete set be as even as it can
    totals = np.concatenate([cells["wanted"], as_sample])
    solution = optimize.linprog(
        np.concatenate([cost, np.full(2 * len(people), _UNEVEN_FOIL_COST)]),
        A_eq=sparse.block_array([[in_cell, None, None], [of_person, slack, -slack]]),
        b_eq=totals,
        bounds=[(0, 1)] * len(options) + [(0, None)] * (2 * len(people)),
        method="highs-ds",
    )
    chosen = options[solution.x[: len(options)] > 0.5]
    return chosen[[*picks.columns, "foil"]].reset_index(drop=True)
