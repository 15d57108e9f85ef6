import numpy as np
import pytest
from numba import njit

from clonaire.kernels.vectors import WIDTH, carry, lesser, load, spread, store


def mixture(values, products):
    first, second = load(values, 1), load(values, WIDTH + 3)
    mixed = lesser(first * second + spread(0.25), (first - spread(2)) / (second - spread(3)))
    store(values, 2 * WIDTH + 5, mixed * carry(second, products))


def test_compiled_vectors_do_what_arrays_do():
    rng = np.random.default_rng(0)
    plain = rng.random(4 * WIDTH, np.float32), rng.random(WIDTH + 2)
    compiled = [array.copy() for array in plain]
    mixture(*plain)
    njit(mixture)(*compiled)
    for found, expected in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_bounds_checks_see_the_end_of_a_vector():
    with pytest.raises(IndexError):
        njit(boundscheck=True)(mixture)(np.ones(3 * WIDTH + 4, np.float32), np.ones(WIDTH))
