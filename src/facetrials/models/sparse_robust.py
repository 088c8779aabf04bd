"""The test face coded over the sample, the training faces and an error term for each pixel."""

from facetrials.models.inputs import Inputs, Model
from facetrials.study.metrics import Floats

EPSILON = 0.05
# Pixels are picked, not averaged: a mean across a square's edge would spread the occlusion.
STRIDE_PX = 4


def _distances(inputs: Inputs) -> Floats:
    inputs.training.require()
    from facetrials.models.sparse.pairs import robust_distances

    return robust_distances(inputs, EPSILON, STRIDE_PX)


MODELS: dict[str, Model] = {"sparse-robust": _distances}
USES = dict.fromkeys(MODELS, ("training",))
