"""Which figures a set of results has, and saving them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from facetrials.report.figures import fits, performance
from facetrials.report.figures.sheet import Drawn, Sheet, styled
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import featured_model
from facetrials.study.progress import track


def _figures(results: Results) -> dict[str, Callable[[Results], Sheet]]:
    fitted, answered = results.models["r2"].notna().any(), results.summary.trials > 0
    has_rates = performance.rates_factor(results) is not None
    featured = partial(performance.response_rates, responder=featured_model(results))
    possible: dict[str, tuple[Callable[[Results], Sheet], bool]] = {
        "models": (fits.models_against_ceiling if fitted else fits.model_accuracies, True),
        "items": (fits.item_fits, fitted),
        "conditions": (performance.accuracy_by_condition, answered),
        "blocks": (performance.accuracy_by_block, answered),
        "responses-observers": (performance.response_rates, has_rates and answered),
        "responses-best-model": (featured, has_rates),
        "responses-models": (performance.every_models_rates, has_rates),
        "windows": (fits.component_windows, results.best_windows["r2"].notna().any()),
    }
    return {name: draw for name, (draw, wanted) in possible.items() if wanted}


def save_figures(results: Results, folder: Path) -> dict[str, Drawn]:
    """Write each figure that the data allow as `<name>.pdf` and `<name>.png`."""
    figures = track(_figures(results).items(), f"Drawing {results.name}")
    with styled():
        return {name: draw(results).save(folder / name) for name, draw in figures}
