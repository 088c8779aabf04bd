"""Each item as it would be shown at every level, so that models meet the same faces at each."""

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.study.settings.factors import cross

_MOST_ROWS = 2_000_000  # for one factor


def counterparts(experiment: Experiment) -> dict[tuple[str, str], pd.DataFrame]:
    """For each factor within observers and each of its levels, all the items at that level.

    Left out are the paper's designs, whose results are for the items shown, and any factor whose
    levels set nothing, since those are labels for the items that they were given to.
    """
    settings, found = experiment.settings, {}
    for factor, names in () if experiment.is_papers else settings.within.items():
        levels = settings.crossed[factor].values()
        acts = any(level.timing or level.sample or level.test for level in levels)
        for name in (
            names if acts and len(names) * len(experiment.shown_items) <= _MOST_ROWS else ()
        ):
            shown = (
                experiment.shown(experiment.plain_items, cell | {factor: name})
                for cell in cross(settings.between)
            )
            distinct = ["item", *experiment.task.image_columns]
            found[factor, name] = pd.concat(shown).drop_duplicates(distinct, ignore_index=True)
    return found
