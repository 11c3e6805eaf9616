"""Bad or misleading evidence stops the run with the file, the line and the cause."""

import random
import re
from pathlib import Path

import pytest

from replay_assets import EvidenceError
from replay_assets.evidence import pinning
from replay_assets.evidence.text import blocks
from replay_assets_tests.evidence import reading
from replay_assets_tests.support import edit_json, reports_for


def refusal(incident):
    with pytest.raises(EvidenceError) as raised:
        reports_for(incident)
    return Path(raised.value.file).name, raised.value.line, raised.value.cause


def edit_line(path, number, pattern, replacement):
    lines = path.read_bytes().split(b"\n")
    lines[number - 1], edits = re.subn(pattern.encode(), replacement.encode("latin-1"), lines[number - 1], count=1)
    assert edits
    path.write_bytes(b"\n".join(lines))


@pytest.mark.parametrize(
    ("name", "line", "pattern", "replacement", "cause"),
    [
        ("signals.jsonl", 200, r".{20}$", "", "not one JSON object"),
        ("signals.jsonl", 200, r"$", ', "intent": "hold"}', "not one JSON object"),
        ("signals.jsonl", 200, r".+", "[1]", "expected an object"),
        ("signals.jsonl", 200, r".+", "null", "expected an object"),
        ("signals.jsonl", 200, r'"intent": "\w+"', '"intent": "amend"', "intent 'amend' is not one of"),
        ("signals.jsonl", 200, r'"offset": \d+', '"offset": 199.5', "offset '199.5' is not a whole number"),
        ("signals.jsonl", 200, r'"offset": \d+', '"offset": "0x10"', "offset '0x10' is not a number"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": 1e30', "is not a number with at most 18 digits"),
        ("signals.jsonl", 2, r'"qty": \d+', f'"qty": {2**128 + 1}', "is not a number with at most 18 digits"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": Infinity', "is not a number"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": true', "is not a number"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": -5', "is negative"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": null', "qty has no value"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": [1]', "not a single value"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": 1, "qty": 2', "qty is given twice"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": 1, "QTY": 2', "qty is given twice"),
        ("signals.jsonl", 2, r'"qty": \d+', '"qty": "1,5"', "decimal comma"),
        ("signals.jsonl", 90, r'"qty": \d+', '"qty": ' + "[" * 5000 + "]" * 5000, "nested deeper than the limit"),
        ("signals.jsonl", 90, r"buy|sell", "\xb8\xc5", "not UTF-8"),
        ("acks.jsonl", 1, "reason", r"\\ud800", "half a character"),
        ("sent.csv", 90, r"buy|sell", "\xb8\xc5", "not UTF-8"),
        ("sent.csv", 90, r",\d+$", "", "has 9 cells, but the header has 10"),
        ("sent.csv", 90, r"$", ",5", "has 11 cells"),
        ("sent.csv", 90, r"\d+$", '"106,700"', "decimal comma"),
        ("sent.csv", 90, r"\d+$", '"106', "a quote is not closed"),
        ("sent.csv", 90, r"\d+$", "NaN", "is not a number"),
        ("sent.csv", 90, r"2026-03-09T", "03/09/2026 ", "is ambiguous"),
        ("sent.csv", 90, r"2026-03-09", "2026-02-30", "is not a date with a time"),
        ("sent.csv", 90, r"2026", "2261", "is not in the years"),
        ("sent.csv", 90, r"T[^,]+", "", "is not a date with a time"),
        ("sent.csv", 90, r"2026[^,]+", "46090.37", "is not an epoch time"),
        ("sent.csv", 90, r"\+09:00", "", '"timezone"'),
        ("sent.csv", 90, r"RUN-A-\d+", " ", "clordid has no value"),
        ("sent.csv", 1, r"$", ",QTY", "more than one column for qty"),
        ("acks.jsonl", 90, r"accepted|rejected", "maybe", "status 'maybe' is not one of"),
        ("checkpoint.json", 3, r"149", "149,", "not valid JSON"),
        ("checkpoint.json", 3, r"149", '"soon"', "is not a number"),
        ("checkpoint.json", 3, r"149", '149, "next_offset": 149', "not one above"),
        ("incident.json", 3, r"09:03:35", "09:01:35", "resumed_at is before crashed_at"),
        ("policy.json", 13, r"sha256", "crc32", "hash 'crc32' is not one of"),
        ("policy.json", 14, r"16", "65", "from 1 to 64"),
        ("policy.json", 17, r"25", "0", "at least 1"),
        ("policy.json", 17, r",", ', "timezone": "KST",', "timezone 'KST' is unknown"),
        ("policy.json", 17, r",", ', "columns": {"sent": {}},', "not an evidence file"),
        ("policy.json", 17, r"commit_every", "comit_every", "do you mean commit_every?"),
        ("policy.json", 17, r",", ', "venue": "the one",', "venue 'the one' is not one of"),
        ("policy.json", 17, r",", ', "Commit_Every": 5,', "commit_every is given twice"),
        ("policy.json", 19, r"60", "0", "above 0"),
    ],
)
@pytest.mark.parametrize("block_bytes", [pinning.PIECE_BYTES, 12_000])
def test_names_the_file_line_and_cause(name, line, pattern, replacement, cause, block_bytes, basic, monkeypatch):
    monkeypatch.setattr(pinning, "PIECE_BYTES", block_bytes)
    edit_line(basic / "data" / name, line, pattern, replacement)
    found = reading.refusal(basic / "data", name)
    # A trailing comma shows only on the line after it.
    assert found[:2] in ((name, line), (name, line + (cause == "not valid JSON")))
    assert cause in found[2]


@pytest.mark.parametrize(
    ("name", "line", "pattern", "replacement", "cause"),
    [
        ("signals.jsonl", 200, r'"offset": \d+', '"offset": 7', "already has a different signal, on line 8"),
        ("signals.jsonl", 4, r'"ref_offset": 1', '"ref_offset": 5', "into a cycle"),
        ("signals.jsonl", 4, r'"ref_offset": 1', '"ref_offset": 3', "into a cycle"),
        ("incident.json", 2, r"09:02:48", "08:02:48", "before the first message"),
    ],
)
def test_evidence_that_contradicts_itself(name, line, pattern, replacement, cause, basic):
    edit_line(basic / "data" / name, line, pattern, replacement)
    found = refusal(basic)
    assert found[:2] == (name, line)
    assert cause in found[2]


@pytest.mark.parametrize(("name", "pattern"), [("sent.csv", r",new,|,cancel,|,replace,"), ("acks.jsonl", '"accepted"')])
def test_lines_are_counted_past_blank_ones(name, pattern, basic):
    path = basic / "data" / name
    path.write_text("\n" + path.read_text().replace("\n", "\n \n"))
    edit_line(path, 6, pattern, ",x," if name == "sent.csv" else '"x"')
    assert refusal(basic)[:2] == (name, 6)


@pytest.mark.parametrize(
    ("name", "field"), [("sent.csv", "sent_at"), ("acks.jsonl", "status"), ("signals.jsonl", "qty")]
)
def test_a_missing_column_lists_those_found_and_the_mapping(name, field, basic):
    path = basic / "data" / name
    path.write_text(path.read_text().replace(field, "theirs"))
    cause = refusal(basic)[2]
    assert re.search(rf"missing: {field}\. Found: .*'theirs'", cause)
    assert f'"columns": {{"{name}": {{"{field}":' in cause


@pytest.mark.parametrize("run_id", ["run-b", ...])
def test_a_checkpoint_from_after_the_crash_says_which_value_is_implied(run_id, basic):
    edit_json(basic / "data/checkpoint.json", run_id=run_id, committed_offset=224)
    name, _, cause = refusal(basic)
    assert name == "checkpoint.json"
    assert '"committed_offset": 149' in cause


def test_an_id_rule_field_that_no_signal_has(basic):
    edit_line(basic / "data/policy.json", 4, "strategy", "stratgy")
    assert "missing: stratgy" in refusal(basic)[2]


@pytest.mark.parametrize("name", ["acks.jsonl", "incident.json"])
def test_zoned_and_unzoned_files_do_not_mix(name, basic):
    path = basic / "data" / name
    path.write_text(path.read_text().replace("+09:00", ""))
    assert refusal(basic)[0] == name


def test_a_time_that_the_clocks_skip(basic):
    edit_json(basic / "data/policy.json", timezone="America/New_York")
    edit_line(basic / "data/sent.csv", 5, "2026[^,]+", "2026-03-08 02:30:00")
    assert refusal(basic)[:2] == ("sent.csv", 5)


@pytest.mark.parametrize("name", ["signals.jsonl", "sent.csv", "policy.json"])
def test_an_empty_file_is_not_taken_for_a_quiet_day(name, basic):
    (basic / "data" / name).write_text("")
    assert refusal(basic)[:2] == (name, 1)


def test_a_file_in_both_places(basic):
    (basic / "sent.csv").write_text("")
    assert "exists too" in refusal(basic)[2]


def test_a_broken_link_is_not_an_absent_file(basic):
    (basic / "data/executions.jsonl").symlink_to("gone.jsonl")
    assert "gone.jsonl" in refusal(basic)[2]


def test_limits(basic, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_LINES", 100)
    assert "limit of 100 lines" in refusal(basic)[2]
    monkeypatch.undo()
    edit_line(basic / "data/sent.csv", 7, "$", " " * (9 << 20))
    assert refusal(basic) == ("sent.csv", 7, "the line is longer than the limit of 1 MiB")
    with (basic / "data/sent.csv").open("r+b") as sparse:
        sparse.truncate(pinning.MAX_FILE_BYTES + 1)
    assert "limit of 16 GiB" in refusal(basic)[2]


def test_a_log_may_grow_while_it_is_read_but_not_be_rewritten(basic):
    path = basic / "data/acks.jsonl"
    pinned = pinning.EvidenceFile.pin(path)
    path.write_text(path.read_text() + "more")
    pinned.confirm_unchanged()
    path.write_text(path.read_text().replace("accepted", "rejected"))
    with pytest.raises(EvidenceError, match="rewritten"):
        pinning.EvidenceFile(path, pinned.size, 0, pinned.digest).confirm_unchanged()


DAMAGE = [
    b'"',
    b",",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"{",
    b"}",
    b"-",
    b"1e99",
    b"null",
    b"[]",
    b" ",
    b"\\",
    b".",
    b"\\ud800",
]


def damage(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.choice([rng.randrange(len(data) + 1), rng.randrange(200), max(len(data) - rng.randrange(200), 0)])
        data = data[:start] + rng.choice([b"", *DAMAGE]) + data[start + rng.choice([0, 1, 1, 4, 100, len(data)]) :]
    return data


def test_damaged_files_give_reports_or_a_refusal_and_nothing_else(basic):
    rng, outcomes = random.Random(0), set()
    for _ in range(30):
        path = rng.choice(sorted((basic / "data").iterdir()))
        whole = path.read_bytes()
        path.write_bytes(damage(whole, rng))
        try:
            outcomes.add(bool(reports_for(basic, ["actions.csv", "dup.txt", "idcheck.txt"])))
        except EvidenceError:
            outcomes.add("refused")
        path.write_bytes(whole)
    assert outcomes == {True, "refused"}


def test_damaged_files_are_read_or_refused(basic):
    rng, outcomes = random.Random(1), set()
    for _ in range(400):
        path = rng.choice(sorted((basic / "data").iterdir()))
        whole = path.read_bytes()
        path.write_bytes(damage(whole, rng))
        try:
            outcomes.add(bool(reading.read(path.parent, path.name)))
        except EvidenceError:
            outcomes.add("refused")
        path.write_bytes(whole)
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("name", "key"),
    [("checkpoint.json", "committed_offset"), ("checkpoint.json", "next_offset"), ("incident.json", "crashed_at")],
)
def test_an_empty_setting_is_not_called_missing(basic, name, key):
    (basic / "data" / name).write_text(f'{{"{key}": null}}')
    assert refusal(basic) == (name, 1, f"{key} has no value")
