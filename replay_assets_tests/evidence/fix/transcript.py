"""Writes a simulated incident's evidence as the FIX log that its sender would have kept."""

import csv
import json
from collections import defaultdict, deque
from datetime import UTC, datetime, timedelta
from itertools import count

from replay_assets_tests.evidence.fix.desk import encode, fix_time

OFFSET_TAG = 9000
_TYPES = {"new": "D", "cancel": "F", "replace": "G"}
_ACCEPTANCES = {"new": "0", "cancel": "4", "replace": "5"}


def transcribe(data_dir):
    """The log's lines."""
    seq = defaultdict(lambda: count(1))
    for time, (source, target), fields in sorted(_events(data_dir), key=lambda event: event[0]):
        stamp = fix_time(time.astimezone(UTC))
        header = {35: fields[35], 34: next(seq[source]), 49: source, 52: stamp, 56: target}
        yield stamp.encode() + b" : " + encode(header | fields) + b"\n"


def _json_lines(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line, parse_float=str) for line in lines]


def _events(data_dir):
    out, back = ("DESK", "VENUE"), ("VENUE", "DESK")
    verdicts = defaultdict(deque)
    for ack in _json_lines(data_dir / "acks.jsonl"):
        verdicts[ack["clordid"]].append(ack)
    rows = list(csv.DictReader((data_dir / "sent.csv").read_text().splitlines()))
    run = None
    for number, row in enumerate(rows):
        time, kind = datetime.fromisoformat(row["sent_at"]), row["msg_type"]
        if row["run_id"] != run:
            run = row["run_id"]
            yield time - timedelta(milliseconds=1), out, {35: "A", 98: 0, 108: 30}
        terms = {11: row["clordid"], 41: row["orig_clordid"] or None, 55: row["symbol"], 38: row["qty"]}
        terms |= {54: 1 if row["side"] == "buy" else 2, 44: row["price"]}
        yield time, out, {35: _TYPES[kind], 40: 2, 60: fix_time(time), OFFSET_TAG: row["offset"]} | terms
        if verdicts[row["clordid"]]:
            ack = verdicts[row["clordid"]].popleft()
            yield datetime.fromisoformat(ack["ts"]), back, _verdict(ack, kind, number) | terms
    for execution in _json_lines(data_dir / "executions.jsonl"):
        fields = {35: "8", 11: execution.get("clordid"), 17: execution["exec_id"], 19: execution.get("ref_exec_id")}
        fields |= {150: {"fill": "F", "bust": "H", "closed": "4"}[execution["kind"]]}
        fields |= {32: execution.get("qty"), 31: execution.get("price")}
        yield datetime.fromisoformat(execution["ts"]), back, fields


def _verdict(ack, kind, number):
    if ack["status"] == "rejected" and kind != "new":
        return {35: "9", 37: "NONE", 39: 8, 58: ack["reason"]}
    code = _ACCEPTANCES[kind] if ack["status"] == "accepted" else "8"
    return {35: "8", 37: f"V{number}", 17: f"X{number}", 150: code, 39: code, 58: ack["reason"]}
