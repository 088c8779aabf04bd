"""What an import tells its user."""

from dataclasses import dataclass

from facetrials.data.imported.adding import Addition


@dataclass(frozen=True)
class ImportSummary:
    """What the experiment holds after an import. Printed, it is the command's account.

    Attributes
    ----------
    experiment
        The experiment's name.
    people, trials, misses
        How many there are in all its files.
    accuracy
        The proportion correct of the trials that were answered.
    median_rt_ms
        NaN if the files have no response times.
    text
        The command's account.
    """

    experiment: str
    people: int
    trials: int
    misses: int
    accuracy: float
    median_rt_ms: float
    text: str

    def __str__(self) -> str:
        return self.text


def summarise(experiment: str, addition: Addition) -> ImportSummary:
    trials = addition.trials
    return ImportSummary(
        experiment,
        trials["participant"].nunique(),
        len(trials),
        int(trials["correct"].isna().sum()),
        float(trials["correct"].mean()),
        float(trials["rt_ms"].median() if "rt_ms" in trials else "nan"),
        "\n".join(addition.lines),
    )
