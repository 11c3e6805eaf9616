import os
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from replay_assets.definitions import build_defs
from replay_assets.orchestration import automation
from replay_assets_tests.support import copy_case, edit_json


@pytest.fixture
def instance():
    """On disk, since a tick reaches its instance by reference."""
    with dg.instance_for_test({"telemetry": {"enabled": False}}) as on_disk:
        yield on_disk


@pytest.fixture
def tick(deployment):
    """Evaluate the sensor as the daemon would; gives the incidents that it asks to run."""

    def evaluate():
        defs = build_defs()
        context = dg.build_sensor_context(
            instance_ref=deployment.instance.get_ref(),
            cursor=evaluate.cursor,
            definitions=defs,
            resources=defs.resources,
        )
        with context:
            result = defs.resolve_sensor_def("incident_sensor").evaluate_tick(context)
        evaluate.cursor, evaluate.reason = result.cursor, result.skip_message
        for request in result.dynamic_partitions_requests:
            deployment.instance.add_dynamic_partitions("incident", request.partition_keys)
        run_keys = {request.run_key for request in result.run_requests}
        assert not evaluate.run_keys & run_keys
        evaluate.run_keys |= run_keys
        return [request.partition_key for request in result.run_requests]

    evaluate.cursor, evaluate.run_keys = None, set()
    return evaluate


def test_it_runs_on_new_evidence_and_not_on_reports_or_a_touch(tick, deployment, basic):
    assert tick() == ["basic"]
    deployment.materialize(only=["dup.csv", "runbook.md"])
    (basic / "data/sent.csv").touch()
    assert tick() == []
    for multiple in (4, 3, 4):
        edit_json(basic / "data/policy.json", dedup_safety_multiple=multiple)
        assert [tick(), tick()] == [["basic"], []]


def test_it_waits_for_a_folder_that_is_incomplete_or_being_copied(tick, basic, monkeypatch):
    (basic / "data/acks.jsonl").rename(basic / "acks.part")
    assert (tick(), tick.reason) == ([], "Waiting: basic lacks acks.jsonl.")
    (basic / "acks.part").rename(basic / "data/acks.jsonl")
    monkeypatch.setenv("REPLAY_SETTLE_SECONDS", "3600")
    assert (tick(), tick.reason) == ([], "Waiting: basic is still being written.")
    monkeypatch.setenv("REPLAY_SETTLE_SECONDS", "0")
    assert tick() == ["basic"]


def test_broken_folders_hold_up_no_other_and_a_tick_is_capped(tick, deployment):
    for number in range(11):
        copy_case("fills", deployment.root / f"ok-{number:02}")
    (copy_case("fills", deployment.root / "a-twice") / "sent.csv").touch()
    copy_case("fills", deployment.root / "a...b")
    assert [len(tick()), tick(), tick()] == [10, ["ok-09", "ok-10"], []]


def test_it_waits_for_the_incidents_run_to_end(tick, deployment):
    job = build_defs().resolve_job_def("analyze_incident")
    run = deployment.instance.create_run_for_job(
        job, status=dg.DagsterRunStatus.STARTED, tags={"dagster/partition": "basic"}
    )
    assert tick() == []
    deployment.instance.report_run_failed(run)
    assert tick() == ["basic"]


def test_it_reads_no_large_file_and_no_file_twice(tick, basic, monkeypatch):
    read = []
    monkeypatch.setattr(automation, "content_digest", lambda path, size: read.append(path.name))
    os.truncate(basic / "data/signals.jsonl", 1 << 30)
    assert [tick(), tick()] == [["basic"], []]
    assert sorted(read) == ["acks.jsonl", "checkpoint.json", "incident.json", "policy.json", "sent.csv"]


def test_a_fresh_checkout_gets_the_sample(tick, tmp_path, monkeypatch):
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.delenv("REPLAY_INCIDENTS")
    assert tick() == ["sample"]


def test_the_schedule_takes_its_settings_and_picks_recent_incidents(deployment, monkeypatch):
    now = datetime.now(UTC)
    for path in (copy_case("fills", deployment.root / "old") / "data").iterdir():
        os.utime(path, (0, (now - timedelta(days=3)).timestamp()))
    deployment.instance.add_dynamic_partitions("incident", ["basic", "old"])
    monkeypatch.setenv("REPLAY_SCHEDULE_CRON", "30 16 * * 1-5")
    monkeypatch.setenv("REPLAY_SCHEDULE_TIMEZONE", "Asia/Seoul")
    for days, expected in (("2", ["basic"]), ("4", ["basic", "old"])):
        monkeypatch.setenv("REPLAY_SCHEDULE_LOOKBACK_DAYS", days)
        defs = build_defs()
        schedule = defs.resolve_schedule_def("recent_incidents")
        context = dg.build_schedule_context(deployment.instance, now, defs.resources, defs.get_repository_def())
        with context:
            assert [request.partition_key for request in schedule.evaluate_tick(context).run_requests] == expected
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 16 * * 1-5", "Asia/Seoul")
