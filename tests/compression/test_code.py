import itertools
import math

import numpy as np
import pytest

from simcap.compression import (
    CompressedNetwork,
    LeNet,
    QuantisedMatrix,
    Subspace,
    bits,
    decode,
    encode,
)
from simcap.compression.network import coded_shapes
from simcap.errors import InputError

SHAPE = (8, 8, 1)


def random_network(seed):
    random = np.random.default_rng(seed)
    lenet = LeNet(SHAPE, tuple(random.integers(1, 6, 2 + seed % 3).tolist()), 10)
    subspace = Subspace(int(random.integers(1, 60)), seed, 70) if seed % 2 else None
    matrices = []
    for shape in coded_shapes(lenet, subspace):
        levels = random.integers(-64, 65, random.integers(1, 9))
        kept = random.random(shape) < random.choice([0, 0.05, 0.5, 1])
        integers = random.choice(levels, shape) * kept
        matrices.append(QuantisedMatrix(integers, int(random.integers(-9, 4))))
    return CompressedNetwork(lenet, subspace, tuple(matrices), int(random.integers(12)))


def test_arrangements_are_numbered_in_lexicographic_order():
    for size, ones in [(1, 0), (4, 4), (6, 1), (7, 3)]:
        every = [f for f in itertools.product((0, 1), repeat=size) if sum(f) == ones]
        for rank, flags in enumerate(every):
            word = bits.arrangement(np.array(flags, bool))
            assert (int("0" + word, 2), len(word)) == (rank, math.ceil(math.log2(len(every))))
            assert tuple(bits.Reader(bits.to_bytes(word)).arrangement(size, ones)) == flags


def test_numbers_come_back_from_one_string():
    numbers = range(-40, 41)
    words = (bits.signed(n) + bits.natural(abs(n) ** 5) for n in numbers)
    reader = bits.Reader(bits.to_bytes("".join(words)))
    assert all((reader.signed(40), reader.natural(10**9)) == (n, abs(n) ** 5) for n in numbers)


@pytest.mark.parametrize("seed", range(30))
def test_a_network_comes_back_whatever_follows_its_code_and_not_from_less(seed):
    network = random_network(seed)
    content = encode(network)
    length = decode(content, SHAPE, 10).length
    assert math.ceil(length / 8) == len(content)

    followed = decode(bits.to_bytes(bits.from_bytes(content)[:length] + "1" * 99), SHAPE, 10)
    assert followed.length == length
    assert followed.network._replace(matrices=()) == network._replace(matrices=())
    for found, given in zip(followed.network.matrices, network.matrices, strict=True):
        np.testing.assert_array_equal(found.values, given.values)
    with pytest.raises(InputError, match="ends before"):
        decode(content[:-1], SHAPE, 10)


def test_the_mask_and_indices_cost_their_entropy():
    random = np.random.default_rng(0)
    lenet = LeNet(SHAPE, (20, 20), 10)
    integers = random.choice([0, -3, 2, 7], (60, 60), p=[0.6, 0.2, 0.1, 0.1])
    network = CompressedNetwork(lenet, Subspace(3600, 0, 100), (QuantisedMatrix(integers, 0),))
    sizes = decode(encode(network), SHAPE, 10).sizes
    counts = np.unique(integers, return_counts=True)[1]
    least = (math.lgamma(3601) - sum(math.lgamma(c + 1) for c in counts)) / math.log(2)
    assert least <= sizes["mask"] + sizes["indices"] <= least + 30


def test_damaged_strings_are_refused_or_are_other_networks():
    text, refused = bits.from_bytes(encode(random_network(4))), 0
    for at in range(0, len(text), max(1, len(text) // 150)):
        flipped = text[:at] + "10"[int(text[at])] + text[at + 1 :]
        try:
            assert decode(bits.to_bytes(flipped), SHAPE, 10).length <= len(text)
        except InputError:
            refused += 1
    assert refused
    with pytest.raises(InputError, match="weights"):
        decode(bits.to_bytes(bits.natural(0) + 2 * bits.natural(10**6)), SHAPE, 10)


def test_matrices_of_the_wrong_shape_are_refused():
    network = random_network(0)
    with pytest.raises(InputError, match="shapes"):
        encode(network._replace(matrices=network.matrices[::-1]))
