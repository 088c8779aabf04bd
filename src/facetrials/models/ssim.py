"""One minus the structural similarity index (Wang et al. 2004), with scikit-image's defaults."""

from functools import partial

import numpy as np

from facetrials.models.inputs import CannotComputeError, Inputs, Model, batches
from facetrials.study.images import Grey
from facetrials.study.metrics import Floats
from facetrials.study.parallel import parallel_map

_WINDOW_PX = 7


def _some_tests(samples: Grey, job: tuple[Grey, np.ndarray]) -> Floats:
    from skimage.metrics import structural_similarity

    tests, wanted = job
    distances = np.zeros(wanted.shape)
    for test, sample in np.argwhere(wanted):
        distances[test, sample] = 1 - structural_similarity(samples[sample], tests[test])
    return distances.T


def _distances(inputs: Inputs) -> Floats:
    if min(inputs.samples.shape[1:]) < _WINDOW_PX:
        raise CannotComputeError(f"The images are under {_WINDOW_PX} pixels on a side.")
    every = np.ones((len(inputs.samples), len(inputs.tests)), bool)
    wanted = every if inputs.wanted is None else inputs.wanted
    jobs = list(zip(batches(inputs.tests, 8), batches(wanted.T, 8), strict=True))
    return np.hstack(parallel_map(partial(_some_tests, inputs.samples), jobs, "SSIM"))


MODELS: dict[str, Model] = {"ssim": _distances}
USES = dict.fromkeys(MODELS, ())
