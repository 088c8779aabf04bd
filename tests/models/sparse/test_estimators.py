import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

import facetrials
from facetrials.models.sparse import baselines, features

pytestmark = pytest.mark.slow

ESTIMATORS = [
    facetrials.SparseClassifier(),
    facetrials.SparseClassifier(robust=True),
    baselines.NearestSubspace(),
    features.Eigenfaces(),
    features.Fisherfaces(),
    features.Laplacianfaces(),
    features.Randomfaces(),
    features.Downsampled(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_passes_scikit_learn_checks(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    for instance, check in estimator_checks_generator(estimator):
        check(instance)
