"""`simcap.extrapolate` on LCDB's curves, with constants that never saw the curve's data set."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import simcap
from benchmarks.extrapolation_fit import fit_constants, training_tasks
from benchmarks.lcdb import SEVEN_SIZES, Tasks, tasks
from benchmarks.timing import Row, duration, timer
from simcap.extrapolation import CannotExtrapolate, forecast_band, read_curve
from simcap.extrapolation.blend import Constants

_FOLDS = 5
_EVERY_COLUMN = ("n", "test", "stderr", "train")


def extrapolation(rounds: int) -> Iterator[Row]:
    """Seven sizes half an octave apart. A refusal is scored as the last value, and as a miss."""
    for reach in (2, 4, 16, 64):
        yield {"reach": f"{reach} times"} | _scores(tasks(SEVEN_SIZES, reach))

    seven = tasks(SEVEN_SIZES, 4)
    table = {name: getattr(seven, name)[0] for name in _EVERY_COLUMN}
    calls = {
        "`extrapolate`": timer(lambda: simcap.extrapolate(table, seven.to[0])),
        "`rows_needed`": timer(lambda: simcap.rows_needed(table, seven.truth[0])),
    }
    yield {name: duration(*(call() for _ in range(20 * rounds))) for name, call in calls.items()}


def extrapolation_variants(rounds: int) -> Iterator[Row]:
    """The same at 16 times the rows, with other columns, sizes and levels."""
    seven = tasks(SEVEN_SIZES, 16)
    last = seven.test[:, -1]
    variants: dict[str, tuple[Tasks, dict[str, Any]]] = {
        "no `train`": (seven, {"columns": ("n", "test", "stderr")}),
        "only `n` and `test`": (seven, {"columns": ("n", "test")}),
        "no known bound": (seven, {"best": -np.inf}),
        "4 sizes, doubling": (tasks((-3, -2, -1, 0), 16), {}),
        "4 sizes, quadrupling": (tasks((-6, -4, -2, 0), 16), {}),
        "10 sizes, in equal steps": (tasks(np.log2(np.linspace(0.1, 1, 10)).tolist(), 16), {}),
        "the fifth with the highest errors": (seven.where(last > np.quantile(last, 0.8)), {}),
        **{f"`level={level}`": (seven, {"level": level}) for level in (0.5, 0.8, 0.95, 0.99)},
    }
    for name, (cases, keys) in variants.items():
        yield {"variant": name} | _scores(cases, **keys)


@cache
def _held_out_constants() -> dict[int, Constants]:
    """For each data set, constants that were fitted without its fifth of the data sets."""
    training = training_tasks()
    datasets = np.unique(np.concatenate([each.dataset for each in training]))
    constants: dict[int, Constants] = {}
    for fold in range(_FOLDS):
        held = datasets[fold::_FOLDS]
        fitted = fit_constants([each.where(~np.isin(each.dataset, held)) for each in training])
        constants |= dict.fromkeys(held.tolist(), fitted)
    return constants


def held_out_forecasts(
    cases: Tasks,
    columns: tuple[str, ...] = _EVERY_COLUMN,
    level: float = 0.9,
    best: float | None = None,
) -> np.ndarray:
    """The low, median and high forecast of each task, or NaN where it is refused."""
    forecasts = np.full((3, len(cases.to)), np.nan)
    for i, dataset in enumerate(cases.dataset.tolist()):
        curve = read_curve({name: getattr(cases, name)[i] for name in columns}, best)
        try:
            band = forecast_band(curve, cases.to[i], level, _held_out_constants()[dataset])
        except CannotExtrapolate:
            continue
        forecasts[:, i] = band.low[0], band.median[0], band.high[0]
    return forecasts


def _scores(cases: Tasks, **keys: Any) -> Row:
    low, median, high = held_out_forecasts(cases, **keys)
    refused, last = np.isnan(median), cases.test[:, -1]
    error = np.abs(np.where(refused, last, median) - cases.truth)
    covered = (low <= cases.truth) & (cases.truth <= high)
    return {
        "curves": f"{len(last):,}",
        "refused": f"{refused.mean():.1%}",
        "mean absolute error": f"{error.mean():.4f}",
        "that of the last value": f"{np.abs(last - cases.truth).mean():.4f}",
        "covered": f"{covered.mean():.1%}",
        "of those answered": f"{covered[~refused].mean():.1%}",
        "mean width": f"{np.nanmean(high - low):.3f}",
    }
