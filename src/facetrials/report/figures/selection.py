"""Which figures a set of results has."""

from collections.abc import Callable
from functools import partial

from facetrials.report import labels
from facetrials.report.figures import factors, fits, performance
from facetrials.report.figures.sheet import Sheet
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import featured_model


def _best_models_rates(results: Results) -> Sheet:
    return performance.response_rates(results, featured_model(results))


def figures_of(results: Results) -> dict[str, Callable[[Results], Sheet]]:
    """Name -> how to draw it, for each figure that applies to these results."""
    paper_task, answered = results.dataset.about.paper_task, results.summary.trials > 0
    has_models, fitted = len(results.models) > 0, results.models["r2_beyond"].notna().any()
    has_rates = bool(paper_task) and performance.rates_factor(results) is not None
    possible: dict[str, tuple[Callable[[Results], Sheet], object]] = {
        "items": (fits.item_fits, fitted),
        "responses-models": (performance.every_models_rates, has_rates and has_models),
        "windows": (fits.component_windows, results.best_windows["r2"].notna().any()),
        "effects": (factors.cell_means, factors.plotted_effect(results)),
        "models": (fits.models_against_ceiling if fitted else fits.model_accuracies, has_models),
        "observers": (performance.accuracy_by_observer, answered and not paper_task),
        "conditions": (performance.accuracy_by_condition, answered and paper_task),
        "blocks": (performance.accuracy_by_block, len(results.blocks) > (0 if paper_task else 1)),
        "responses-observers": (performance.response_rates, has_rates and answered),
        "responses-best-model": (_best_models_rates, has_rates and has_models),
        "roc": (factors.confidence_roc, len(results.roc)),
    }
    of_items = [f for f in labels.factors_of_interest(results) if f in results.dataset.items]
    for number, factor in enumerate(of_items, 1):
        is_known = (results.model_effects["factor"] == factor).any()
        draw = partial(factors.model_effects, factor=factor)
        possible[f"model-effects-{number}"] = draw, is_known and answered
    return {name: draw for name, (draw, wanted) in possible.items() if wanted}
