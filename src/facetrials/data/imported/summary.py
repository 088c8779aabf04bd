"""What an import tells its user."""

from dataclasses import dataclass

from facetrials.data.imported.adding import Addition


@dataclass(frozen=True)
class ImportSummary:
    """What the experiment holds after an import. Printed, it is the command's account."""

    experiment: str
    people: int
    trials: int
    misses: int
    accuracy: float  # of the trials that were answered
    median_rt_ms: float
    text: str

    @classmethod
    def of(cls, experiment: str, addition: Addition) -> "ImportSummary":
        trials = addition.trials
        return cls(
            experiment,
            trials["participant"].nunique(),
            len(trials),
            int(trials["correct"].isna().sum()),
            float(trials["correct"].mean()),
            float(trials["rt_ms"].median() if "rt_ms" in trials else "nan"),
            "\n".join(addition.lines),
        )

    def __str__(self) -> str:
        return self.text
