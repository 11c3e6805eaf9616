"""The same orders, left behind as each kind of evidence, through each interface.

    python -m replay_assets_tests.benchmarks.sources [--signals 2000 1100000] [--rounds 3] [--folder DIR]
        [--interfaces run done ...] [--seed 7]

Each round runs every case once, in turn, with its evidence in the page cache; the table gives medians.
"""

import argparse
import csv
import gzip
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import openpyxl
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from replay_assets.orchestration.catalog import REPORTS
from replay_assets.simulation import SCENARIOS, write_incident
from replay_assets_tests.benchmarks.trading_day import first_run, measure, through_the_ui, warm
from replay_assets_tests.support import cli_command, csv_rows

SIX_FILES = "Six files and executions"
MANY_STREAMS = 500
# In another process, whose memory would otherwise count towards the peak of each later one.
_TIMED_CALL = (
    "import sys, time, replay_assets, replay_assets.orchestration.in_process; started = time.perf_counter(); "
    "replay_assets.analyze(*sys.argv[1:]); print(time.perf_counter() - started)"
)
# Every case trades alike, with what the poorest evidence can show: new orders, cancels and fills.
_TRADING = SCENARIOS["venue-history"]
_FILES = replace(_TRADING, evidence="files", logs_signals=True)
_SIMULATED = {
    SIX_FILES: _FILES,
    "Three partitions": replace(_FILES, partitions=3),
    "A table and a venue history": _TRADING,
    "Two FIX sessions and a drop copy": replace(_TRADING, evidence="fix", failover=True),
}


def logs_in(data):
    return [path for path in data.iterdir() if path.suffix != ".json"]


def as_parquet(data):
    for log in logs_in(data):
        if log.suffix == ".csv":
            texts = pyarrow.csv.ConvertOptions(column_types={"symbol": pyarrow.string()})
            table = pyarrow.csv.read_csv(log, convert_options=texts)
        else:
            table = pyarrow.json.read_json(log)
        pyarrow.parquet.write_table(table, log.with_suffix(".parquet"))
        log.unlink()


def as_gzip(data):
    for log in logs_in(data):
        with log.open("rb") as source, gzip.open(f"{log}.gz", "wb", compresslevel=6) as target:
            shutil.copyfileobj(source, target)
        log.unlink()


def with_a_workbook(data):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    with (data / "sent.csv").open(newline="") as sent:
        for row in csv.reader(sent):
            sheet.append([int(cell) if at in (2, 8, 9) and cell.isdigit() else cell for at, cell in enumerate(row)])
    book.save(data / "sent.xlsx")
    (data / "sent.csv").unlink()


def in_many_streams(data):
    """Each order's signals go to one of the streams, and keep their offsets."""
    streams, signals = {}, []
    for signal in map(json.loads, (data / "signals.jsonl").read_text().splitlines()):
        streams[signal["offset"]] = streams.get(signal["ref_offset"], signal["offset"] % MANY_STREAMS)
        signals.append(json.dumps(signal | {"partition": streams[signal["offset"]]}) + "\n")
    (data / "signals.jsonl").write_text("".join(signals))
    header, *lines = (data / "sent.csv").read_text().splitlines()
    sent = (f"{line},{streams[int(line.split(',')[2])]}\n" for line in lines)
    (data / "sent.csv").write_text("".join([f"{header},partition\n", *sent]))
    checkpoint = json.loads((data / "checkpoint.json").read_text())
    (data / "checkpoint.json").write_text(json.dumps([checkpoint | {"partition": n} for n in range(MANY_STREAMS)]))


_CONVERTED = {
    f"{MANY_STREAMS} partitions": in_many_streams,
    "Parquet": as_parquet,
    "Gzip": as_gzip,
    "What was sent in Excel": with_a_workbook,
}
CASES = (*_SIMULATED, *_CONVERTED)


def generated(folder, case, signals, seed):
    incident = folder / f"{case.lower().replace(' ', '-')}-{signals}-{seed}"
    if not (incident / "whole").exists():
        shutil.rmtree(incident, ignore_errors=True)
        if case in _SIMULATED:
            write_incident(incident / "data", replace(_SIMULATED[case], signals=signals, seed=seed))
        else:
            _CONVERTED[case](shutil.copytree(generated(folder, SIX_FILES, signals, seed) / "data", incident / "data"))
        (incident / "whole").touch()
    return incident


def record_a_step(incident, out):
    """It follows `run`, and runs again."""
    step = next(row for row in csv_rows((out / "actions.csv").read_text()) if row["action"] == "cancel")
    try:
        return measure(cli_command("done", incident, step["action_id"], "--out", out))
    finally:
        (incident / "recovery.csv").unlink()


def call_library(incident, out):
    shutil.rmtree(out, ignore_errors=True)
    warm(incident / "data")
    timed = subprocess.run([sys.executable, "-c", _TIMED_CALL, incident, out], capture_output=True, check=True)
    return float(timed.stdout), None


INTERFACES = {
    "run": lambda incident, out: first_run(incident, out, REPORTS),
    "done": record_a_step,
    "inspect": lambda incident, out: measure(cli_command("inspect", incident)),
    "analyze": call_library,
    "ui": lambda incident, out: through_the_ui(incident, out.with_name("root"), REPORTS),
}


def megabytes(incident):
    return sum(path.stat().st_size for path in (incident / "data").rglob("*") if path.is_file()) / 1e6


def print_table(signals, incidents, interfaces, results):
    def median(case, interface, column=0):
        return statistics.median(result[column] for result in results[case, interface])

    print(f"\n| {signals:,} signals | MB | Against six files | Peak MB | {' | '.join(interfaces)} |")
    print(f"|---|{'--:|' * (3 + len(interfaces))}")
    for case, incident in incidents.items():
        ratio, seconds = median(case, "run") / median(SIX_FILES, "run"), (median(case, name) for name in interfaces)
        cells = [f"{megabytes(incident):,.0f}", f"{ratio:.2f}", f"{median(case, 'run', 1):,.0f}"]
        print(f"| {case} | {' | '.join([*cells, *(f'{each:.1f}' for each in seconds)])} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, nargs="+", default=[2000, 1_100_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--folder", type=Path, help="keeps the generated incidents for the next time")
    arguments = parser.parse_args()
    interfaces = [name for name in INTERFACES if name == "run" or name in arguments.interfaces]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).absolute()
        for signals in arguments.signals:
            with ProcessPoolExecutor(1) as apart:
                made = {case: apart.submit(generated, folder, case, signals, arguments.seed) for case in CASES}
            incidents = {case: incident.result() for case, incident in made.items()}
            results = defaultdict(list)
            for _ in range(arguments.rounds):
                for case, incident in incidents.items():
                    for name in interfaces:
                        results[case, name].append(INTERFACES[name](incident, folder / "out"))
            print_table(signals, incidents, interfaces, results)


if __name__ == "__main__":
    main()
