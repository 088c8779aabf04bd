"""What the analysis of one experiment holds. `columns.py` says what each table's columns mean."""

from dataclasses import dataclass

import pandas as pd

from facetrials.dataset import Dataset
from facetrials.study.settings.analysis import AnalysisSettings
from facetrials.study.words import p_value


@dataclass(frozen=True)
class Summary:
    """The headline figures, after exclusions. `columns.SUMMARY` says what each means.

    NaN stands for what cannot be computed.
    """

    observers: int
    observers_excluded: int
    trials: int
    trials_excluded: int
    miss_share: float
    chance: float
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    accuracy_of_trials: float
    d_prime: float
    rt_ms: float
    rt_median_ms: float
    split_half_r2: float
    split_half_se: float
    split_half_r: float
    split_half_r_beyond: float
    splits: int
    splits_exact: bool
    ceiling: float
    ceiling_low: float
    ceiling_high: float
    ceiling_beyond: float
    ceiling_beyond_low: float
    ceiling_beyond_high: float
    r2_answer: float
    kappa: float
    best_model: str | None
    tied_models: tuple[str, ...]
    verdict: str


@dataclass(frozen=True)
class Results:
    """Each table always has its columns. It has no rows, or NaN, where `not_computed` says why."""

    dataset: Dataset
    settings: AnalysisSettings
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
    effects: pd.DataFrame  # each measure × main effect or interaction
    cell_means: pd.DataFrame  # the cells of each of those
    cell_scores: pd.DataFrame  # each observer × cell of all the factors
    models_by_level: pd.DataFrame  # each model's fit at each level
    model_effects: pd.DataFrame  # people's and each model's accuracy at each level
    evidence_fits: pd.DataFrame  # RT and confidence against each model's evidence
    roc: pd.DataFrame  # the confidence ROC, overall and at each level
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
        return self.dataset.about.name

    @property
    def label(self) -> str:
        """Whose data these are, in words."""
        chosen = self.dataset.about
        driver = f", driven by {chosen.simulation}" if chosen.simulation else ""
        return {
            None: "no sessions",
            "participant": "participants",
            "rehearsal": "REHEARSAL data, not from participants",
            "simulated": f"SIMULATED observers{driver}",
        }[chosen.source]

    def __str__(self) -> str:
        summary = self.summary
        lines = [f"{self.name}: {self.label}"]
        if summary.observers:
            rt = "" if pd.isna(summary.rt_ms) else f"median RT {summary.rt_median_ms:.0f} ms, "
            lines.append(
                f"{summary.observers} observer(s): {summary.accuracy:.1%} correct, {rt}"
                f"{summary.miss_share:.1%} missed."
            )
        beyond = not pd.isna(summary.r2_answer)
        if not pd.isna(summary.ceiling):
            how = "all" if summary.splits_exact else f"SE {summary.split_half_se:.4f}, a sample of"
            lines.append(
                f"Split-half r² {summary.split_half_r2:.4f} ({how} {summary.splits:,} splits). "
                f"The ceiling on r² is {summary.ceiling:.3f}."
            )
        if beyond:
            ceiling = summary.ceiling_beyond
            lines.append(
                f"The right answer alone gives r² = {summary.r2_answer:.3f}."
                + ("" if pd.isna(ceiling) else f" The ceiling on r² beyond it is {ceiling:.3f}.")
            )
        if len(self.models):
            ranked = "r2_beyond" if beyond else "r2"
            columns = [
                "accuracy",
                "r2",
                ranked,
                f"{ranked}_low",
                f"{ranked}_high",
                "p_holm",
                "p_beyond_holm",
                "kappa",
            ]
            shown = self.models.set_index("model").rename_axis(None)[list(dict.fromkeys(columns))]
            shown = shown.dropna(axis=1, how="all")
            formats = {name: p_value for name in shown if name.startswith("p_")}
            text = shown.to_string(formatters=formats, float_format="{:.3f}".format, na_rep="–")
            lines.append(text.replace("\xa0", " "))
        if summary.verdict in ("items", "conditions"):
            best, *others = summary.tied_models
            tie = f", tied with {', '.join(others)}" if others else ""
            only = " This rests on the differences between conditions, not on items within them."
            lines.append(f"Best: {best}{tie}.{only * (summary.verdict == 'conditions')}")
        elif summary.verdict == "none":
            lines.append("No best-fitting model was shown to predict which items were hard.")
        return "\n".join([*lines, *self.not_computed.values(), *self.notes])

    def __repr__(self) -> str:
        return f"<Results of {self.name}: {self.label}>"
