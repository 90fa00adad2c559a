"""JAX's random keys and permutations in NumPy, bit for bit, so that a split compiles nothing.

A key is its two 32-bit words, along the last axis.
"""

import math

import numpy as np

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)


def replicate_keys(seed: int, indices: np.ndarray) -> np.ndarray:
    """The key that the engine gives each of these replicates."""
    return folded(np.array(divmod(seed, 2**32), np.uint32), indices)


def split(keys: np.ndarray, count: int) -> np.ndarray:
    """``jax.random.split`` of each key, as ``(..., count, 2)``."""
    return folded(keys, np.arange(count))


def folded(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """``jax.random.fold_in`` of each number into each key: Threefry-2×32 (Salmon et al. 2011)."""
    words = [keys[..., :1], keys[..., 1:], keys[..., :1] ^ keys[..., 1:] ^ _PARITY]
    low = numbers.astype(np.uint32) + words[1]
    high = np.zeros_like(low) + words[0]
    for number in range(1, 6):
        for bits in _ROTATIONS[(number - 1) % 2]:
            high += low
            low = ((low << bits) | (low >> (32 - bits))) ^ high
        high += words[number % 3]
        low += words[(number + 1) % 3] + np.uint32(number)
    return np.stack([high, low], axis=-1)


def permutations(keys: np.ndarray, size: int) -> np.ndarray:
    """``jax.random.permutation(key, size)`` for each of ``(count, 2)`` keys."""
    orders = np.broadcast_to(np.arange(size), (len(keys), size))
    places = np.arange(size, dtype=np.uint64)
    # Several sorts, since among many rows some 32-bit draws are equal.
    for _ in range(math.ceil(3 * math.log(max(size, 1)) / math.log(2**32 - 1))):
        keys, subkeys = split(keys, 2).swapaxes(0, 1)
        words = folded(subkeys, places)
        # With each place in the low bits a plain sort is stable, and far quicker than argsort.
        ranked = np.sort((words[..., 0] ^ words[..., 1]).astype(np.uint64) << 32 | places)
        orders = np.take_along_axis(orders, ranked.astype(np.uint32), axis=1)
    return orders
