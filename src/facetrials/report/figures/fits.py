"""How well models predict people: against the ceiling, item by item, and window by window."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.special import expit

from facetrials.report import labels
from facetrials.report.figures.grid import HALVES, Grid
from facetrials.report.figures.sheet import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    QUARTERS,
    VERMILION,
    Margins,
    Sheet,
    shortened,
    width_in,
)
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ranked_models
from facetrials.study.words import number

_ROW_IN = 0.215


def row_sheet(results: Results, title: str, names: list[str], top_in: float) -> tuple[Sheet, Axes]:
    """A sheet with one labelled row for each name, and proportions along the bottom."""
    names = [shortened(name) for name in names]
    margins = Margins(0.22 + max(map(width_in, names)), 0.2, top_in, 0.44)
    height_in = max(len(names) * _ROW_IN, 1.2) + margins.top + margins.bottom
    sheet = Sheet(results, title, (4.4, height_in), margins)
    axes = sheet.axes
    axes.tick_params(axis="y", length=0, pad=6)
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6))
    axes.set_xticks(*QUARTERS)
    axes.set_yticks(range(len(names)), names)
    axes.grid(axis="x")
    return sheet, axes


def models_against_ceiling(results: Results) -> Sheet:
    models, ceiling = ranked_models(results), results.summary.ceiling
    title = "models against the ceiling" if np.isfinite(ceiling) else "the fit of each model"
    sheet, axes = row_sheet(results, title, list(models["model"]), 0.42)
    rows, reliable = np.arange(len(models)), models["reliable"].to_numpy()
    fills = np.where(reliable, BLUE, "white")
    axes.hlines(rows, models["r2_low"], models["r2_high"], BLUE, lw=1.2)
    axes.plot(models["r2_chance"], rows, "|", color=GREY, ms=11, mew=1, clip_on=False, zorder=4)
    for shape, chosen in {"o": ~models["opposite"], "<": models["opposite"]}.items():
        x, y = models["r2"][chosen], rows[chosen]
        axes.scatter(x, y, 30, fills[chosen], marker=shape, ec=BLUE, zorder=3, clip_on=False)
    if np.isfinite(ceiling):
        axes.axvspan(ceiling, 1, color=ORANGE, alpha=0.16, lw=0)
        axes.axvline(ceiling, color=VERMILION, lw=1.3, clip_on=False)
        side = "right" if ceiling > 0.5 else "left"
        axes.text(ceiling, -0.7, f"noise ceiling {number(ceiling)}", ha=side, va="bottom", size=8)
    axes.set_xlabel("Variance explained (r²)")
    kinds = [
        ("reliable", "o", BLUE, reliable.any()),
        ("not reliable", "o", "white", (~reliable & ~models["opposite"]).any()),
        ("wrong direction", "<", "white", models["opposite"].any()),
        ("chance", "|", GREY, models["r2_chance"].notna().any()),
    ]
    sheet.legend(
        [
            _key(name, shape, fill, GREY if shape == "|" else BLUE)
            for name, shape, fill, shown in kinds
            if shown
        ]
    )
    return sheet


def _key(name: str, shape: str, fill: str, edge: str) -> Line2D:
    return Line2D([], [], ls="", marker=shape, ms=5.5, mfc=fill, mec=edge, label=name)


def model_accuracies(results: Results) -> Sheet:
    """What can be shown before there is any fit."""
    models = results.models.sort_values("accuracy", ascending=False, kind="stable")
    sheet, axes = row_sheet(results, "the models' own accuracy", list(models["model"]), 0.05)
    axes.axvline(0.5, color=GREY, lw=0.8, ls="--")
    axes.plot(models["accuracy"], range(len(models)), "o", color=BLUE, ms=5.5, clip_on=False)
    axes.set_xlabel("Proportion of items correct")
    return sheet


def item_fits(results: Results) -> Sheet:
    models, task = ranked_models(results), results.experiment.task
    items, truth = results.items.set_index("item"), task.target_is_correct(results.items)
    ceiling = results.summary.ceiling
    title = "each item, and the fit"
    title += f" (noise ceiling {number(ceiling)})" if ceiling >= 0 else ""
    names = ("The model's evidence, in standard deviations", labels.rate_name(results))
    margins, two_kinds = Margins(0.26, 0.12, 0.4, 0.24), not truth.all()
    grid = Grid(results, title, list(models["model"]), names, margins, has_legend=two_kinds)
    other = next((answer for answer in task.responses if answer != task.outcome), "other")
    kinds = [(truth, "o", BLUE, task.outcome), (~truth, "^", VERMILION, other)]
    for place, model in enumerate(models.itertuples()):
        evidence = results.evidence.loc[items.index, model.model].to_numpy()
        # Evidence has each model's own units, so it is shown in standard deviations.
        scale = evidence.std() if np.ptp(evidence) else abs(evidence[0]) or 1.0
        low, high = evidence.min() / scale - 0.25, evidence.max() / scale + 0.25
        steps = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
        ticks = {x: f"{x:zg}".replace("-", "−") for x in steps if low <= x <= high}
        fit = f"r² = {number(model.r2)}" if np.isfinite(model.r2) else ""
        panel = grid.panel(place, ((low, high), (-0.05, 1.03)), (ticks, HALVES), fit)
        plot = partial(grid.axes.plot, transform=panel)
        if low < (cut := model.threshold / scale) < high:
            plot([cut, cut], [-0.05, 1.03], ":", color=GREY, lw=0.7)
        for chosen, shape, colour, _ in kinds[: 1 + two_kinds]:
            x, y = evidence[chosen] / scale, items["rate"].to_numpy()[chosen]
            plot(x, y, shape, color=colour, ms=3, mew=0, alpha=0.6)
        along = np.linspace(evidence.min(), evidence.max(), 60)
        plot(along / scale, expit(model.intercept + model.slope * along), color=INK, lw=1.3)
    if two_kinds:
        grid.legend([_key(f"“{name}” items", shape, ink, ink) for _, shape, ink, name in kinds])
    return grid


def component_windows(results: Results) -> Sheet:
    best = results.best_windows.dropna(subset="r2")
    title, names = "r² of each run of components", ("First component", "Last component")
    grid = Grid(results, title, list(best["model"]), names, Margins(0.33, 0.15, 0.28, 0.24), 3)
    most = max(float(best["r2"].max()), 0.01)
    windows = dict(iter(results.windows.groupby("model")))
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    look |= {"cmap": "viridis", "vmin": 0, "vmax": most}
    for place, top in enumerate(best.itertuples()):
        runs = windows[top.model]
        count = int(runs["last"].max())
        r2 = np.full((count, count), np.nan)
        r2[runs["last"] - 1, runs["first"] - 1] = runs["r2"]
        ends, ticks = (0.5, count + 0.5), {float(n): str(n) for n in (1, count)}
        panel = grid.panel(place, (ends, ends), (ticks, ticks))
        grid.axes.imshow(r2, extent=(*ends, *ends), transform=panel, **look)
        grid.axes.plot(top.first, top.last, "o", mfc="white", mec=INK, ms=5, transform=panel)
        if not place:  # the key goes in the empty corner
            left, right, words, bottom, up = 0.5 + count * np.array([0.5, 0.92, 0.06, 0.17, 0.23])
            key = np.linspace(0, most, 64)[None]
            grid.axes.imshow(key, extent=(left, right, bottom, up), transform=panel, **look)
            for x, text in ((left, "r² 0"), (right, number(most))):
                grid.axes.text(x, words, text, size=7, ha="center", transform=panel)
    return grid
