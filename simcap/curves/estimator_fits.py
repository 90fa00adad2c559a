"""Fitting and scoring an estimator on a trial's rows. This runs in worker processes."""

import random
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from simcap.curves.examples import Examples, Side, Trial, take
from simcap.curves.responses import METHODS, Responses
from simcap.curves.scoring import Scorecard, labels_of, measured
from simcap.errors import InputError
from simcap.solvers import estimators
from simcap.solvers.shared_fits import responder

_PROBE_ROWS = 200


class Task(NamedTuple):
    """Settings that one fit may serve: a single one, or rising ``values`` of the key ``along``.

    Attributes:
        examples: a generated source's, which differ between replicates.
    """

    setting: Mapping[str, Any]
    along: str
    values: Sequence[int]
    trial: Trial
    examples: Examples | None = None


class Outcome(NamedTuple):
    """A task's measurements, each with a row per setting, and why any of those failed."""

    values: dict[str, np.ndarray]
    failures: dict[int, str]


class Fitted(NamedTuple):
    """One fit's responses on its training rows and on its test rows."""

    train: Responses
    test: Responses


@dataclass(frozen=True)
class EstimatorFits:
    """All that a worker needs, sent to it once.

    Attributes:
        config: scikit-learn's configuration in the caller's thread.
    """

    estimator: Any
    examples: Examples | None
    scorecard: Scorecard
    dtype: str
    config: Mapping[str, Any]

    def __call__(self, method: str, task: Task) -> Any:
        from sklearn import config_context

        with config_context(**self.config):
            return getattr(self, method)(task)

    def scores(self, task: Task) -> Outcome:
        """What `scoring.measured` gives for the task. Settings that fail have no values."""
        examples, failures = self._examples(task), dict[int, str]()
        try:
            fits = (self._fitted(task, number) for number in range(len(task.trial.trains)))
            return Outcome(measured(self.scorecard, examples, task.trial, fits, failures), failures)
        except Exception as error:  # whatever the user's estimator raises
            return Outcome(
                {}, dict.fromkeys(range(len(task.values) or 1), estimators.failure_of(error))
            )

    def predictions(self, task: Task) -> np.ndarray | None:
        """The first fit's ``(settings, test rows)`` predictions, or None if it fails."""
        try:
            return self._fitted(task, 0).test.get("predict")
        except Exception:  # `scores` reports it
            return None

    def needs_numbers(self, task: Task) -> bool:
        """Whether the fit fails on these rows, but succeeds with numbers in place of their text."""
        import pandas as pd

        rows = self._examples(task).train
        x, y = take(rows.x, task.trial.test.rows), take(rows.y, task.trial.test.rows)
        if self._can_fit(task.setting, x, y):
            return False
        columns = [pd.factorize(cells.map(str))[0] for _, cells in pd.DataFrame(x).items()]
        return self._can_fit(task.setting, np.column_stack(columns).astype(float), y)

    def _can_fit(self, setting: Mapping[str, Any], x: Any, y: Any) -> bool:
        with warnings.catch_warnings(action="ignore"):
            try:
                estimators.configured(self.estimator, setting).fit(x.copy(), y)
            except Exception:  # whatever the user's estimator raises
                return False
        return True

    def _examples(self, task: Task) -> Examples:
        examples = task.examples or self.examples
        assert examples is not None
        return examples

    def _fitted(self, task: Task, number: int) -> Fitted:
        examples, train, test = self._examples(task), task.trial.trains[number], task.trial.test
        seed = int(task.trial.keys[number, -1])
        # For a part whose seed no parameter reaches.
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        setting = {**task.setting, task.along: task.values[-1]} if task.along else task.setting
        model = estimators.seeded(estimators.configured(self.estimator, setting), seed)
        pairwise = estimators.is_pairwise(model)
        inputs = cache(
            partial(examples.inputs, train.rows, test.rows, self.dtype, pairwise=pairwise)
        )

        def fresh(side: int) -> Any:
            """A copy for each use, since an estimator may write into what it is given."""
            return inputs()[side].copy()

        rows, y = examples.train, labels_of(examples.train, train).y
        estimators.fit(
            model, fresh(0), y.copy(), take(rows.weights, train.rows), take(rows.groups, train.rows)
        )
        sides = (partial(fresh, 0), train), (partial(fresh, 1), test)
        return Fitted(*(self._responses(model, task, x, side, y) for x, side in sides))

    def _responses(
        self, model: Any, task: Task, inputs: Any, side: Side, y_train: Any
    ) -> Responses:
        examples = self._examples(task)
        shared = cache(lambda: responder(model, task.along, task.values, inputs(), y_train))

        def respond(method: str) -> Any:
            if task.along:
                return shared()(method)
            answer = getattr(model, method)(inputs())
            if method == "predict":
                _check_predictions(model, np.asarray(answer), len(side.rows), examples)
            return (
                [answer]
                if isinstance(answer, list) and method != "predict"
                else np.asarray(answer)[None]
            )

        offered = [method for method in METHODS if hasattr(model, method)]
        classes = None
        if len(examples.classes):
            classes = getattr(model, "classes_", None)
            classes = np.unique(np.asarray(y_train)) if classes is None else classes
        settings, own = len(task.values) or 1, None if task.along else model
        return Responses(settings, respond, offered, classes, inputs, own)


def probe_rows(examples: Examples) -> np.ndarray:
    """A few rows, with some of each class, on which to try whether an estimator can be fitted."""
    order = np.random.default_rng(0).permutation(examples.train.size)
    picked = [order[:_PROBE_ROWS]]
    for number in range(len(examples.classes)):
        picked.append(order[examples.train.targets[order] == number][:10])
    return np.unique(np.concatenate(picked))


def _check_predictions(model: Any, predicted: np.ndarray, rows: int, examples: Examples) -> None:
    name, classes = type(model).__name__, examples.classes
    expected = (rows, *np.shape(examples.train.y)[1:])
    if len(classes) and not (
        predicted.size == np.prod(expected) and _are_among(predicted, classes)
    ):
        chances = predicted.dtype.kind == "f" and ((predicted >= 0) & (predicted <= 1)).all()
        what = "probabilities" if chances else f"values like {predicted.ravel()[-1]}"
        raise InputError(
            f"{name}.predict gives {what}, and not the labels of the classes; return labels "
            "from it, and probabilities from predict_proba"
        )
    if predicted.size != np.prod(expected):
        raise InputError(
            f"{name}.predict gives the shape {predicted.shape} for labels of shape {expected}; "
            "return one prediction for each"
        )


def _are_among(predicted: np.ndarray, classes: np.ndarray) -> bool:
    if predicted.dtype.kind in "biuf" and classes.dtype.kind in "biuf":
        return bool(np.isin(predicted, classes).all())
    return set(predicted.ravel().tolist()) <= set(classes.ravel().tolist())
