"""A FIX log reaches the analysis by `import-fix`, or by being dropped into a folder."""

import gzip
import json
import shutil
from dataclasses import replace

import pytest

from replay_assets import EvidenceError, analyze
from replay_assets.cli import main
from replay_assets.evidence.fix import blocks
from replay_assets.simulation import write_incident
from replay_assets_tests.simulation.trials import scenario_by_route
from replay_assets_tests.support import csv_rows, reports_for


def log_text(replayed):
    """Two runs whose orders carry their offset in tag 5001; the second repeats the first `replayed` orders."""
    lines = []

    def add(sender, fields):
        target = "VENUE" if sender == "DESK" else "DESK"
        header = f"34={len(lines) + 1}|49={sender}|52=20260309-00:00:{len(lines):02}|56={target}"
        lines.append(f"8=FIX.4.4|9=0|{fields.replace('|', f'|{header}|', 1)}|10=000|\n")

    for run, orders in (("A", 3), ("B", replayed)):
        add("DESK", "35=A|98=0")
        for offset in range(orders):
            terms = f"11={run}{offset}|55=X|54=1|38=10|44=5|15=USD"
            add("DESK", f"35=D|{terms}|5001={offset}")
            add("VENUE", f"35=8|{terms}|17=E{run}{offset}|150=0|39=0")
    return "".join(lines)


def test_import_then_run(tmp_path, capsys):
    (tmp_path / "desk.log").write_text(log_text(2))
    command = ["import-fix", str(tmp_path / "desk.log"), "--out", str(tmp_path / "incident"), "--offset-tag", "5001"]
    assert [main(command), main(command), main([*command, "--force"]), main([*command[:-1], "554"])] == [0, 1, 0, 2]
    summary = str(analyze(tmp_path / "incident"))
    assert "100 USD in duplicate new orders" in summary
    assert "Reconstructed" in summary
    assert "**Reconstructed**" in (tmp_path / "incident/runbook.en.md").read_text()


def test_a_dropped_log_is_read_again_when_it_grows(tmp_path):
    (tmp_path / "fix.json").write_text(json.dumps({"offset_tag": 5001}))
    (tmp_path / "desk.log.gz").write_bytes(gzip.compress(log_text(0).encode()))
    assert "nothing was replayed" in str(analyze(tmp_path))
    assert "Nothing was replayed." in (tmp_path / "runbook.en.md").read_text()
    (tmp_path / "desk.log.gz").write_bytes(gzip.compress(log_text(3).encode()))
    assert analyze(tmp_path).changes["dup_accepted"] == (0, 3)
    assert not (tmp_path / "data").exists()
    assert not (tmp_path / "imported").exists()


def test_a_bad_option_names_its_line(tmp_path):
    (tmp_path / "desk.log").write_text(log_text(0))
    (tmp_path / "fix.json").write_text('{\n"offset-tag": 5001}')
    with pytest.raises(EvidenceError, match=r"fix\.json, line 2: offset-tag"):
        analyze(tmp_path)


def test_a_log_beside_real_evidence_is_left_alone(basic):
    (basic / "desk.log").write_text(log_text(2))
    assert analyze(basic, only=["dup.txt"]).figures["dup_accepted"] == 7
    assert not (basic / "imported").exists()


@pytest.mark.parametrize("is_in_executions_too", [False, True])
def test_a_drop_copy_beside_the_senders_files_adds_its_fills_once(story, is_in_executions_too):
    story.send(0, "A")
    story.crash()
    story.send(0, "B")
    if is_in_executions_too:
        story.execute("B", qty=100, price=10, exec_id="E1")
    (story.write() / "copy.log").write_text(
        "8=FIX.4.4|9=0|35=8|34=1|49=VENUE|56=COPY|52=20260309-00:00:14|11=B|37=2|17=E1|150=F|39=2|55=X|54=1|38=100|"
        "32=100|31=10|14=100|151=0|10=000|\n"
    )
    assert story.plan() == [("cancel", "0", "A", "100", "already_filled")]


@pytest.mark.parametrize("seed", range(10))
def test_files_with_a_drop_copy_in_place_of_executions_give_the_steps_of_the_fix_logs(seed, tmp_path):
    def steps(folder):
        rows = csv_rows(reports_for(folder, ["actions.csv"])["actions.csv"])
        return [(row["action"], row["offset"], row["clordid"], row["qty"]) for row in rows]

    scenario = scenario_by_route("failover", seed)
    write_incident(tmp_path / "logs", scenario)
    write_incident(files := tmp_path / "files", replace(scenario, evidence="files"))
    (files / "executions.jsonl").unlink(missing_ok=True)
    shutil.copy(tmp_path / "logs/dropcopy.log", files)
    assert steps(files) == steps(tmp_path / "logs")


def test_a_log_that_has_grown_is_decoded_from_its_last_block(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    monkeypatch.setattr("replay_assets.evidence.pinning.STORED_FROM_BYTES", 0)
    decoded, decode = [], blocks.decode
    monkeypatch.setattr(blocks, "decode", lambda *arguments: decoded.append(1) or decode(*arguments))

    def run(text, **options):
        (tmp_path / "desk.log").write_text(text)
        (tmp_path / "fix.json").write_text(json.dumps(options))
        fresh = reports_for(tmp_path, ["actions.csv"])["actions.csv"]
        decoded.clear()
        analyze(tmp_path, only=["actions.csv"])
        assert (tmp_path / "actions.csv").read_bytes().decode() == fresh
        return len(decoded)

    all_blocks = run(log_text(2))
    assert run(log_text(3)) <= 3 < all_blocks
    assert run(log_text(3).replace("11=A0", "11=Z0")) in (1, 2)
    assert run(log_text(3), offset_tag=5001) >= all_blocks
