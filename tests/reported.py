"""Studies with sessions and results, for the tests of loading, reports and exports."""

import csv
import json
import shutil
from functools import cache
from html.parser import HTMLParser

import pandas as pd
from studies import set_settings

import facetrials

MTS, SD = EXPERIMENTS = ("match-to-sample", "same-different")
DRIVERS = {MTS: "gabor-euclidean", SD: "pixel-pca-cosine"}
STARTED = "2031-03-14T09:26:53+01:00"


def resample_little(root):
    for name in EXPERIMENTS:
        few = {"permutations": 300, "bootstraps": 100, "window_permutations": 20}
        set_settings(root, name, sampled_splits=200, **few)
    return root


@cache
def analysed(built_study):
    """The root of a study with 12 simulated observers in each experiment, and its results."""
    root = resample_little(shutil.copytree(built_study, built_study.with_name("reported")))
    for seed, (name, model) in enumerate(DRIVERS.items()):
        facetrials.simulate(root, name, observers=12, model=model, seed=seed)
    return root, {each.name: each for each in facetrials.analyze(root)}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def accept_edits(folder):
    """As if the session had recorded what its trials file now holds."""
    shutil.copyfile(folder / "trials.csv", folder / "as-recorded.txt")


def rewrite_trials(folder, rows):
    write_rows(folder / "trials.csv", rows, lineterminator="\n")
    accept_edits(folder)


def change_record(folder, **values):
    path = folder / "session.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values), encoding="utf-8")


def add_participant(root, experiment, name, retest=0, intake=(), seed=0, model=None):
    """A simulated session, relabelled to stand in for a person's. Gives its folder."""
    (made,) = facetrials.simulate(root, experiment, 1, model or DRIVERS[experiment], seed)
    folder = root / "participants" / "people" / experiment / f"{name}-{retest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    made.rename(folder)
    who = {"participant": name, "source": "participant", "retest": retest}
    (sitting,) = json.loads((folder / "session.json").read_bytes())["sittings"]
    sitting |= {"started": STARTED, "pacing": "vertical-sync"}
    own_seed = len(list(folder.parent.iterdir()))  # no two people's sessions share one
    change_record(folder, simulation=None, sittings=[sitting], seed=own_seed, **who)
    rewrite_trials(folder, [row | who for row in read_rows(folder / "trials.csv")])
    if intake:
        (folder / "intake.json").write_text(json.dumps(intake), encoding="utf-8")
    return folder


def copy_of_model(root, experiment, model, name):
    """A built-in model's distances, as a table from outside."""
    path = root / "analysis" / "distances" / f"{experiment}.csv"
    table = pd.read_csv(path)
    return table[table["model"] == model].assign(model=name).reset_index(drop=True)


class Page(HTMLParser):
    """A report's words, its tags, and the cells of each row of its tables."""

    def __init__(self, root):
        super().__init__()
        self.tags, self.rows, self._words, self._inside = [], [], [], set()
        self.feed((root / "analysis" / "results" / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._words).split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._inside.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("th", "td"):
            self.rows[-1].append("")
            self._words.append(" ")

    def handle_endtag(self, tag):
        self._inside.discard(tag)

    def handle_data(self, data):
        if not self._inside & {"style", "title"}:
            self._words.append(data)
        if self._inside & {"th", "td"}:
            self.rows[-1][-1] += data

    def table(self, heading, number=0):
        """The rows, by name, of the first (or a later) table with this column heading."""
        start = [place for place, row in enumerate(self.rows) if heading in row][number]
        tags = [tag for tag, _ in self.tags if tag in ("tr", "table")]
        tables = [tags[:place].count("table") for place, tag in enumerate(tags) if tag == "tr"]
        rows = [row for row, table in zip(self.rows, tables, strict=True) if table == tables[start]]
        return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[1:]}
