import pytest

from replay_assets_tests.simulation.trials import SEEDS, Trial, random_scenario


@pytest.fixture(scope="package", params=SEEDS)
def trial(request, tmp_path_factory):
    """One random incident, analysed once for all the tests that read it."""
    return Trial(tmp_path_factory.mktemp("trial"), random_scenario(request.param))
