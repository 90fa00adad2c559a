"""Benchmark suites. Each takes a number of rounds and yields the rows of a table."""

from collections.abc import Callable, Iterator

from simcap.benchmarks import certificates, features, landscape, networks
from simcap.benchmarks.bounds import inversions
from simcap.benchmarks.commands import command, scale
from simcap.benchmarks.descent import descent
from simcap.benchmarks.gpu import gpu
from simcap.benchmarks.linear import warm
from simcap.benchmarks.timing import Row

SUITES: dict[str, Callable[[int], Iterator[Row]]] = {
    "warm": warm,
    "command": command,
    "scale": scale,
    "gpu": gpu,
    "bounds": inversions,
    "descent": descent,
    "features": features.features,
    "networks": networks.networks,
    "landscape": landscape.landscape,
    "landscape_memory": landscape.landscape_memory,
    "certificates": certificates.dense_posterior,
    "gpu_features": features.paper_curve,
    "gpu_networks": networks.width_sweep,
}
