"""What more training rows would bring, forecast from a measured learning curve."""

from simcap.extrapolation.blend import Band
from simcap.extrapolation.forecast import extrapolate, forecast_band
from simcap.extrapolation.losses import LearningCurve
from simcap.extrapolation.reading import read_curve
from simcap.extrapolation.refusals import FURTHEST_REACH, CannotExtrapolate
from simcap.extrapolation.targets import RowsNeeded, rows_needed
from simcap.extrapolation.wording import more_rows_sentence

__all__ = [
    "FURTHEST_REACH",
    "Band",
    "CannotExtrapolate",
    "LearningCurve",
    "RowsNeeded",
    "extrapolate",
    "forecast_band",
    "more_rows_sentence",
    "read_curve",
    "rows_needed",
]
