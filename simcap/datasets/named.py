"""The data sets that have a name."""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np

from simcap.datasets.dataset import Dataset

NAMED = ("mnist", "fashion_mnist", "mnist1d", "digits")


@cache
def load_dataset(name: str) -> Dataset:
    if name == "digits":
        from sklearn.datasets import load_digits

        x, y = load_digits(return_X_y=True)
        x = np.round(x * 255 / 16).astype(np.uint8).reshape(-1, 8, 8, 1)
        test = np.arange(len(y)) % 4 == 3
        parts = [x[~test], y[~test], x[test], y[test]]
    elif name == "mnist1d":
        with np.load(Path(os.environ["SIMCAP_DATA"], "mnist1d.npz")) as arrays:
            parts = [arrays[part] for part in ("x", "y", "x_test", "y_test")]
    else:
        folder = Path(os.environ["SIMCAP_DATA"], name)
        parts = []
        for pool in ("train", "t10k"):
            images = gzip.decompress((folder / f"{pool}-images-idx3-ubyte.gz").read_bytes())
            labels = gzip.decompress((folder / f"{pool}-labels-idx1-ubyte.gz").read_bytes())
            parts += [
                np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28, 1),
                np.frombuffer(labels, np.uint8, offset=8),
            ]
    x_train, y_train, x_test, y_test = parts
    y_train, y_test = y_train.astype(np.int32), y_test.astype(np.int32)
    return Dataset(x_train, y_train, x_test, y_test, np.arange(10), np.zeros(0, bool))
