"""What the analysis of one experiment holds. `columns.py` says what each table's columns mean."""

from dataclasses import dataclass

import pandas as pd

from facetrials.designs.experiment import Experiment
from facetrials.study.sessions import Session


@dataclass(frozen=True)
class Choice:
    """Which sessions to analyse. None leaves the choice to `selection.choose_sessions`."""

    source: str | None = None  # participant, rehearsal or simulated
    protocol: str | None = None  # a version; "all" pools them
    simulation: str | None = None  # the model that drove the simulated observers
    visit: int | None = None  # 1 is each person's first session, 2 their first retest


@dataclass(frozen=True)
class Selection:
    """The sessions of one kind, before any exclusion."""

    sessions: list[Session]
    source: str | None  # None without sessions
    protocols: list[str]  # more than one only on request
    simulation: str | None
    visit: int
    set_aside: list[str]  # sentences: which other sessions exist, and how to choose them


@dataclass(frozen=True)
class Summary:
    """People's performance after exclusions. NaN stands for what cannot be computed."""

    observers: int
    observers_excluded: int
    trials: int  # answered and analysed
    trials_excluded: int  # answered, but removed by a rule
    miss_share: float  # of the main trials shown, repeats included
    accuracy: float  # mean over observers, with its 95% interval
    accuracy_low: float
    accuracy_high: float
    d_prime: float  # mean over observers
    rt_ms: float  # mean over observers of their mean
    split_half_r2: float
    split_half_se: float  # from sampling the splits; 0 if all were used
    splits: int  # how many were used
    splits_exact: bool  # whether those were all
    ceiling: float  # the r² that the true model could expect
    kappa: float  # mean error consistency between two observers
    best_model: str | None  # highest r² among the models whose slope is positive


@dataclass(frozen=True)
class Results:
    """Each table always has its columns. It has no rows, or NaN, where `not_computed` says why."""

    experiment: Experiment
    choice: Choice  # as asked for
    selection: Selection  # as resolved
    summary: Summary
    not_computed: dict[str, str]  # what ("r2", "p", "split_half", "windows", …) -> a sentence
    notes: list[str]  # sentences that a reader of the results needs

    trials: pd.DataFrame  # every row of the chosen sessions, with `excluded`: "" or the reason
    evidence: pd.DataFrame  # item (the index) × model

    # Each of these is also written as <name>.csv.
    models: pd.DataFrame  # in the settings' order
    comparisons: pd.DataFrame  # each pair of models
    items: pd.DataFrame  # each item, with people's counts
    disagreements: pd.DataFrame  # model × item, the most disagreed-on first within each model
    conditions: pd.DataFrame  # people, by each factor and level (the paper's Figure 3)
    condition_tests: pd.DataFrame  # each pair of levels of each factor
    response_rates: pd.DataFrame  # people and each model, by level and answer (Figures 6 and 7)
    learning: pd.DataFrame  # one row: first half against second
    blocks: pd.DataFrame  # people, block by block
    windows: pd.DataFrame  # each PCA model × run of components
    best_windows: pd.DataFrame  # each PCA model
    observers: pd.DataFrame  # each session, excluded ones too, with its timing quality
    exclusions: pd.DataFrame  # the log: each session × rule that removed something
    with_and_without: pd.DataFrame  # headline results, with the exclusions and without
    timing: pd.DataFrame  # each phase's measured durations, over the included sessions

    accuracy_table: pd.DataFrame  # the paper's Table 1 or 3, in its layout
    r2_table: pd.DataFrame  # the paper's Table 2 or 4, in its layout

    @property
    def name(self) -> str:
        """The experiment's name, and that of its folder in `analysis/results/`."""
        return self.experiment.name

    @property
    def label(self) -> str:
        """Whose data these are, in words."""
        chosen = self.selection
        return {
            None: "no sessions",
            "participant": "participants",
            "rehearsal": "REHEARSAL data, not from participants",
            "simulated": f"SIMULATED observers, driven by {chosen.simulation}",
        }[chosen.source]

    def __str__(self) -> str:
        summary = self.summary
        lines = [f"{self.name}: {self.label}"]
        if summary.observers:
            lines.append(
                f"{summary.observers} observer(s): {summary.accuracy:.1%} correct, "
                f"{summary.rt_ms:.0f} ms, {summary.miss_share:.1%} missed."
            )
        if not pd.isna(summary.ceiling):
            how = "all" if summary.splits_exact else f"SE {summary.split_half_se:.4f}, a sample of"
            lines.append(
                f"Split-half r² {summary.split_half_r2:.4f} ({how} {summary.splits:,} splits), "
                f"so the ceiling on r² is {summary.ceiling:.3f}."
            )
        shown = self.models[
            ["model", "accuracy", "r2", "r2_low", "r2_high", "r_within", "p_holm", "kappa"]
        ]
        shown = shown.dropna(axis=1, how="all").set_index("model").rename_axis(None)
        lines.append(shown.to_string(float_format="{:.3f}".format, na_rep="–"))
        return "\n".join([*lines, *self.not_computed.values(), *self.notes])

    def __repr__(self) -> str:
        return f"<Results of {self.name}: {self.label}>"
