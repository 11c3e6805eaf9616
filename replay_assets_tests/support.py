"""Shortcuts that many tests share."""

import csv
import io
import json
import shutil
import tempfile
from pathlib import Path

from replay_assets.pipeline.catalog import REPORTS
from replay_assets.pipeline.workspace import Workspace

CASES = Path(__file__).parent / "cases"
CASE_NAMES = sorted(path.name for path in CASES.iterdir() if path.is_dir())


def reports_for(folder, only=REPORTS):
    """Each report's text, from the same steps as the graph's but without Dagster's start-up time."""
    with tempfile.TemporaryDirectory() as out, Workspace(Path(folder), Path(out)) as workspace:
        for name in only:
            workspace.write_report(name)
        return {name: (Path(out) / name).read_bytes().decode() for name in only}


def copy_case(name, destination):
    shutil.copytree(CASES / name / "data", destination / "data")
    return destination


def expected_reports(name):
    paths = (CASES / name / "expected").iterdir()
    return {path.name: path.read_bytes().decode() for path in paths if path.name in REPORTS}


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def pairs(text):
    return dict(line.split("=", 1) for line in text.splitlines())


def edit_json(path, **changes):
    """Set keys of a JSON file; `...` removes one."""
    merged = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in merged.items() if value is not ...}, indent=2))
