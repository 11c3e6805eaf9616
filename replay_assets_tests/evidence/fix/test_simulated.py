"""A simulated incident gives the same findings from its FIX log as from its own files."""

from dataclasses import replace

import pytest

from replay_assets.simulation import SCENARIOS, write_incident
from replay_assets_tests.evidence.fix.transcript import OFFSET_TAG, transcribe
from replay_assets_tests.support import csv_rows, reports_for

_BUSY = replace(SCENARIOS["live-only-dedup"], relapses=(21,), bust_percent=20, cancel_on_disconnect_percent=20, seed=3)
# In these the sender can still name every order after its restart.
INTACT_CHAINS = {name: SCENARIOS[name] for name in ("whole-day", "stable-ids", "live-only-dedup")} | {"busy": _BUSY}
BROKEN_CHAINS = {name: SCENARIOS[name] for name in ("mid-batch", "crash-loop")}


def rows(reports, name, ignored):
    return [{key: value for key, value in row.items() if key not in ignored} for row in csv_rows(reports[name])]


@pytest.mark.parametrize("name", INTACT_CHAINS | BROKEN_CHAINS)
def test_the_log_gives_the_same_duplicates_and_plan(imported, tmp_path, name):
    (tmp_path / "data").mkdir()
    write_incident(tmp_path / "data", (INTACT_CHAINS | BROKEN_CHAINS)[name])
    both = ["dup.csv", "actions.csv"]
    direct, log = reports_for(tmp_path, both), b"".join(transcribe(tmp_path / "data"))

    for options, ignored in (({"offset_tag": OFFSET_TAG}, {"basis"}), ({}, {"basis", "offset", "reason"})):
        result = imported(log, **options)
        from_log = reports_for(result.folder, both)
        plan, expected = rows(from_log, "actions.csv", ignored), rows(direct, "actions.csv", ignored)

        assert rows(from_log, "dup.csv", ignored) == rows(direct, "dup.csv", ignored)
        if name in BROKEN_CHAINS:
            # Where several orders fit a forgotten ID, the log does not say which was meant. The reader is told.
            (warning,) = (caveat.en for caveat in result.summary.caveats if caveat.code == "target_unknown")
            expected = [step for step in expected if step in plan or step["symbol"] not in warning]
        assert plan == expected != []
