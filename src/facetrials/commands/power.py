"""`power`: how many observers and trials are needed, for rival models or for a factor's effect."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from facetrials.commands.design import ready
from facetrials.commands.rivals import find_rivals
from facetrials.designs.experiment import Experiment
from facetrials.designs.upkeep import ItemsFile
from facetrials.report.figures.power import draw_power
from facetrials.simulation.followers import EXPLAINED
from facetrials.simulation.observer import ACCURACY
from facetrials.simulation.power.factor_effects import effect_curves
from facetrials.simulation.power.results import Assumptions, Power
from facetrials.simulation.power.rival_models import model_curves
from facetrials.simulation.rivals import DESIGNS, PAPER, RANDOM, SEPARATING, Rivals
from facetrials.statistics.clusters import MIN_IDENTITIES
from facetrials.study.errors import StudyError, some
from facetrials.study.files import replacing_folder
from facetrials.study.layout import Study, StudyPath
from facetrials.study.settings.experiment import MAX_ITEMS, MAX_RIVALS
from facetrials.study.tables import write_table

MAX_RUNS = 10_000
MAX_TRIAL_COUNTS = 8
CURRENT = "current"  # the design of a list that is none of DESIGNS


def power(
    study: StudyPath = ".",
    experiment: str | None = None,
    models: Sequence[str] = (),
    *,
    effects: Mapping[str, float] | None = None,
    trials: Sequence[int] = (),
    target: float = 0.8,
    accuracy: float = ACCURACY,
    explained: float = EXPLAINED,
    runs: int = 200,
    seed: int = 0,
) -> list[Power]:
    """Find how many observers give `target` power with the paper's, random and separating items.

    Tables and curves go to `analysis/power/<experiment>/`. The experiment's items do not change.

    Parameters
    ----------
    study, experiment
        The study's folder, and one experiment or by default all.
    models
        The rivals. By default those of `[design] separate`, or else all of the study's. A run
        succeeds if the one that observers follow explains more than its rival, with p < .05.
    effects
        Changes in proportion correct, as for `simulate`. If given, a run succeeds by finding them.
    trials
        Numbers of main trials to try besides the experiment's own.
    target
        The power wanted.
    accuracy
        Observers' proportion correct on faces in general.
    explained
        The true model's share of what observers have in common. 1 is the best case.
    runs, seed
        How many experiments are simulated for each figure, and their seed.

    Returns
    -------
    list
        For each experiment, an object with the tables `needed` and `curves`.
    """
    study = Study.open(study)
    limits = [
        ("target", target, 0.5, 0.99),
        ("explained", explained, 0.01, 1),
        ("runs", runs, 20, MAX_RUNS),
        ("seed", seed, 0, 2**63),
        *(("trials", count, 10, MAX_ITEMS) for count in trials),
    ]
    for option, value, least, most in limits:
        if not least <= value <= most:
            raise StudyError(f"--{option} is {value}, but it should be from {least} to {most}.")
    if len(trials) > MAX_TRIAL_COUNTS:
        raise StudyError(
            f"--trials has {len(trials)} numbers, and the limit is {MAX_TRIAL_COUNTS}."
        )
    named = list(dict.fromkeys([models] if isinstance(models, str) else models))
    given = Assumptions(accuracy, explained, runs, seed)
    found = [
        _power(ready(study, name), named, dict(effects or {}), trials, target, given)
        for name in study.runnable_names(experiment)
    ]
    for each in found:
        labels = vars(given) | {"source": "simulated"}
        if each.effects:
            labels["planted"] = "; ".join(f"{cell}:{by:g}" for cell, by in each.effects.items())
        with replacing_folder(study.root / "analysis" / "power" / each.experiment) as folder:
            write_table(folder / "needed.csv", each.needed.assign(target=target, **labels))
            write_table(folder / "curves.csv", each.curves.assign(**labels))
            draw_power(folder / "curves", each.experiment, each.by_question(), target)
    return found


def _power(
    experiment: Experiment,
    named: list[str],
    effects: dict[str, float],
    trials: Sequence[int],
    target: float,
    given: Assumptions,
) -> Power:
    rivals = find_rivals(experiment, named or experiment.settings.design.separate)
    if not (1 if effects else 2) <= len(rivals.models) <= MAX_RIVALS:
        raise StudyError(
            f"power compares 2 to {MAX_RIVALS} models, and has {len(rivals.models)}. "
            "Name them, as in `--models pixels-euclidean,gabor-euclidean`."
        )
    own, notes = rivals.shown(experiment.plain_items), []
    if np.isnan(own.evidence).any():
        lacking = np.array(rivals.models)[np.isnan(own.evidence).any(axis=1)]
        raise StudyError(f"{some(lacking)} has no distance for some items of {experiment.name}.")
    if not own.clusters.are_enough:
        raise StudyError(
            f"The items of {experiment.name} have {own.clusters.identities} sample identities. "
            f"Comparing models needs {MIN_IDENTITIES}: prepare more test faces, or add trials."
        )
    if reason := _why_no_other_lists(rivals):
        notes.append(f"Only the present items were simulated, since {reason}.")
        lists = {(CURRENT, len(experiment.plain_items)): own}
    else:
        lists = {(d, len(items)): rivals.shown(items) for d, items in _lists(rivals, trials)}
        if short := set(trials) - {count for _, count in lists}:
            notes.append(f"These faces do not give {min(short)} different items.")
    followers = rivals.followers(given.accuracy, given.explained, own if reason else None)
    by_name, curves = dict(zip(rivals.models, followers, strict=True)), []
    for (design, count), shown in lists.items():
        if effects:
            table = effect_curves(shown, followers, effects, given.accuracy, given.runs, given.seed)
        else:
            table = model_curves(shown, by_name, given.runs, given.seed)
        curves.append(table.assign(design=design, trials=count))
    every = pd.concat(curves, ignore_index=True)
    return Power(experiment.name, given, target, every, effects, tuple(notes))


def _why_no_other_lists(rivals: Rivals) -> str:
    if ItemsFile(rivals.experiment).is_users:
        return "they are your own list"
    partial = [model for model in rivals.models if np.isnan(rivals.table.values[model]).any()]
    return f"{some(partial)} has no distances for some other pairs" if partial else ""


def _lists(rivals: Rivals, trials: Sequence[int]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each design's plain items for each number of trials, the experiment's own first."""
    settings = rivals.experiment.settings
    own = PAPER if settings.design.match_foils else RANDOM
    if separate := settings.design.separate:
        own = SEPARATING if set(separate) == set(rivals.models) else CURRENT
    yield own, rivals.experiment.plain_items
    designs = DESIGNS if len(rivals.models) > 1 else (PAPER, RANDOM)
    for count in dict.fromkeys([settings.item_count, *trials]):
        for design in sorted(designs, key=own.__ne__):
            if (design, count) != (own, settings.item_count):
                yield design, rivals.items(design, count)
