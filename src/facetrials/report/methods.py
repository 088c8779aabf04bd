"""A Methods section: what is known of the data, and then how they were analysed."""

from importlib.metadata import version

import pandas as pd

from facetrials.statistics.exclusions import MIN_ANSWERS_TO_JUDGE
from facetrials.statistics.results import Results
from facetrials.study.words import counted, listed, number, percent, sentences


def methods(results: Results) -> dict[str, str]:
    """Heading -> paragraph."""
    known = dict(results.dataset.about.methods)
    paragraphs = {"Observers": sentences(_observers(results), known.pop("Observers", ""))} | known
    if len(results.models) and "Models" not in known:
        paragraphs["Models"] = f"We tested {listed(results.models['model'])}."
    paragraphs |= {
        "Exclusions": _exclusions(results),
        "Analysis of performance": _performance(results),
        "Analysis of the models": _models(results),
        "Software": f"Analyses used facetrials {version('facetrials')}, with the seed "
        f"{results.settings.seed}.",
    }
    return {heading: text for heading, text in paragraphs.items() if text}


def _observers(results: Results) -> str:
    about, excluded = results.dataset.about, results.summary.observers_excluded
    count, people = len(results.observers), results.observers["participant"].nunique()
    if not count:
        return "No session has been run."
    followed = f"followed {about.simulation}" if about.simulation else "answered"
    took_part = {
        "rehearsal": f"No participant took part: the data are {counted(count, 'rehearsal')}",
        "simulated": f"No person took part: {counted(count, 'simulated observer')} {followed}",
    }.get(
        str(about.source),
        f"{counted(people, 'participant')} took part" + f", in {count} sessions" * (count > people),
    )
    visit = f", in their session number {about.visit}" if about.visit > 1 else ""
    return (
        f"{took_part}{visit}; {excluded or 'none'} {'was' if excluded <= 1 else 'were'} excluded."
    )


def _exclusions(results: Results) -> str:
    """Only the rules that these data could be held to."""
    rules, dataset = results.settings, results.dataset
    if results.observers.empty:
        return ""
    sessions = [
        rules.exclude_unfinished and "finished" in dataset.observers and "was unfinished",
        rules.exclude_at_chance
        and f"was both no better than chance on {MIN_ANSWERS_TO_JUDGE} or more answers and far "
        "below the other observers (a modified z-score under −3.5)",
        rules.max_miss_share < 1 and f"missed more than {percent(rules.max_miss_share)} of trials",
        len(rules.exclude_participants) > 0 and "was listed by the experimenter",
    ]
    trials = [
        dataset.about.source != "rehearsal"
        and "dropped_frames" in dataset.trials
        and f"more than {counted(rules.max_dropped_frames, 'dropped frame')}",
        rules.min_rt_ms
        and "rt_ms" in dataset.trials
        and f"a response within {rules.min_rt_ms:g} ms",
    ]
    return sentences(
        any(sessions)
        and f"A session was excluded if it {'; or if it '.join(why for why in sessions if why)}.",
        any(trials) and f"A trial was excluded if it had {listed(filter(None, trials), 'or')}.",
    )


def _performance(results: Results) -> str:
    summary, judgement, effects = results.summary, results.dataset.judgement, results.effects
    d_prime = {
        1: "d′ was z(hits) − z(false alarms).",
        2: "d′ was z(hits) − z(false alarms), divided by √2 for the two alternatives.",
    }.get(
        1 if judgement.same_different else len(judgement.test_columns),
        "d′ was that of an unbiased observer with the same accuracy and number of alternatives.",
    )
    splits = "all" if summary.splits_exact else "a random sample of"
    return sentences(
        pd.notna(summary.d_prime) and d_prime,
        len(effects) > 0
        and "Main effects and interactions were tested by analysis of variance over observers, "
        "with the Greenhouse–Geisser correction"
        + ", and by a quasi-F whose error spans the faces too" * bool(effects["p_faces"].count())
        + ".",
        results.condition_tests["p"].notna().any()
        and "Levels were compared in pairs by t tests whose error spans both observers and "
        "faces, with Holm's correction.",
        len(results.roc) > 0
        and "An ROC was formed from the confidence ratings, and its area averaged over observers.",
        pd.notna(summary.ceiling)
        and "The noise ceiling is 2r/(1 + r), where r is the mean correlation between two halves "
        f"of the observers over {splits} {counted(summary.splits, 'split')}.",
    )


def _models(results: Results) -> str:
    models, judgement, rules = results.models, results.dataset.judgement, results.settings
    if models.empty:
        return ""
    tested, fitted = models.dropna(subset="p"), models["r2"].notna().any()
    jackknifed = list(tested["model"][tested["p_method"] == "jackknife"])
    which = (
        f"For {listed(jackknifed)}, it"
        if len(jackknifed) < len(tested)
        else "Prediction within the design's cells"
    )
    unknown = (results.dataset.images["identity"] == "").any()
    faces = "the faces" if unknown else "face identities"
    measures = {"rt_correct_ms": "log RT", "confidence": "confidence"}
    rated = [measures[measure] for measure in results.evidence_fits["measure"].unique()]
    return sentences(
        f"A model's evidence on an item was {judgement.evidence_is}.",
        judgement.threshold is None and "Its accuracy was taken at its most accurate threshold.",
        fitted
        and f"Each item's count of “{judgement.outcome}” responses was regressed on a model's "
        "evidence by binomial logistic regression, and r² is the squared correlation of the fitted "
        "and observed proportions.",
        fitted
        and judgement.same_different
        and "Models were ranked by r² beyond the right answer, from a fit with an intercept for "
        "each answer, and against a ceiling of the same kind.",
        models["r2_low"].notna().any()
        and f"Intervals and comparisons come from {rules.bootstraps:,} bootstrap samples of "
        f"{faces}.",
        models["p_behind"].notna().any()
        and "A model that was not reliably behind the best is tied.",
        len(tested) > len(jackknifed)
        and "Prediction within the design's cells was tested against "
        f"{number(models['relabellings'].max(), 0)} relabellings of the identities in the "
        "distance table.",
        jackknifed and f"{which} was tested by a jackknife over {faces}.",
        len(tested) > 0
        and "A model also had to pass the t test of its fit over items: the larger p is reported.",
        len(tested) > 1 and "P-values were corrected for the number of models by Holm's method.",
        models["kappa"].notna().any()
        and "Error consistency is Cohen's κ between a model's errors and each observer's.",
        rated and f"Items' mean {listed(rated)} on right answers was correlated with the evidence.",
        results.best_windows["r2"].notna().any()
        and "The fit was repeated for every run of consecutive principal components.",
    )
