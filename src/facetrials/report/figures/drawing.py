"""Drawing an experiment's figures, in a second process where there is one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from facetrials.dataset import About
from facetrials.report.figures.rendered import Drawn
from facetrials.report.figures.selection import Recipe, figures_of
from facetrials.statistics.results import Results
from facetrials.study.second_process import Begun, begin

Figures = Mapping[str, Begun[Drawn]]  # by name


def begin_figures(results: Results, earlier: Figures) -> Figures:
    """Each figure that applies. Those begun `earlier`, from a draft, are not begun again."""
    light = _without_trials(results)
    return {
        name: earlier.get(name) or begin(partial(_draw, light, recipe))
        for name, recipe in figures_of(light).items()
    }


def warm_up() -> None:
    """Matplotlib loads its fonts and its PDF writer only when it first draws."""
    from facetrials.report.figures.sheet import Margins, Plot, styled

    with styled():
        Plot(About(), "", (1, 1), Margins(0, 0, 0, 0)).render()


def _draw(results: Results, recipe: Recipe) -> Drawn:
    from facetrials.report.figures.sheet import styled  # only a process that draws loads Matplotlib

    draw = resolve_name(f"{__package__}.{recipe.function}")
    with styled():
        drawn: Drawn = draw(results, *recipe.arguments).render()
    return drawn


def _without_trials(results: Results) -> Results:
    """No figure needs the largest tables."""
    dataset, none = results.dataset, results.trials.head(0)
    dataset = replace(dataset, trials=none, distances=dataset.distances.head(0), components={})
    return replace(results, dataset=dataset, trials=none, disagreements=none, cell_scores=none)
