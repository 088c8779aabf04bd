import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from facetrials.models.decomposition import principal_components
from facetrials.models.pca import fit_basis
from facetrials.models.pixels import pixel_vectors


@pytest.mark.parametrize("centre", [False, True])
@pytest.mark.parametrize(("images", "rank"), [(60, 200), (900, 200), (900, 4)])
def test_components_are_those_of_the_singular_value_decomposition(images, rank, centre):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(images, rank)) @ rng.normal(size=(rank, 200)) + 3
    scores, lengths, _ = np.linalg.svd(vectors - centre * vectors.mean(axis=0), False)
    values, found = principal_components(vectors, 10, centre)
    assert values == pytest.approx(lengths[:10] ** 2, rel=1e-6, abs=1e-6)
    assert np.abs(np.vecdot(found.T[:4], scores.T[:4])) == pytest.approx(1, abs=1e-6)


def test_many_images_of_noise_whose_components_barely_differ_give_exact_distances():
    images = np.random.default_rng(1).integers(256, size=(1230, 24, 24), dtype=np.uint8)
    flat = images.reshape(len(images), -1).astype(float)
    expected = PCA(20, svd_solver="full").fit(flat[30:]).transform(flat[:30])
    found = fit_basis(images[30:], pixel_vectors, 20).weights(images[:30])
    assert pdist(found) == pytest.approx(pdist(expected), rel=1e-4)
