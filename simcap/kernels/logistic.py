"""Logistic regression along a path of penalties, and the plane of largest margin.

A *point* is an example's inputs times its label of ±1, so that point·w is its margin. The solvers
are meant for inputs in an orthonormal basis. A row of weight 0 changes no answer.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import cho_solve

from simcap.kernels import native
from simcap.kernels.batched_svd import triangular_factor

_MOST_STEPS = 100
_MOST_TURNS = 500
_TOLERANCE = 1e-11
# Keeps a weight finite where some rows, but not all, can be separated.
_LEAST_PENALTY = 1e-12
_STEP_SIZES = 0.5 ** np.arange(12)
# A Newton step that moves no margin by more than d leaves an error of about d²/2 in them.
_SETTLED_SHIFT = 5e-5
# A step that promises to lower the loss by less than this comes from the gradient's rounding.
_ROUNDING_GAIN = 1e-19


class LogisticLoss(NamedTuple):
    """Σ weight·softplus(−point·w) + Σ penalty·w²/2, for weights whose mean is near 1."""

    points: Array
    weights: Array
    penalty: Array

    def value(self, w: Array, margins: Array) -> Array:
        return self.weights @ jax.nn.softplus(-margins) + self.penalty @ w**2 / 2

    def slopes(self, w: Array, margins: Array) -> tuple[Array, Array]:
        """The gradient, and the A for which the Hessian is AᵀA + diag(penalty)."""
        wrong = jax.nn.sigmoid(-margins)
        root = jnp.sqrt(self.weights * wrong * (1 - wrong))[:, None] * self.points
        return self.penalty * w - (self.weights * wrong) @ self.points, root


def penalised_path(points: Array, weights: Array, penalty: Array, ridges: np.ndarray) -> Array:
    """The minimiser of `LogisticLoss` with each of the rising, positive ridges times ``penalty``.

    The ridges are solved from the largest down. Each starts on the line through the last two fits,
    from where a few Newton steps are enough.
    """
    strides = np.diff(np.log(ridges)).clip(1e-3)
    # How far to go along that line. A fit is not linear in log(ridge) for long.
    reaches = np.zeros(len(ridges))
    reaches[:-2] = np.minimum(np.minimum(strides[:-1], 2) / strides[1:], 2)

    def solve(
        last_two: tuple[Array, Array], setting: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array], Array]:
        (earlier, latest), (ridge, reach) = last_two, setting
        loss = LogisticLoss(points, weights, jnp.maximum(ridge * penalty, _LEAST_PENALTY))
        w = _minimiser(loss, latest + reach * (latest - earlier))
        return (latest, w), w

    origin = jnp.zeros(points.shape[1])
    settings = (jnp.asarray(ridges), jnp.asarray(reaches))
    return lax.scan(solve, (origin, origin), settings, reverse=True)[1]


@jax.custom_jvp
def _minimiser(loss: LogisticLoss, start: Array) -> Array:
    if start.dtype != jnp.float64:
        return _newton(loss, start)
    return native.either(loss, start, native=_native_newton, twin=_newton)


@_minimiser.defjvp
def _minimiser_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    return _minimiser(*primals), jax.jvp(_newton, primals, tangents)[1]


def _native_newton(loss: LogisticLoss, start: Array) -> Array:
    fit = native.routine("logistic_fit", jax.ShapeDtypeStruct(start.shape, start.dtype))
    shift, gain = np.float64(_SETTLED_SHIFT), np.float64(_ROUNDING_GAIN)
    return fit(*loss, start, shift=shift, gain=gain, turns=np.int64(_MOST_TURNS))


class _Search(NamedTuple):
    """The next trial is w + step. ``value`` is the loss at w.

    ``shift`` is the most that the step changes any margin.
    """

    w: Array
    step: Array
    value: Array
    shift: Array
    turns: Array


def _newton(loss: LogisticLoss, start: Array) -> Array:
    """The minimiser of a loss with a penalty, by Newton's steps, halved until they lower it.

    Halving is rare, so it takes a turn of the same loop, which compiles sooner than two loops.
    """
    identity = np.eye(len(start))
    # More than the rounding in the Hessian, so that it always has a Cholesky factor.
    thickened = 1 + 4 * len(start) * np.finfo(start.dtype).eps * identity

    def turn(last: _Search) -> _Search:
        w = last.w + last.step
        margins = loss.points @ w
        value, (gradient, root) = loss.value(w, margins), loss.slopes(w, margins)
        hessian = (root.T @ root + identity * loss.penalty[None, :]) * thickened
        step = -cho_solve((lax.linalg.cholesky(hessian, symmetrize_input=False), True), gradient)
        shift = jnp.where(-gradient @ step > _ROUNDING_GAIN, jnp.abs(loss.points @ step).max(), 0)
        # Over a shift of 1 the curvature grows at most e-fold, so only rounding can raise the loss.
        overshot = (value > last.value) & (last.shift > 1)
        halved = _Search(last.w, last.step / 2, last.value, last.shift / 2, last.turns + 1)
        moved = _Search(w, step, value, shift, last.turns + 1)
        return jax.tree.map(partial(jnp.where, overshot), halved, moved)

    def unsettled(search: _Search) -> Array:
        return (search.shift > _SETTLED_SHIFT) & (search.turns < _MOST_TURNS)

    first = _Search(
        start, jnp.zeros_like(start), jnp.array(np.inf), jnp.array(np.inf), jnp.array(0)
    )
    end = lax.while_loop(unsettled, turn, first)
    return end.w + end.step


def unpenalised_fit(points: Array, weights: Array) -> Array:
    """The minimiser of `LogisticLoss` without a penalty, or where there is none, a far point."""
    loss = LogisticLoss(points, weights, jnp.full(points.shape[1], _LEAST_PENALTY))

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        w, _, count = state
        gradient, root = loss.slopes(w, points @ w)
        direction = -_solve(root, loss.penalty, gradient)
        trials = w[None, :] + _STEP_SIZES[:, None] * direction[None, :]
        best = jnp.nanargmin(jax.vmap(loss.value)(trials, trials @ points.T))
        return trials[best], -gradient @ direction, count + 1

    start = (jnp.zeros(points.shape[1]), jnp.array(jnp.inf), jnp.array(0))
    return lax.while_loop(lambda s: (s[1] > _TOLERANCE) & (s[2] < _MOST_STEPS), step, start)[0]


def max_margin(points: Array, used: Array) -> Array:
    """The w that minimises ‖w‖²/2 − ρ where every used point·w ≥ ρ, with its last entry left free.

    Unlike the usual form, this has a solution for any points, and ρ > 0 if they separate. It is
    found by a primal-dual interior-point method, whose iterates are all feasible.
    """
    n, size = used.sum(), points.shape[1]
    A = jnp.where(used[:, None], jnp.pad(points, ((0, 0), (0, 1)), constant_values=-1), 0)
    curvature = jnp.ones(size + 1).at[-2:].set(jnp.array([_LEAST_PENALTY, 0]))

    def slacks_at(z: Array) -> Array:
        """A row that is not used keeps a slack of 1 and a dual of 0."""
        return jnp.where(used, A @ z, 1)

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        z, duals, count = state
        slacks = slacks_at(z)
        pull = jnp.where(used, 0.2 * (slacks @ duals) / n / slacks, 0)
        force = pull @ A - (curvature * z).at[-1].set(-1)
        dz = _solve(jnp.sqrt(duals / slacks)[:, None] * A, curvature, force)
        d_duals = pull - duals - duals / slacks * (A @ dz)
        falls = jnp.maximum(-(A @ dz) / slacks, jnp.where(used, -d_duals / duals, 0))
        size = 1 / jnp.maximum(falls.max() / 0.99, 1)
        sound = (slacks_at(z + size * dz) > 0).all()  # or rounding has had the last word
        moved = (z + size * dz, duals + size * d_duals, count + 1)
        return jax.tree.map(lambda a, b: jnp.where(sound, a, b), moved, (z, duals, _MOST_STEPS))

    def unsettled(state: tuple[Array, Array, Array]) -> Array:
        z, duals, count = state
        gap = slacks_at(z) @ duals
        return (gap > _TOLERANCE * jnp.maximum(z[-1], _TOLERANCE)) & (count < _MOST_STEPS)

    start = (jnp.zeros(size + 1).at[-1].set(-1), used.astype(float) / n, jnp.array(0))
    return lax.while_loop(unsettled, step, start)[0][:-1]


def _solve(A: Array, diagonal: Array, b: Array) -> Array:
    """(AᵀA + diag(diagonal))⁻¹b. The matrix is not formed, as it may be singular to rounding."""
    R = triangular_factor(jnp.concatenate([A, jnp.diag(jnp.sqrt(diagonal))]))
    return cho_solve((R, False), b)
