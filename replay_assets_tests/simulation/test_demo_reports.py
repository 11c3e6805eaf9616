"""The default incident shows every trap in its reports, whatever its size and seed."""

from dataclasses import replace

import pytest

from replay_assets.simulation import DEFAULT_KIND, SCENARIOS
from replay_assets_tests.simulation.trials import Trial
from replay_assets_tests.support import pairs

DEMO = SCENARIOS[DEFAULT_KIND]


@pytest.mark.parametrize("scenario", [DEMO, replace(DEMO, signals=50, seed=7), replace(DEMO, signals=2001, seed=8)])
def test_the_demo_shows_every_trap(scenario, tmp_path):
    trial = Trial(tmp_path, scenario)
    replayed = pairs(trial.reports["replay.txt"])
    commit_after, commit_before = trial.rows("modes.csv")

    assert int(replayed["window_signals"]) > int(replayed["window_orders"]) > len(trial.rows("dup.csv"))
    assert {row["msg_type"] for row in trial.rows("dup.csv")} == {"new", "cancel", "replace"}
    assert {row["reason"] for row in trial.rows("broken.csv")} == {"unknown_orig", "orig_rejected"}
    assert {row["action"] for row in trial.rows("actions.csv")} == {"query", "cancel", "replace", "unwind"}
    assert int(commit_after["duplicate_orders"]) > 0
    assert int(commit_before["missing_orders"]) > 0
