"""The analysis beside the DuckDB peer, as whole processes, on generated incidents.

    python -m replay_assets_tests.benchmarks.trading_day [--signals 1000000 10000000] [--rounds 3] [--folder DIR]
        [--days usual-day bad-day ...]

Each round runs every case once, in turn, with its evidence in the page cache; the table gives medians.
"""

import argparse
import csv
import filecmp
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from replay_assets.orchestration.catalog import REPORTS
from replay_assets.simulation import SCENARIOS, write_incident
from replay_assets_tests.services.ui import DagsterUi
from replay_assets_tests.support import cli_command

ELEVEN = (
    *("crash.txt", "replay.csv", "replay.txt", "clordid.csv", "idcheck.txt", "dup.csv", "dup.txt"),
    *("modes.csv", "broken.csv", "broken.txt", "window.txt"),
)
APPENDED_LINES = 1000
SMALL_DAY = 50_000
LOGS = ("signals.jsonl", "sent.csv", "acks.jsonl")
PEER = "DuckDB peer"
KINDS = SCENARIOS | {"decimal-prices": replace(SCENARIOS["usual-day"], decimal_prices=True)}


def generated(folder, kind, signals):
    incident = folder / f"{kind}-{signals}"
    if not (incident / "whole").exists():
        if write := {"untidy": write_untidy, "decimal-ticks": write_in_cents}.get(kind):
            write(generated(folder, "usual-day", signals) / "data", incident / "data")
        else:
            write_incident(incident / "data", replace(KINDS[kind], signals=signals, seed=7))
        (incident / "whole").touch()
    return incident


def write_untidy(clean, untidy):
    """A BOM and CRLF everywhere; quoted numbers and capital names in JSON; a title, semicolons and spaces in CSV."""
    untidy.mkdir(parents=True, exist_ok=True)
    for path in clean.iterdir():
        with path.open("rb") as source, (untidy / path.name).open("wb") as target:
            target.write(b"\xef\xbb\xbf" + b"Orders sent\r\n\r\n" * (path.suffix == ".csv"))
            while text := b"".join(source.readlines(1 << 22)):
                if path.suffix == ".csv":
                    text = text.replace(b",new,", b",D,").replace(b",", b"; ")
                elif path.suffix == ".jsonl":
                    text = re.sub(rb": (\d+)", rb': "\1"', text).replace(b'"symbol"', b'"Symbol"')
                    text = text.replace(b'"accepted"', b'"ACCEPTED"')
                target.write(text.replace(b"\n", b"\r\n"))


def write_in_cents(whole, decimal):
    """Each price, which ends in 0, gains 25 cents. `decimal-prices` has millions of different ones instead."""
    endings = {"signals.jsonl": b'0, "ref_offset"', "sent.csv": b"0\n"}
    decimal.mkdir(parents=True, exist_ok=True)
    for path in whole.iterdir():
        with path.open("rb") as source, (decimal / path.name).open("wb") as target:
            while text := b"".join(source.readlines(1 << 22)):
                ending = endings.get(path.name)
                target.write(text.replace(ending, b"0.25" + ending[1:]) if ending else text)


def warm(*folders):
    os.sync()
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as stream:
            while stream.read(1 << 22):
                pass


def measure(command):
    """Seconds and peak resident megabytes."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def first_run(incident, out, only, command=cli_command):
    shutil.rmtree(out, ignore_errors=True)
    warm(incident / "data")
    return measure(command("run", incident, "--out", out, "--only", ",".join(only)))


@contextmanager
def without_its_last_lines(path):
    with path.open("r+b") as log:
        log.seek(-min(300 * APPENDED_LINES, log.seek(0, os.SEEK_END)), os.SEEK_END)
        late = b"".join(log.readlines()[-APPENDED_LINES:])
        kept = log.truncate(log.tell() - len(late))
        try:
            yield
        finally:
            log.seek(kept)
            log.write(late)


def rerun_after_an_append(incident, out, logs=("acks.jsonl",)):
    with ExitStack() as stack:
        for name in logs:
            stack.enter_context(without_its_last_lines(incident / "data" / name))
        first_run(incident, out, REPORTS)
    warm(incident / "data", out)
    return measure(cli_command("run", incident, "--out", out))


def record_a_step(incident, out):
    """`done` for the first step of the plan in `out`."""
    with (out / "actions.csv").open() as plan:
        action_id = next(csv.DictReader(plan))["action_id"]
    warm(incident / "data", out)
    try:
        return measure(cli_command("done", incident, action_id, "--out", out))
    finally:
        (incident / "recovery.csv").unlink()


def bare_reading(incident, *clordid_csv):
    for path in clordid_csv:
        path.unlink(missing_ok=True)
    warm(incident / "data")
    return measure([sys.executable, "-m", f"{__package__}.bare_reading", incident / "data", *clordid_csv])


def with_arrows_index(*arguments):
    """The command with Arrow's own hash table in the place of `TextIndex`, to show whether that earns its place."""
    swap = "from replay_assets.columns import text_index as module; module.TextIndex = module._ArrowIndex"
    return [sys.executable, "-c", f"{swap}; import replay_assets.__main__", *arguments]


