"""The exact risk of a linear learner on a linear population, over its axes and the sample size."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from simcap import sources
from simcap.learners.learner import Over, shared_axes
from simcap.learners.linear import Linear
from simcap.learners.linear.routes import Solved, System


def population_risks(
    learner: Linear, source: sources.Linear, key: Array, sizes: np.ndarray, over: Over
) -> Solved:
    """The risks on one training set, whose first rows serve each size. Sizes are the second axis.

    The learner has no intercept, as `Linear.suited_to` gives it.
    """
    solver = learner.solver(shared_axes(learner, over), source.dimension)
    n, p = int(sizes.max()), max(solver.counts)
    points, truth = source.draw_training(key, n)
    X, Y = source.inputs.features(points[:, :p]), (points @ truth)[:, None]
    energy = n * float(source.inputs.variances[:p].sum())

    def risks(system: System) -> Solved:
        return solver.solve(system, lambda weights: source.risk_of(weights[..., 0], truth))

    def at_size(rows: Array) -> Solved:
        used = jnp.arange(n)[:, None] < rows
        return risks(System(jnp.where(used, X, 0), jnp.where(used, Y, 0), rows, rows, energy))

    if len(sizes) == 1:
        whole = risks(System(X, Y, None, jnp.asarray(n), energy))
        return jax.tree.map(lambda each: each[:, None], whole)
    return jax.tree.map(lambda each: each.swapaxes(0, 1), lax.map(at_size, sizes))
