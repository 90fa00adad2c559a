import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from simcap.kernels import features

pytestmark = pytest.mark.usefixtures("x64")
directions = jax.jit(features.random_directions, static_argnums=2)


def test_fourier_columns_are_cosines_and_sines():
    rng = np.random.default_rng(0)
    x, v = 30 * rng.normal(size=(2, 7, 3)), rng.normal(size=(2, 3, 50))
    columns = np.asarray(jax.jit(features.fourier_features)(x, v)) / 2**0.5
    np.testing.assert_allclose(columns[..., 0::2], np.cos(x @ v), atol=1e-13)
    np.testing.assert_allclose(columns[..., 1::2], np.sin(x @ v), atol=1e-13)


@pytest.mark.parametrize(
    ("feature_map", "kernel"),
    [
        (features.fourier_features, features.gaussian_kernel),
        (features.relu_features, features.arc_cosine_kernel),
    ],
)
def test_products_of_features_average_to_the_kernel(feature_map, kernel):
    x = np.random.default_rng(1).normal(size=(6, 3))
    x[0], x[1] = 0, -x[2]
    v = directions(jax.random.key(0), np.arange(20_000), 3)
    columns = np.asarray(jax.jit(feature_map)(x, v))
    products = columns[:, None] * columns[None]
    stderr = products.std(axis=-1) / 20_000**0.5
    assert (np.abs(products.mean(axis=-1) - jax.jit(kernel)(x, x)) <= 5 * stderr + 1e-12).all()


@pytest.mark.parametrize("dimension", [2, 40])
def test_the_gaussian_kernel_is_right_far_from_the_origin(dimension):
    a, b = np.random.default_rng(2).normal(size=(2, 5, dimension)) / dimension**0.5
    ours = jax.jit(features.gaussian_kernel)(a + 1e6, b + 1e6)
    np.testing.assert_allclose(ours, rbf_kernel(a, b, gamma=0.5), rtol=1e-8)


def test_the_arc_cosine_kernel_has_a_gradient_on_its_diagonal():
    x = np.array([[1.0, 2.0]])
    gradient = jax.jit(jax.grad(lambda x: jnp.sum(features.arc_cosine_kernel(x, x))))(x)
    np.testing.assert_allclose(gradient, 2 * x, rtol=1e-7)
