"""How the models stand: the one ranking that figures and words both follow."""

import pandas as pd

from facetrials.statistics.results import Results

ALPHA = 0.05


def ranked_models(results: Results) -> pd.DataFrame:
    """The models, best first. Those that predict the `opposite` of what people do come last."""
    models = results.models
    opposite = (models["slope"] < 0).to_numpy()
    models = models.assign(opposite=opposite, reliable=(models["p_holm"] < ALPHA) & ~opposite)
    order = ["opposite", "r2", "accuracy"]
    return models.sort_values(order, ascending=[True, False, False], ignore_index=True)


def featured_model(results: Results) -> str:
    """The best-fitting model or, without any fit, the most accurate."""
    return results.summary.best_model or str(ranked_models(results)["model"].iloc[0])
