"""Benchmark suites. Each takes a number of rounds and yields the rows of a table."""

from collections.abc import Callable, Iterator

from simcap.benchmarks.bounds import inversions
from simcap.benchmarks.certificates import dense_posterior
from simcap.benchmarks.commands import command, scale
from simcap.benchmarks.descent import descent
from simcap.benchmarks.features import features, paper_curve
from simcap.benchmarks.gpu import gpu
from simcap.benchmarks.landscape import landscape, landscape_memory
from simcap.benchmarks.linear import warm
from simcap.benchmarks.networks import networks, width_sweep
from simcap.benchmarks.timing import Row

SUITES: dict[str, Callable[[int], Iterator[Row]]] = {
    "warm": warm,
    "command": command,
    "scale": scale,
    "gpu": gpu,
    "bounds": inversions,
    "descent": descent,
    "features": features,
    "networks": networks,
    "landscape": landscape,
    "landscape_memory": landscape_memory,
    "certificates": dense_posterior,
    "gpu_features": paper_curve,
    "gpu_networks": width_sweep,
}
