"""What a reader must be told of items that were chosen to tell models apart."""

from collections.abc import Sequence

from facetrials.designs.experiment import Experiment
from facetrials.designs.upkeep import ItemsFile
from facetrials.study.sessions import Session
from facetrials.study.words import listed


def item_choice(experiment: Experiment, sessions: Sequence[Session]) -> tuple[str, list[str]]:
    """A paragraph of Methods and the notes, which are empty for items chosen in the usual way."""
    designs = [session.record.settings.get("design", {}) for session in sessions]
    named = [design.get("separate", []) for design in designs]
    models = next(filter(None, named or [experiment.settings.design.separate]), None)
    if not models:
        return "", []
    if ItemsFile(experiment).is_users:
        how = (
            "The list of items was written or edited by the experimenter. The settings asked for "
            f"items that tell {listed(models)} apart."
        )
        chosen = "These items may have been chosen"
    else:
        how = (
            f"Items were chosen, from the models' distances alone, to tell {listed(models)} apart. "
            "From a balanced random list, a seeded search exchanged faces between items, keeping "
            "the number in each cell and each identity's number of uses as sample and as foil. It "
            "maximised the mean, over ordered pairs of models, of the log of the variance in one "
            "model's predicted accuracy that the other did not share. It avoided items at floor or "
            "ceiling under every model, and kept each level's predicted accuracy near its mean "
            "over all possible items."
        )
        chosen = "These items were chosen"
    caution = (
        f"{chosen} to tell models apart, so r² on them does not estimate r² on faces in general, "
        "and the gaps between those models are wider than they would be there."
    )
    return how, [caution]
