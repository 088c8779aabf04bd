"""Writing the report, with the figures and analysts' tables that go beside it."""

import re
from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from facetrials.report import labels
from facetrials.report.codebook import codebook
from facetrials.report.figures.performance import rates_factor
from facetrials.report.figures.save import save_figures
from facetrials.report.finding import conditions_sentence, finding, learning_sentence
from facetrials.report.methods import methods
from facetrials.report.published import CITATION, PUBLISHED
from facetrials.report.tidy import tidy_trials
from facetrials.statistics.results import Results
from facetrials.statistics.verdict import ALPHA, featured_model, ranked_models
from facetrials.study import words
from facetrials.study.files import write_text
from facetrials.study.settings.models import PAPER_MODELS
from facetrials.study.tables import write_table

PICTURED_ITEMS = 6
MOST_LOG_ROWS = 20


def write_report(results: Sequence[Results], folder: Path, photographs: bool = True) -> Path:
    """Write `report.html`, and in each experiment's folder its figures, trials and codebook.

    Without `photographs` the page shows no face, so it can be shared where the faces cannot.
    """
    parts = []
    for each in results:
        write_table(folder / each.name / "trials.csv", tidy_trials(each))
        write_table(folder / each.name / "codebook.csv", codebook(each, folder / each.name))
        figures = save_figures(each, folder / each.name / "figures")
        parts.append(_experiment(each, photographs) | {"figures": figures})
    page = _environment().get_template("report.html")
    html = page.render(parts=parts, citation=CITATION, version=version("facetrials"))
    path = folder / "report.html"
    write_text(path, re.sub(r"\n\s+", "\n", html).lstrip())
    return path


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("facetrials.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    formats = ("number", "percent", "p_value", "counted", "listed", "phase_name")
    environment.filters |= {name: getattr(words, name) for name in formats}
    environment.filters["png"] = lambda data: f"data:image/png;base64,{b64encode(data).decode()}"
    environment.tests["known"] = pd.notna
    environment.globals |= {"most_log_rows": MOST_LOG_ROWS, "alpha": ALPHA}
    return environment


def _experiment(results: Results, photographs: bool) -> dict[str, Any]:
    """All that the templates say of one experiment."""
    task, origin = results.experiment.task, labels.faces_origin(results)
    models = ranked_models(results)
    sittings = [s for session in results.selection.sessions for s in session.record.sittings]
    return {
        "results": results,
        "task": task,
        "title": labels.title(results),
        "who": labels.responders(results),
        "are_people": labels.are_people(results),
        "stamp": labels.stamp(results),
        "origin": origin,
        "faces_notice": labels.FACES[origin],
        "finding": finding(results),
        "models": models,
        "fitted": results.models["r2"].notna().any(),
        "has_paper_models": results.models["model"].isin(PAPER_MODELS).any(),
        "featured": featured_model(results),
        "behind_best": _behind_best(results),
        "disagreements": _disagreements(results, photographs),
        "conditions": conditions_sentence(results),
        "learning": learning_sentence(results),
        "accuracy_by_level": _accuracy_by_level(results),
        "rates_factor": rates_factor(results),
        "pacing": sorted({sitting.pacing for sitting in sittings}),
        "refresh_hz": [sitting.refresh_hz for sitting in sittings],
        "published": PUBLISHED.get(task.settings.task),
        "methods": methods(results),
    }


def _behind_best(results: Results) -> dict[str, Any]:
    """Each model's comparison with the best, unless its r² is higher with the wrong slope."""
    pairs = results.comparisons
    pairs = pairs[pairs["model_a"] == results.summary.best_model]
    return {pair.model_b: pair for pair in pairs.itertuples()}


def _disagreements(results: Results, photographs: bool) -> list[dict[str, Any]]:
    experiment, ranked = results.experiment, results.disagreements
    rows = ranked[(ranked["model"] == featured_model(results)) & (ranked["difference"].abs() > 0)]
    items = rows.head(PICTURED_ITEMS).to_dict("records")
    for item in items:
        item["levels"] = [item[factor] for factor in experiment.task.factors]
        item["pictures"] = {
            role: experiment.study.image_file(item[role]).read_bytes() if photographs else None
            for role in experiment.task.image_columns
        }
    return items


def _accuracy_by_level(results: Results) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """For each factor but the answer: people's scores by level, and accuracy by model × level."""
    rates, people = results.response_rates, results.conditions
    models, tables = list(ranked_models(results)["model"]), {}
    for factor in results.experiment.task.factors:
        if factor != "answer":
            cells = rates[(rates["factor"] == factor) & rates["responder"].isin(models)]
            cells = cells.assign(right=cells["accuracy"] * cells["items"])
            sums = cells.groupby(["responder", "level"])[["right", "items"]].sum()
            table = (
                (sums["right"] / sums["items"])
                .unstack()
                .loc[models, labels.in_natural_order(cells["level"])]
            )
            own = people[people["factor"] == factor].set_index("level")
            tables[factor] = own.reindex(table.columns), table
    return tables
