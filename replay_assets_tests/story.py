"""A small incident, told message by message."""

import csv
import json
from datetime import UTC, datetime, timedelta

from replay_assets_tests.support import csv_rows, reports_for

_START = datetime(2026, 3, 9, tzinfo=UTC)
_SENT_COLUMNS = "run_id sent_at offset msg_type clordid orig_clordid symbol side qty price".split()  # noqa: SIM905


class Story:
    """Each call takes one second. Messages go out as run `a` until `crash()`, then as `b`, and so on."""

    def __init__(self, folder):
        self.folder = folder
        self.signals, self.sent, self.acks, self.executions = {}, [], [], []
        self.run, self.committed, self.incident = "a", -1, {}
        self.policy = {
            "clordid": {"fields": ["offset", "intent"], "sep": "|", "hash": "sha256", "hex_len": 16, "prefix": "CO"},
            "commit_every": 10,
            "dedup_safety_multiple": 3,
            "dedup_round_sec": 60,
        }
        self._seconds = 0

    def tick(self, seconds=1):
        self._seconds += seconds
        return (_START + timedelta(seconds=self._seconds)).isoformat()

    def signal(self, offset, intent="new", ref=None, qty=100, price=10, symbol="X", side="buy"):
        terms = {"symbol": symbol, "side": side, "qty": qty, "limit_px": price, "ref_offset": ref}
        self.signals[offset] = {"offset": offset, "intent": intent, **terms}

    def send(self, offset, clordid, orig="", status="accepted", **overrides):
        if offset not in self.signals:
            self.signal(offset)
        signal = self.signals[offset]
        terms = (signal["intent"], clordid, orig, signal["symbol"], signal["side"], signal["qty"], signal["limit_px"])
        self.sent.append(dict(zip(_SENT_COLUMNS, (self.run, self.tick(), offset, *terms), strict=True)) | overrides)
        if status:
            self.ack(clordid, status)

    def ack(self, clordid, status, **fields):
        self.acks.append({"clordid": clordid, "status": status, "ts": self.tick(0), **fields})

    def execute(self, clordid, kind="fill", **fields):
        exec_id = f"E{len(self.executions)}"
        self.executions.append({"exec_id": exec_id, "ts": self.tick(), "clordid": clordid, "kind": kind, **fields})
        return exec_id

    def crash(self, outage=10):
        times = {"crashed_at": self.tick(), "resumed_at": self.tick(outage)}
        self.incident = self.incident or times
        self.run = chr(ord(self.run) + 1)

    def write(self):
        data = self.folder / "data"
        data.mkdir(parents=True, exist_ok=True)
        logs = {"signals": self.signals.values(), "acks": self.acks} | (
            {"executions": self.executions} if self.executions else {}
        )
        for name, records in logs.items():
            (data / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        settings = {
            "checkpoint": {"committed_offset": self.committed, "run_id": "a"},
            "incident": self.incident or {"crashed_at": self.tick()},
            "policy": self.policy,
        }
        for name, entries in settings.items():
            (data / f"{name}.json").write_text(json.dumps(entries))
        with (data / "sent.csv").open("w", newline="") as stream:
            writer = csv.DictWriter(stream, _SENT_COLUMNS)
            writer.writeheader()
            writer.writerows(self.sent)
        return self.folder

    def report(self, name):
        return reports_for(self.write(), [name])[name]

    def rows(self, name, *columns):
        return [tuple(row[column] for column in columns) for row in csv_rows(self.report(name))]

    def plan(self):
        return self.rows("actions.csv", "action", "offset", "clordid", "qty", "reason")
