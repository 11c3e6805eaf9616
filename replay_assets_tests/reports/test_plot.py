from dataclasses import replace

from replay_assets.simulation import SCENARIOS, write_incident
from replay_assets_tests.support import CASES, reports_for


def test_it_shows_each_run_and_each_duplicate():
    svg = reports_for(CASES / "basic", ["timeline.svg"])["timeline.svg"]
    assert svg.count("<polyline") == 2 * 2
    assert svg.count("<circle") == 1 + 2 * 7
    assert all(label in svg for label in ("checkpoint 149", "outage", "replay range 150 to 168", "accepted twice: 7"))


def test_its_size_does_not_follow_the_incidents(tmp_path):
    write_incident(tmp_path, replace(SCENARIOS["whole-day"], signals=20_000))
    assert len(reports_for(tmp_path, ["timeline.svg"])["timeline.svg"]) < 30_000
