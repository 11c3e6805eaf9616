import json
from itertools import count

import pytest

from replay_assets.evidence.fix import ImportOptions, import_fix
from replay_assets_tests.support import csv_rows, reports_for


class Imported:
    """An incident made from logs, with its evidence and reports as rows."""

    def __init__(self, folder, summary):
        self.folder, self.summary = folder, summary

    def text(self, report):
        return reports_for(self.folder, only=[report])[report]

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in (self.folder / "data").iterdir()}

    @property
    def caveats(self):
        return {caveat.code for caveat in self.summary.caveats} - {"policy_assumed"}

    def document(self, name):
        return json.loads(self.files[name])

    def evidence(self, name, *columns):
        text = self.files[name].decode()
        rows = csv_rows(text) if name.endswith(".csv") else map(json.loads, text.splitlines())
        return _columns(rows, columns)

    def report(self, name, *columns):
        return _columns(csv_rows(self.text(name)), columns)

    @property
    def verdicts(self):
        return self.evidence("acks.jsonl", "clordid", "status")

    @property
    def executions(self):
        return self.evidence("executions.jsonl", "kind", "clordid", "qty")

    @property
    def duplicates(self):
        return self.report("dup.csv", "clordid_a", "clordid_b")

    @property
    def plan(self):
        return self.report("actions.csv", "action", "clordid", "qty")


def _columns(rows, columns):
    return [tuple(row[column] for column in columns) if len(columns) > 1 else row[columns[0]] for row in rows]


@pytest.fixture
def imported(tmp_path):
    """Import logs, each given as a Desk or as bytes."""
    numbers = count()

    def run(*logs, **options):
        folder = tmp_path / f"incident-{next(numbers)}"
        (folder / "logs").mkdir(parents=True)
        paths = [folder / "logs" / f"fix-{n}.log" for n in range(len(logs))]
        for path, log in zip(paths, logs, strict=True):
            path.write_bytes(log if isinstance(log, bytes) else log.text())
        return Imported(folder, import_fix(paths, folder / "data", ImportOptions(**options)))

    return run