def through_the_ui(incident, root, reports=ELEVEN):
    """From the launch request to the run's success. The evidence is linked in once the sensor is off."""
    shutil.rmtree(root, ignore_errors=True)
    (root / "day").mkdir(parents=True)
    with DagsterUi(root) as ui:
        ui.stop_sensor()
        (root / "day/data").symlink_to(incident / "data")
        warm(incident / "data")
        started = time.perf_counter()
        assert ui.finish(ui.launch("day", reports)) == "SUCCESS"
        return time.perf_counter() - started, None


def one_round(folder, signals, days):
    """Gives the day whose peer each case is compared with, the case, and its seconds and megabytes."""
    out, peer_out = folder / "out", folder / "peer-out"

    def peer(incident):
        shutil.rmtree(peer_out, ignore_errors=True)
        warm(incident / "data")
        return measure([sys.executable, Path(__file__).with_name("duckdb_peer.py"), incident / "data", peer_out])

    def same_as_peer(result, reports=out):
        assert filecmp.cmpfiles(reports, peer_out, ELEVEN, shallow=False)[0] == list(ELEVEN)
        return result

    usual = generated(folder, "usual-day", signals)
    yield "A usual day", PEER, peer(usual)
    if "usual-day" in days:
        yield "A usual day", "`actions.csv`", first_run(usual, out, ["actions.csv"])
        yield "A usual day", "everything", same_as_peer(first_run(usual, out, REPORTS))
        yield "A usual day", "everything again, after an append", same_as_peer(rerun_after_an_append(usual, out))
    if "recovery" in days:
        result = rerun_after_an_append(usual, out, LOGS)
        yield "A usual day", "everything again, after all three logs grew", same_as_peer(result)
        yield "A usual day", "`done` for one step", record_a_step(usual, out)
    if "floors" in days:
        yield "A usual day", "floor: bare reading", bare_reading(usual)
        result = rerun_after_an_append(generated(folder, "usual-day", SMALL_DAY), out)
        yield "A usual day", f"floor: the same replay among {SMALL_DAY:,} signals, again", result
    if "arrow-index" in days:
        result = first_run(usual, out, REPORTS, with_arrows_index)
        yield "A usual day", "everything, with Arrow's hash table for the IDs", same_as_peer(result)
    if "ui" in days:
        result = through_the_ui(usual, folder / "root")
        yield "A usual day", "the eleven, through the UI", same_as_peer(result, folder / "root/day")
    if "untidy" in days:
        untidy = generated(folder, "untidy", signals)
        yield "A usual day", "everything, untidy files", same_as_peer(first_run(untidy, out, REPORTS))
    for day, case in (
        ("decimal-ticks", "everything, decimal prices on a tick"),
        ("decimal-prices", "everything, decimal prices that nearly all differ"),
        ("whole-day", "everything, all of it replayed"),
    ):
        if day in days:
            yield "A usual day", case, first_run(generated(folder, day, signals), out, REPORTS)
    if "bad-day" in days:
        bad = generated(folder, "bad-day", signals)
        yield "A bad day", PEER, peer(bad)
        yield "A bad day", "the eleven", same_as_peer(first_run(bad, out, ELEVEN))
        if "floors" in days:
            yield "A bad day", "floor: bare reading and the IDs", bare_reading(bad, out / "clordid.csv")
    if "bad-day-book" in days:
        bad = generated(folder, "bad-day", signals)
        yield "A usual day", "everything on a bad day", first_run(bad, out, REPORTS)
        yield "A usual day", "everything on a bad day again, after an append", rerun_after_an_append(bad, out)
        yield "A usual day", "`done` for one step on a bad day", record_a_step(bad, out)


def print_table(signals, results):
    def median(key, column):
        values = [result[column] for result in results[key]]
        return None if None in values else statistics.median(values)

    print(f"\n| {signals:,} signals | Seconds | Range | Against the peer | Peak MB | Against the peer |")
    print("|---|--:|--:|--:|--:|--:|")
    for (day, case), measured in results.items():
        seconds, memory, times = median((day, case), 0), median((day, case), 1), [result[0] for result in measured]
        memory_cells = f"{memory:,.0f} | {memory / median((day, PEER), 1):.2f}" if memory else " | "
        spread, ratio = f"{min(times):.1f} to {max(times):.1f}", seconds / median((day, PEER), 0)
        print(f"| {day}: {case} | {seconds:.1f} | {spread} | {ratio:.2f} | {memory_cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    days = ["usual-day", "recovery", "bad-day", "bad-day-book", "decimal-ticks", "decimal-prices"]
    days += ["untidy", "whole-day", "ui", "arrow-index", "floors"]
    parser.add_argument("--days", nargs="+", choices=days, default=days)
    parser.add_argument("--folder", type=Path, help="keeps the generated incidents for the next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for signals in arguments.signals:
            results = defaultdict(list)
            for _ in range(arguments.rounds):
                for day, case, result in one_round(
                    (arguments.folder or Path(scratch)).absolute(), signals, arguments.days
                ):
                    results[day, case].append(result)
            print_table(signals, results)


if __name__ == "__main__":
    main()
