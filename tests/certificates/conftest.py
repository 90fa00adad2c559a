import pytest

import simcap
from simcap.experiments import Certify

# The shapes of the contract test, so that training compiles once for both.
TINY = Certify(n_train=200, n_test=50, hidden=(4,), variances="per_input", epochs=2, passes=2)


def saved(experiment, folder, replicates=1):
    """A run's certificate files, without the cost of its figure."""
    for name, content in experiment.files(simcap.run(experiment, replicates)).items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="session")
def data_free(tmp_path_factory):
    return saved(TINY, tmp_path_factory.mktemp("data_free"))


@pytest.fixture(scope="session")
def learnt(tmp_path_factory):
    experiment = TINY.replace(n_train=400, prior_share=0.5, prior_epochs=20)
    return saved(experiment, tmp_path_factory.mktemp("learnt"))
