import pytest

pytest.register_assert_rewrite("replay_assets_tests.simulation.trials")
