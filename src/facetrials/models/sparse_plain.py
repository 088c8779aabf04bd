"""The test face coded over the sample and the training faces, on all pixels."""

from facetrials.models.inputs import Inputs, Model
from facetrials.study.metrics import Floats

# A fixed λ stands in for ε, which a few hundred faces cannot meet on so many pixels.
PENALTY = 0.01


def _distances(inputs: Inputs) -> Floats:
    inputs.training.require()
    from facetrials.models.sparse.pairs import plain_distances

    return plain_distances(inputs, PENALTY)


MODELS: dict[str, Model] = {"sparse": _distances}
USES = dict.fromkeys(MODELS, ("training",))
