"""One experiment's results, from its sessions and its distance table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from facetrials.data.load import session_trials
from facetrials.data.selection import require_joinable
from facetrials.designs.experiment import Experiment
from facetrials.statistics import caveats, components, model_accuracy, quality
from facetrials.statistics.behaviour import Behaviour
from facetrials.statistics.columns import as_table
from facetrials.statistics.conditions import condition_tests
from facetrials.statistics.exclusions import apply_exclusions
from facetrials.statistics.item_design import ItemDesign
from facetrials.statistics.model_fits import ModelFits
from facetrials.statistics.paper_tables import paper_layout
from facetrials.statistics.results import Choice, Results, Selection, Summary
from facetrials.statistics.split_half import SplitHalf, split_half
from facetrials.study.distances import DistanceTable


@dataclass(frozen=True)
class _Headline:
    """What is computed both with the exclusions and without."""

    design: ItemDesign
    people: Behaviour
    all_splits: bool = False

    @cached_property
    def fits(self) -> ModelFits:
        counts = self.people.by_item
        return ModelFits.of(self.design, counts["targets"], counts["answered"])

    @cached_property
    def halves(self) -> SplitHalf:
        answers, settings = self.people.matrix("targets"), self.design.experiment.settings.analysis
        if len(answers) < 2:
            return SplitHalf(np.nan, np.nan, 0, False, 0, len(answers))
        return split_half(answers, self.all_splits, settings.sampled_splits, settings.seed)

    def values(self) -> dict[tuple[str, str], float]:
        overall, fits = self.people.overall, self.fits.fits.reindex(columns=["r2", "p"])
        general = {m: overall[m] for m in ("observers", "trials", "accuracy", "d_prime", "rt_ms")}
        general |= {"split_half_r2": self.halves.r2, "ceiling": self.halves.ceiling}
        return {(measure, ""): value for measure, value in general.items()} | {
            (measure, model): value for measure in fits for model, value in fits[measure].items()
        }


def assemble(
    experiment: Experiment,
    table: DistanceTable,
    choice: Choice,
    selection: Selection,
    all_splits: bool = False,
) -> Results:
    sessions, items = selection.sessions, experiment.items
    require_joinable(sessions, experiment, table)
    trials, log = apply_exclusions(sessions, session_trials(sessions), experiment.settings.analysis)
    main, names = trials[trials["practice"] == 0], [session.folder.name for session in sessions]
    everyone = Behaviour(experiment, names, main)
    people = Behaviour(experiment, names, main[main["excluded"] == ""])
    design = ItemDesign(experiment, table, items)
    kept = _Headline(design, people, all_splits)
    unfiltered = _Headline(design, everyone) if len(log) else kept

    evidence = pd.DataFrame(
        {model: design.evidence(matrix) for model, matrix in table.matrices.items()},
        index=pd.Index(items["item"]),
    )
    models = _model_table(kept, evidence)
    thresholds = models.set_index("model")["threshold"]
    gives_target = {model: (evidence[model] > cut).to_numpy() for model, cut in thresholds.items()}
    windows, best_windows = components.window_tables(kept.fits, kept.halves.ceiling)
    observers, item_table = quality.observer_table(sessions, everyone, log), people.items()
    included = observers.loc[observers["excluded"] == "", "session"]
    truth = experiment.task.target_is_correct(items)
    results = Results(
        experiment=experiment,
        choice=choice,
        selection=selection,
        summary=_summary(kept, everyone, len(observers) - len(included), models),
        not_computed={},
        notes=[],
        trials=trials,
        evidence=evidence,
        models=models,
        comparisons=kept.fits.comparisons(),
        items=item_table,
        disagreements=model_accuracy.disagreements(item_table, models, evidence, truth),
        conditions=people.conditions(),
        condition_tests=condition_tests(design, people.matrix("right")),
        response_rates=people.response_rates(gives_target),
        learning=people.learning(),
        blocks=people.blocks(),
        windows=windows,
        best_windows=best_windows,
        observers=observers,
        exclusions=log,
        with_and_without=_with_and_without(kept, unfiltered),
        timing=quality.timing_table(sessions, main[main["session"].isin(included)]),
        accuracy_table=paper_layout(models, "accuracy"),
        r2_table=paper_layout(models, "r2", with_p=True),
    )
    return caveats.explained(results)


def _model_table(kept: _Headline, evidence: pd.DataFrame) -> pd.DataFrame:
    design, people_right = kept.design, kept.people.matrix("right")
    truth = design.experiment.task.target_is_correct(design.items)
    rows = {}
    for model, values in evidence.items():
        row = model_accuracy.model_accuracy(design, values.to_numpy())
        right = (values.to_numpy() > row["threshold"]) == truth
        rows[model] = {"model": model} | row | model_accuracy.error_consistency(people_right, right)
    parts = [pd.DataFrame.from_dict(rows, orient="index"), kept.fits.fits, kept.fits.intervals()]
    table = as_table("models", pd.concat(parts, axis=1))
    ceiling = kept.halves.ceiling
    return table.assign(
        ceiling=ceiling,
        share_of_ceiling=table["r2"] / (ceiling or np.nan),
        r2_all_components=table["model"].map(components.r2_with_all_components(kept.fits)),
        observers=kept.people.overall["observers"],
    )


def _summary(kept: _Headline, everyone: Behaviour, excluded: int, models: pd.DataFrame) -> Summary:
    overall, halves = kept.people.overall, kept.halves
    forwards = models[models["slope"] > 0].set_index("model")["r2"]
    return Summary(
        observers=int(overall["observers"]),
        observers_excluded=excluded,
        trials=int(overall["trials"]),
        trials_excluded=int(everyone.overall["trials"] - overall["trials"]),
        miss_share=overall["miss_share"],
        accuracy=overall["accuracy"],
        accuracy_low=overall["accuracy_low"],
        accuracy_high=overall["accuracy_high"],
        d_prime=overall["d_prime"],
        rt_ms=overall["rt_ms"],
        split_half_r2=halves.r2,
        split_half_se=halves.se,
        splits=halves.splits,
        splits_exact=halves.exact,
        ceiling=halves.ceiling,
        kappa=model_accuracy.consistency_between_people(kept.people.matrix("right")),
        best_model=forwards.idxmax() if len(forwards) else None,
    )


def _with_and_without(kept: _Headline, unfiltered: _Headline) -> pd.DataFrame:
    without = unfiltered.values()
    rows = [
        {
            "measure": measure,
            "model": model,
            "with_exclusions": value,
            "without_exclusions": without[measure, model],
        }
        for (measure, model), value in kept.values().items()
    ]
    return as_table("with_and_without", rows)
