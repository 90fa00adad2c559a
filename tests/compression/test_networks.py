import jax
import numpy as np
import pytest
from scipy import signal, stats

from simcap.compression import CompressedNetwork, LeNet, QuantisedMatrix, Subspace, count_errors
from simcap.compression.evaluation import batched_logits
from simcap.compression.pruning import keep_highest
from simcap.compression.quantisation import fit_codebooks, whole_numbers


def plain_logits(lenet, layers, image):
    x = np.pad(image / 255, [*lenet.padding, (0, 0)])
    for layer in layers[:2]:
        kernels = layer[:-1].T.reshape(-1, 5, 5, x.shape[2])
        x = np.concatenate([signal.correlate(x, k, "valid", "direct") for k in kernels], axis=2)
        x = np.maximum(x + layer[-1], 0)
        x = x.reshape(len(x) // 2, 2, -1, 2, x.shape[2]).max(axis=(1, 3))
    x = x.transpose(2, 0, 1).ravel()
    for layer in layers[2:-1]:
        x = np.maximum(np.append(x, 1) @ layer, 0)
    return np.append(x, 1) @ layers[-1]


def sparse_network(lenet, random):
    matrices = [random.integers(-3, 6, s) * (random.random(s) < 0.5) for s in lenet.shapes]
    return CompressedNetwork(lenet, None, tuple(QuantisedMatrix(m, -3) for m in matrices))


def logits(network, images, seed=0):
    return np.concatenate(list(batched_logits(network, images, seed)))


def test_caffes_lenet_has_431080_weights():
    assert LeNet((28, 28, 1), (20, 50, 500), 10).size == 431_080


def test_training_and_certifying_see_the_network_that_scipy_does(x64):
    random = np.random.default_rng(0)
    lenet = LeNet((19, 24, 2), (3, 4, 5), 3)
    network = sparse_network(lenet, random)
    # Units that nothing reads, which certifying leaves out.
    network.matrices[1].integers[1:-1:3] = 0
    network.matrices[2].integers[6:12] = 0
    network.matrices[3].integers[2] = 0
    images = random.integers(256, size=(3, *lenet.input_shape), dtype=np.uint8)
    layers = [matrix.values for matrix in network.matrices]
    expected = [plain_logits(lenet, layers, image) for image in images]
    assert np.ptp(expected, axis=0).min() > 0
    np.testing.assert_allclose(logits(network, images), expected, rtol=1e-12)
    np.testing.assert_allclose(jax.jit(lenet.logits)(layers, images / 255), expected, rtol=1e-12)


@pytest.mark.parametrize("subspace", [None, Subspace(12, 0, 100)])
def test_each_image_meets_its_own_draw_of_the_unpruned_weights(subspace):
    random = np.random.default_rng(1)
    lenet = LeNet((16, 16, 1), (2, 2), 2)
    network = sparse_network(lenet, random)._replace(noise_percent=20)
    network.matrices[-1].integers[:, 0] = [3, -1, 0]
    if subspace:
        z = QuantisedMatrix(random.integers(-4, 5, subspace.shape), -2)
        network = network._replace(subspace=subspace, matrices=(z,))
    # On a flat image, noise drawn afresh at each position would average out.
    image = np.full(lenet.input_shape, 255, np.uint8)

    def one_draw():
        means = [matrix.values for matrix in network.matrices]
        noisy = [m + 0.2 * np.ptp(m) * (m != 0) * random.normal(size=m.shape) for m in means]
        return plain_logits(lenet, subspace.layers(lenet, *noisy) if subspace else noisy, image)

    found = logits(network, np.stack([image] * 2000))[:, 0]
    assert stats.ks_2samp(found, [one_draw()[0] for _ in range(400)]).pvalue > 0.001
    assert abs(np.corrcoef(found[1:], found[:-1])[0, 1]) < 0.08
    assert not np.allclose(found[:9], logits(network, np.stack([image] * 9), seed=1)[:, 0])


def test_a_tie_is_a_mistake():
    lenet = LeNet((8, 8, 1), (1, 1), 3)
    matrices = [np.zeros(shape, int) for shape in lenet.shapes]
    network = CompressedNetwork(lenet, None, tuple(QuantisedMatrix(m, 0) for m in matrices))
    images, labels = np.zeros((70, 8, 8, 1), np.uint8), np.arange(70) % 3
    matrices[-1][-1] = [2, 2, 1]
    assert count_errors(network, images, labels) == 70
    matrices[-1][-1] = [2, 3, 1]
    assert count_errors(network, images, labels) == np.sum(labels != 1)


def test_the_subspace_is_affine_with_entries_of_one_size_and_never_changes():
    lenet, subspace = LeNet((8, 8, 1), (2, 3), 10), Subspace(6, 5, 50)

    def scaled(z):
        layers = subspace.layers(lenet, z.reshape(2, 3))
        return np.concatenate([layer.ravel() * len(layer) ** 0.5 for layer in layers])

    start = scaled(np.zeros(6))
    projection = np.array([scaled(unit) - start for unit in np.eye(6)])
    np.testing.assert_allclose(abs(start), 0.5)
    np.testing.assert_allclose(abs(projection), 6**-0.5)
    assert np.linalg.matrix_rank(projection, 1e-9) == 6
    z = np.arange(6.0)
    np.testing.assert_allclose(scaled(z), start + z @ projection, atol=1e-12)
    # Saved bit strings decode to other networks if these move.
    assert np.packbits(np.append(start[:16], projection[5, :16]) > 0).tobytes().hex() == "7e1af34e"


def test_pruning_keeps_the_highest_scores():
    scores = np.random.default_rng(0).lognormal(0, 9, 500).astype(np.float32)
    for count in (1, 37, 500):
        kept = np.flatnonzero(jax.jit(keep_highest)(scores, count))
        np.testing.assert_array_equal(kept, np.sort(np.argsort(-scores)[:count]))


def test_each_matrix_gets_the_means_of_its_own_clusters():
    values = np.array([-2, -1.8, 1, 1.4, -0.3, -0.1, 0.25, 99], np.float32)
    owners = np.array([[1, 0]] * 4 + [[0, 1]] * 3 + [[0, 0]], np.float32)
    codebooks = np.asarray(jax.jit(fit_codebooks, static_argnums=2)(values, owners, 2))
    np.testing.assert_allclose(codebooks, [[-1.9, 1.2], [-0.2, 0.25]], rtol=1e-6)
    coded = whole_numbers(values[None, :4], np.array([[True, False, True, True]]), codebooks[0])
    np.testing.assert_allclose(coded.values, [[-1.9, 0, 1.2, 1.2]], atol=2 / 128)
