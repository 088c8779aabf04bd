"""The tables that `power` writes, with their assumptions on every row."""

from pathlib import Path

from facetrials.simulation.power.results import Power
from facetrials.study.tables import write_table


def write_power_tables(power: Power, folder: Path) -> None:
    labels = vars(power.assumptions) | {"source": "simulated"}
    if power.effects:
        labels["planted"] = "; ".join(f"{cell}:{by:g}" for cell, by in power.effects.items())
    write_table(folder / "needed.csv", power.needed.assign(target=power.target, **labels))
    write_table(folder / "curves.csv", power.curves.assign(**labels))
