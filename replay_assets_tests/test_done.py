"""`replay-assets done`, from the plan to `closed`."""

import json
from decimal import Decimal

import pytest

from replay_assets import EvidenceError, UsageError
from replay_assets.cli import main
from replay_assets.orchestration.journal import record_steps
from replay_assets.orchestration.workspace import Workspace
from replay_assets_tests.support import csv_rows, reports_for


def plan_of(folder):
    with Workspace(folder) as workspace:
        workspace.write_report("actions.csv")
    return csv_rows((folder / "actions.csv").read_text())


@pytest.fixture
def overfilled(story):
    story.send(0, "A")
    story.crash()
    story.send(0, "B")
    story.execute("A", qty=100, price=10)
    story.execute("B", qty=40, price=10)
    return story


def test_the_command_records_a_step_and_renews_the_reports(overfilled, capsys):
    folder = overfilled.write()
    cancel, unwind = (row["action_id"] for row in plan_of(folder))
    record_steps(folder, [cancel.lower()])
    assert main(["done", str(folder), unwind, "--price", "9.5", "--fee", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["status"] == "closed"
    assert csv_rows((folder / "actions.csv").read_text()) == []
    assert csv_rows((folder / "outcome.csv").read_text())[0]["realised"] == "-21"


def test_it_records_the_quantity_that_the_operator_saw(overfilled):
    unwind = plan_of(folder := overfilled.write())[1]["action_id"]
    overfilled.execute("B", qty=60, price=10)
    record_steps(overfilled.write(), [unwind])
    assert [(row["action_id"], row["qty"]) for row in plan_of(folder)] == [(unwind, "60")]


def test_a_step_is_not_recorded_twice_and_a_mistake_records_nothing(overfilled):
    folder = overfilled.write()
    cancel, unwind = (row["action_id"] for row in plan_of(folder))
    record_steps(folder, [unwind])
    before = (folder / "recovery.csv").read_bytes()
    for ids, options, cause in [
        ([unwind], {}, "recorded already"),
        ([cancel, "RCTYPO"], {}, "RCTYPO is not a step"),
        ([cancel], {"qty": Decimal(0)}, "above 0"),
        ([cancel], {"ended": True}, "answers a query"),
        ([cancel, unwind], {"qty": Decimal(1)}, "one step"),
    ]:
        with pytest.raises(UsageError, match=cause):
            record_steps(folder, ids, **options)
    assert (folder / "recovery.csv").read_bytes() == before


def test_a_journal_of_a_later_format_is_refused(overfilled):
    record_steps(folder := overfilled.write(), [plan_of(folder)[0]["action_id"]])
    journal = folder / "recovery.csv"
    journal.write_text(journal.read_text().replace("\n1,", "\n2,"))
    with pytest.raises(EvidenceError, match=r"recovery\.csv, line 2: format 2"):
        plan_of(folder)


@pytest.fixture
def with_a_silent_stream(story):
    """Stream 1 has three signals, all committed, and no message. A batch is two signals."""
    story.send(0, "A")
    story.crash()
    story.policy["commit_every"] = 2
    data = story.write() / "data"
    signals = [story.signals[0] | {"partition": 0}]
    signals += [story.signals[0] | {"partition": 1, "offset": offset, "qty": 10 + offset} for offset in range(3)]
    (data / "signals.jsonl").write_text("".join(json.dumps(signal) + "\n" for signal in signals))
    header, line = (data / "sent.csv").read_text().splitlines()
    (data / "sent.csv").write_text(f"{header},partition\n{line},0\n")

    def committed(in_stream_0):
        saved = [{"partition": 0, "committed_offset": in_stream_0}, {"partition": 1, "committed_offset": 2}]
        (data / "checkpoint.json").write_text(json.dumps(saved))
        return story.folder

    return committed


def test_the_last_batch_of_a_stream_without_messages_is_queried_and_then_sent(with_a_silent_stream):
    folder = with_a_silent_stream(0)
    first, second = plan_of(folder)
    assert [(row["reason"], row["stream"], row["qty"]) for row in (first, second)] == [
        ("before_log", "1", "11"),
        ("before_log", "1", "12"),
    ]
    assert "--result not_found" in reports_for(folder)["runbook.en.md"]
    record_steps(folder, [first["action_id"]])
    record_steps(folder, [second["action_id"]], result="not_found")
    (send,) = plan_of(folder)
    assert (send["action"], send["qty"]) == ("send", "12")
    record_steps(folder, [send["action_id"]])
    assert plan_of(folder) == []


def test_a_sender_that_commits_after_sending_skips_nothing_in_a_stream_without_messages(with_a_silent_stream):
    assert plan_of(with_a_silent_stream(-1)) == []
