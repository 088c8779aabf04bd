"""The ten models against explicit filtering and scikit-learn's exact PCA."""

import numpy as np
import pytest
from explicit_models import explicit_bank, explicit_distances
from studies import synthetic_faces

from facetrials.models.catalogue import built_in_models
from facetrials.models.gabor import filter_bank
from facetrials.models.inputs import CannotComputeError, Inputs, Training
from facetrials.study.settings.models import PAPER_MODELS, GaborSettings, ModelSettings


def inputs_of(samples, tests, training, **settings):
    people = Training([str(n) for n in range(len(training))], lambda: training)
    return Inputs(samples, tests, people, ModelSettings(**settings))


@pytest.mark.parametrize(
    ("rows", "columns", "training", "components"),
    [
        pytest.param(215, 156, 14, 9, marks=pytest.mark.slow),
        (24, 18, 130, 100),
        (17, 21, 40, 20),
        (20, 15, 21, 20),
        (15, 12, 620, 8),
    ],
)
def test_ten_models_agree_with_the_explicit_route(rows, columns, training, components):
    step = 215 // rows
    faces = synthetic_faces(7 + training, seed=rows)[:, ::step, :: min(step, 156 // columns)]
    samples, tests, others = np.split(faces[:, :rows, :columns], [3, 7])
    inputs = inputs_of(samples, tests, others, components=components)
    expected = explicit_distances(samples, tests, others, components)
    assert set(expected) == set(PAPER_MODELS)
    for name, model in built_in_models().items():
        if name in expected:
            np.testing.assert_allclose(model(inputs), expected[name], rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("case", ["near copies", "a near tie at the last component"])
def test_hard_training_sets_are_still_exact(case):
    rng = np.random.default_rng(1)
    faces = synthetic_faces(47)[:, ::8, ::8]
    samples, tests, training = np.split(faces, [3, 7])
    if case == "near copies":
        training = np.tile(training[:5].clip(1, 254), (8, 1, 1))
        training += rng.random(training.shape) < 0.05
    else:  # 20 patches, each as bright as the next but for one grey level in one pixel
        training = np.full_like(training, 128)
        for n in range(20):
            training[n, :, n], training[n + 20, :, n] = 28, 228
            training[n, 0, n], training[n + 20, 0, n] = 127 - n, 129 + n
    inputs = inputs_of(samples, tests, training, components=12)
    expected = explicit_distances(samples, tests, training, 12)
    for name in ("pixel-pca-euclidean", "pixel-pca-mahalanobis"):
        np.testing.assert_allclose(built_in_models()[name](inputs), expected[name], rtol=1e-4)


def test_explained_variance_and_deviations_are_scikit_learns():
    from sklearn.decomposition import PCA

    faces = synthetic_faces(34)[:, ::4, ::4]
    inputs = inputs_of(faces[:2], faces[2:4], faces[4:], components=12)
    built_in_models()["pixel-pca-cosine"](inputs)
    reference = PCA(12, svd_solver="full").fit(faces[4:].reshape(30, -1).astype(float))
    weights = inputs.pca["pixel-pca"]
    np.testing.assert_allclose(weights.explained, reference.explained_variance_ratio_, rtol=1e-5)
    np.testing.assert_allclose(weights.deviations**2, reference.explained_variance_, rtol=1e-5)


def test_the_bank_has_the_stated_peaks_and_widths():
    bank = filter_bank((600, 600), GaborSettings())
    assert bank.shape[0] == 30
    assert not bank[:, 0, 0].any()
    finest = bank[0]  # 3 px, at 0°
    assert finest[0, 200] == pytest.approx(1)
    assert finest[0, round(200 / 2**0.7)] == pytest.approx(0.5, abs=0.01)
    assert finest[-52, 193] == pytest.approx(0.5, abs=0.01)  # 15° round
    assert finest[0, -200] < 1e-12  # one-sided
    np.testing.assert_allclose(bank, explicit_bank((600, 600)), atol=1e-12)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_too_few_training_images_for_two_components(count):
    faces = np.random.default_rng(0).integers(0, 256, (7, 20, 16), dtype="uint8")
    with pytest.raises(CannotComputeError, match="training"):
        built_in_models()["gabor-pca-cosine"](inputs_of(faces[:1], faces[1:2], faces[2:][:count]))


@pytest.mark.parametrize("model", ["pixel-pca-mahalanobis", "gabor-pca-mahalanobis"])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_small_training_set_gives_the_components_that_it_has(model, copies):
    faces = synthetic_faces(14)[:, ::8, ::8]
    training = np.tile(faces[4:], (copies, 1, 1))
    inputs = inputs_of(faces[:2], faces[2:4], training)
    expected = explicit_distances(faces[:2], faces[2:4], training, 9)[model]
    np.testing.assert_allclose(built_in_models()[model](inputs), expected, rtol=1e-4)
    assert "give 9 principal components" in inputs.remarks[0]
