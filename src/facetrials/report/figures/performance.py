"""Accuracy and response rates: the paper's Figures 3, 6 and 7, and learning."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Transform

from facetrials.report import labels
from facetrials.report.figures.fits import row_sheet
from facetrials.report.figures.grid import HALVES, Grid
from facetrials.report.figures.sheet import (
    BLUE,
    INK,
    ORANGE,
    QUARTERS,
    Margins,
    Sheet,
    shortened,
    styled,
)
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ranked_models
from facetrials.study.errors import StudyError

_BARS = (ORANGE, BLUE)  # light and dark, so they differ in grey too
_NO_HEIGHT = 0.012  # a sliver, so that a rate of 0 does not look like a missing one


def accuracy_by_condition(results: Results) -> Sheet:
    """The paper's Figure 3."""
    factor = results.experiment.task.factors[0]
    levels = results.conditions[results.conditions["factor"] == factor]
    levels = levels.set_index("level").loc[labels.in_natural_order(levels["level"])]
    sheet, axes = row_sheet(results, f"accuracy by {factor}", list(levels.index), 0.05)
    rows = np.arange(len(levels))
    axes.barh(rows, levels["accuracy"], 0.62, color=BLUE, alpha=0.75)
    axes.hlines(rows, levels["accuracy_low"], levels["accuracy_high"], INK, lw=1.1)
    axes.axvline(0.5, color=INK, lw=0.8, ls="--")
    axes.set_xlabel("Proportion correct")
    return sheet


def accuracy_by_block(results: Results) -> Sheet:
    blocks = results.blocks
    sheet = Sheet(results, "accuracy by block", (4.4, 1.69), Margins(0.6, 0.2, 0.05, 0.44))
    axes = sheet.axes
    number = blocks["block"].to_numpy(float)
    axes.vlines(number, blocks["accuracy_low"], blocks["accuracy_high"], BLUE, lw=1.1)
    axes.plot(number, blocks["accuracy"], "o-", color=BLUE, ms=4, lw=1, clip_on=False)
    axes.axhline(0.5, color=INK, lw=0.8, ls="--")
    axes.set_yticks(*QUARTERS)
    lowest = blocks[["accuracy", "accuracy_low"]].min(axis=None)
    axes.set(ylim=(0.4 if lowest > 0.42 else 0, 1), xlabel="Block")
    axes.set(xlim=(number.min() - 0.5, number.max() + 0.5), ylabel="Proportion correct")
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    return sheet


def rates_factor(results: Results) -> str | None:
    """The factor that Figures 6 and 7 run along. None unless items have answers of their own."""
    factors = results.experiment.task.factors
    others = [factor for factor in factors if factor != "answer"]
    return others[-1] if others and "answer" in factors else None


def _rates(results: Results, responder: str) -> pd.DataFrame:
    rates = results.response_rates
    chosen = (rates["responder"] == responder) & (rates["factor"] == rates_factor(results))
    return rates[chosen & (rates["answer"] != "all")]


def _levels(results: Results) -> list[str]:
    return labels.in_natural_order(results.experiment.items[rates_factor(results)])


def _draw_rates(axes: Axes, transform: Transform, results: Results, responder: str) -> list[Patch]:
    """A bar for each level, at 0, 1, 2…, and answer. Gives the legend's entries."""
    levels, rates, entries = _levels(results), _rates(results, responder), []
    answers = results.experiment.task.responses
    for answer, shift, colour in zip(answers, (-0.19, 0.19), _BARS, strict=True):
        cells = rates[rates["answer"] == answer].set_index("level").reindex(levels)
        x, rate = np.arange(len(levels)) + shift, cells["rate"].to_numpy()
        bars = [
            [(at - 0.18, 0), (at - 0.18, top), (at + 0.18, top), (at + 0.18, 0)]
            for at, top in zip(x, np.fmax(rate, _NO_HEIGHT), strict=True)
        ]
        shown = [bar for bar, known in zip(bars, np.isfinite(rate), strict=True) if known]
        axes.add_collection(PolyCollection(shown, fc=colour, transform=transform), autolim=False)
        if cells["rate_low"].notna().any():
            axes.vlines(x, cells["rate_low"], cells["rate_high"], INK, lw=1.1, transform=transform)
        entries.append(Patch(label=f"“{answer}” trials", fc=colour))
    return entries


def response_rates(results: Results, responder: str = "people") -> Sheet:
    """The paper's Figure 6, or for a model its Figure 7."""
    who = labels.responders(results) if responder == "people" else shortened(responder)
    sheet = Sheet(results, who, (4.4, 2.45), Margins(0.6, 0.2, 0.26, 0.44))
    axes, levels = sheet.axes, _levels(results)
    axes.set(xlim=(-0.55, len(levels) - 0.45), ylim=(0, 1))
    sheet.legend(_draw_rates(axes, axes.transData, results, responder))
    axes.tick_params(axis="x", length=0)
    axes.set_xticks(range(len(levels)), [shortened(v, 3.4 / len(levels)) for v in levels])
    axes.set_yticks(*QUARTERS)
    axes.set(xlabel=str(rates_factor(results)).capitalize(), ylabel=labels.rate_name(results))
    axes.grid(axis="y")
    return sheet


def every_models_rates(results: Results) -> Sheet:
    """Figure 7 for each model."""
    models, levels = list(ranked_models(results)["model"]), _levels(results)
    names = (str(rates_factor(results)).capitalize(), labels.rate_name(results))
    margins = Margins(0.28, 0.12, 0.3, 0.55)
    grid = Grid(results, "every model's responses", models, names, margins, has_legend=True)
    limits = ((-0.55, len(levels) - 0.45), (0, 1))
    ticks = {float(at): shortened(level, 0.8) for at, level in enumerate(levels)}
    for place, model in enumerate(models):
        panel = grid.panel(place, limits, (ticks, HALVES), slanted=True)
        entries = _draw_rates(grid.axes, panel, results, model)
    grid.legend(entries)
    return grid


def response_figure(results: Results, model: str = "people") -> Figure:
    """The paper's Figure 7 for any model of the results, or by default its Figure 6.

    Save it with `.savefig("name.pdf")`.
    """
    if rates_factor(results) is None:
        raise StudyError(
            f"{results.name} has no such figure: its items have no answers of their own."
        )
    known = list(dict.fromkeys(results.response_rates["responder"]))
    if model not in known:
        raise StudyError(f"There are no responses of {model!r}. Choose one of {', '.join(known)}.")
    with styled():
        return response_rates(results, model).figure
