"""Filling in and scaling a table's columns by its training rows, in JAX's arrays or NumPy's."""

from typing import Any


def imputed(x_train: Any, x_test: Any, used: Any = None) -> tuple[Any, Any]:
    """Each NaN as its column's mean over the ``used`` rows of ``x_train``.

    A column that has no value there teaches nothing, and is 0 in the training rows.
    """
    xp = x_train.__array_namespace__()
    known = ~xp.isnan(x_train) if used is None else ~xp.isnan(x_train) & used
    count = xp.maximum(known.sum(axis=0, keepdims=True), 1)
    mean = xp.where(known, x_train / count, 0).sum(axis=0, keepdims=True)
    return xp.where(xp.isnan(x_train), mean, x_train), xp.where(xp.isnan(x_test), mean, x_test)


def standardized(x_train: Any, x_test: Any, flags: Any = True, used: Any = None) -> tuple[Any, Any]:
    """The flagged columns at mean 0 and variance 1 over the ``used`` rows of ``x_train``.

    A column that is constant there, to within rounding, becomes 0 in the test rows too. Nothing
    can be learnt from it, and any scale for it would depend on its unit.
    """
    xp = x_train.__array_namespace__()
    # Dividing by a power of two is exact, and keeps the squares in range.
    _, exponent = xp.frexp(xp.abs(x_train).max(axis=0, keepdims=True))
    unit = xp.ldexp(xp.ones_like(x_train[:1]), exponent - 1)
    origin = x_train[:1] / unit
    offsets = x_train / unit - origin
    over_used = {"axis": 0, "keepdims": True} | ({} if used is None else {"where": used})
    mean, spread = offsets.mean(**over_used), offsets.std(**over_used)
    varies = spread > 8 * xp.finfo(spread.dtype).eps

    def scaled(x: Any) -> Any:
        z = (x / unit - origin - mean) / xp.where(varies, spread, 1)
        return xp.where(xp.asarray(flags)[None], xp.where(varies, z, 0), x)

    return scaled(x_train), scaled(x_test)
