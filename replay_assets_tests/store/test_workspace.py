"""Stored results are reused, never stale, and never silently mixed."""

import os
import threading
from concurrent.futures import CancelledError
from dataclasses import astuple

import pytest

from replay_assets import EvidenceError, analyze
from replay_assets.model.findings import PLAN
from replay_assets.orchestration.catalog import REPORTS
from replay_assets.orchestration.workspace import Workspace
from replay_assets_tests.support import (
    CASE_NAMES,
    copy_case,
    edit_json,
    expected_reports,
    reports_for,
    wait_for,
    withhold_acks,
)


def run(incident, names=REPORTS):
    with Workspace(incident) as workspace:
        for name in names:
            workspace.write_report(name)
    return workspace


def on_disk(incident):
    return {name: (incident / name).read_bytes().decode() for name in REPORTS}


@pytest.mark.parametrize("case", CASE_NAMES)
def test_reports_from_stored_tables_equal_fresh_ones(case, tmp_path):
    run(copy_case(case, tmp_path))
    fresh = on_disk(tmp_path)
    for name in REPORTS:
        (tmp_path / name).write_text("edited by hand")
    assert not run(tmp_path).reused
    assert on_disk(tmp_path) == fresh


def test_late_acks_redo_only_what_depends_on_them(basic):
    deliver = withhold_acks(basic, "RUN-B-000002")
    run(basic)
    deliver()
    reused = run(basic).reused
    assert reused >= {"crash.txt", "clordid.csv"}
    assert not reused & {"dup.csv", "actions.csv"}
    assert on_disk(basic) | {"incident.html": ""} == reports_for(basic) | {"incident.html": ""}
    assert run(basic).reused == set(REPORTS)


def test_an_edit_that_keeps_size_and_time_is_seen(basic):
    run(basic)
    path = basic / "data/acks.jsonl"
    before = path.stat()
    path.write_text(path.read_text().replace('B-000002", "status": "accepted', 'B-000002", "status": "rejected'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(basic, ["dup.txt"]).written["dup.txt"].figures["dup_accepted"] == 6


def test_reports_left_behind_are_announced_until_they_are_renewed(basic):
    run(basic)
    edit_json(basic / "data/checkpoint.json", committed_offset=140)
    run(basic, ["crash.txt"])
    listed = (basic / "OUTDATED.txt").read_text().splitlines()
    assert ("replay.csv" in listed, "crash.txt" in listed) == (True, False)
    run(basic)
    assert not (basic / "OUTDATED.txt").exists()


def test_no_report_is_replaced_before_all_the_runs_evidence_is_known_good(basic):
    run(basic)
    before = on_disk(basic)
    edit_json(basic / "data/checkpoint.json", committed_offset=140)
    (basic / "data/executions.jsonl").write_text("?\n")
    with pytest.raises(EvidenceError):
        run(basic)
    assert on_disk(basic) == before
    assert "actions.csv" in (basic / "OUTDATED.txt").read_text().splitlines()
    (basic / "data/executions.jsonl").unlink()
    run(basic)
    assert not (basic / "OUTDATED.txt").exists()


@pytest.mark.parametrize("harm", [os.unlink, lambda path: (path.unlink(), path.symlink_to("nowhere"))])
def test_reports_whose_evidence_is_gone_are_announced(basic, harm):
    run(basic)
    for path in (basic / "data").iterdir():
        harm(path)
    with pytest.raises(EvidenceError):
        run(basic)
    assert set((basic / "OUTDATED.txt").read_text().splitlines()) >= set(REPORTS)


def test_one_report_alone_is_refused_for_what_a_whole_run_refuses(basic):
    (basic / "data/executions.jsonl").write_text("?\n")
    (basic / "data/checkpoint.json").write_text("?")
    with pytest.raises(EvidenceError, match=r"(?s)checkpoint.json.*executions.jsonl"):
        run(basic, ["clordid.csv"])


def test_the_previous_plan_is_the_last_one_from_other_evidence(basic):
    def plans():
        with Workspace(basic) as workspace:
            workspace.write_report("actions.csv")
            frames = (workspace.previous_plan, workspace.value("book").plan)
            return [None if plan is None else [*map(astuple, PLAN.rows(plan))] for plan in frames]

    deliver = withhold_acks(basic, "RUN-B-000002")
    before, first = plans()
    assert (before, plans()) == (None, [None, first])
    deliver()
    before, second = plans()
    assert (before, plans()) == (first, [first, second])
    assert first != second


def test_the_user_hears_of_the_plan_before_the_slow_steps(basic):
    heard = []
    analyze(basic, progress=heard.append)
    assert heard.index(f"the plan is ready: {basic / 'actions.csv'}") < heard.index("making ids")


def test_a_report_that_was_drafted_ahead_waits_for_its_turn_and_leaves_nothing_behind(basic):
    scratch = basic / ".replay-assets/scratch"
    with Workspace(basic) as workspace:
        workspace.expect(REPORTS)
        workspace.write_report("actions.csv")
        wait_for(lambda: any(scratch.glob("*.whole")))
    wait_for(lambda: not any(scratch.iterdir()))
    assert [name for name in REPORTS if (basic / name).exists()] == ["actions.csv"]


def test_a_closed_workspace_computes_nothing_more(basic):
    workspace = run(basic, ["crash.txt"])
    with pytest.raises(CancelledError):
        workspace.value("messages")


def test_damaged_working_files_are_made_again(basic):
    run(basic)
    for path in (basic / ".replay-assets").rglob("*.*"):
        path.write_bytes(path.read_bytes()[:100])
    assert not run(basic).reused
    assert on_disk(basic).items() >= expected_reports("basic").items()


def test_a_second_run_waits_for_the_first(basic):
    events, waiting = [], threading.Event()

    def second_run():
        with Workspace(basic, progress=lambda activity: waiting.set()):
            events.append("second began")

    with Workspace(basic):
        second = threading.Thread(target=second_run)
        second.start()
        assert waiting.wait(60)
        events.append("first ended")
    second.join()
    assert events == ["first ended", "second began"]
