"""No run loses bytes that it did not write."""

import random
import shutil

import pytest

from replay_assets import analyze
from replay_assets.reports.text_files import Report
from replay_assets.store.report_folder import ReportFolder
from replay_assets.store.storage import StateFolder
from replay_assets_tests.store.test_fix_logs import log_text
from replay_assets_tests.store.test_workspace import run
from replay_assets_tests.support import edit_json, expected_reports


def test_a_log_with_a_reports_name_stays_and_is_read_again(tmp_path):
    (tmp_path / "crash.txt").write_text(log_text(3))
    (tmp_path / "fix.json").write_text('{"offset_tag": 5001}')
    for _ in range(2):
        summary = analyze(tmp_path)
        assert (summary.figures["dup_accepted"], summary.outdated_reports) == (3, [])
        assert (tmp_path / "crash.txt").read_text() == log_text(3)
    assert "crash.report.txt" in str(summary)
    assert (tmp_path / "crash.report.txt").read_text().startswith("crashed_run=")


@pytest.mark.parametrize("out", [".", "elsewhere"])
def test_a_persons_files_are_kept_and_named(basic, out):
    folder, names = basic / out, ("runbook.md", "events.jsonl", "OUTDATED.txt")
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text(f"my {name}")
    summary = analyze(basic, folder)
    assert [summary.kept_files[name].read_text() for name in names] == [f"my {name}" for name in names]
    assert f"{folder / 'kept/runbook.md'}" in str(summary)
    assert (folder / "runbook.md").read_text().startswith("# ")


def test_a_persons_notice_stays_while_ours_is_not_needed(basic):
    (basic / "OUTDATED.txt").write_text("mine")
    run(basic)
    assert (basic / "OUTDATED.txt").read_text() == "mine"


def test_each_edit_of_a_report_is_kept(basic):
    for note in ("first", "second"):
        run(basic)
        (basic / "dup.txt").write_text(note)
    run(basic)
    assert {path.name: path.read_text() for path in (basic / "kept").iterdir()} == {
        "dup.txt": "first",
        "dup.2.txt": "second",
    }
    assert (basic / "dup.txt").read_text() == expected_reports("basic")["dup.txt"]


def test_our_own_reports_are_replaced_without_a_copy(basic):
    run(basic)
    shutil.rmtree(basic / ".replay-assets")
    run(basic)
    edit_json(basic / "data/checkpoint.json", committed_offset=140)
    run(basic)
    assert not (basic / "kept").exists()


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_edits_and_runs_loses_nothing_and_announces_what_is_old(seed, tmp_path):
    dice, names, state = random.Random(seed), ["a.txt", "b.txt", "c.txt"], StateFolder(tmp_path)
    state.clear_scratch()
    theirs = set()
    for turn in range(12):
        if dice.random() < 0.4:
            path = tmp_path / dice.choice([*names, "OUTDATED.txt"])
            theirs -= {path.read_text()} if path.exists() else set()
            path.write_text(f"a person's note {turn}")
            theirs.add(path.read_text())
        evidence = str(dice.randrange(3))
        reports = ReportFolder(tmp_path, state, names, lambda name, key, now=evidence: key == now, [])
        for name in dice.sample(names, dice.randint(1, 3)):
            if not reports.intact(name):
                reports.write(name, evidence, "", reports.draft(Report([f"from {evidence}".encode()])))
            reports.announce_outdated()
        found = {path: path.read_text() for path in tmp_path.rglob("*.txt")}
        assert theirs <= set(found.values())
        old = {
            name
            for name in names
            if found.get(tmp_path / name, "") in {"from 0", "from 1", "from 2"} - {f"from {evidence}"}
        }
        assert old <= set(found.get(tmp_path / "OUTDATED.txt", "").split())
