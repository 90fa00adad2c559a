"""The one description of generated data that the linear experiments share."""

from simcap.designs.experiment import DesignExperiment, LinearExperiment
from simcap.designs.population import Inputs, Population, squared_norms

__all__ = ["DesignExperiment", "Inputs", "LinearExperiment", "Population", "squared_norms"]
