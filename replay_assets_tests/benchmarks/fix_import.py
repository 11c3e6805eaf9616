"""How fast a FIX log is read and exported, beside simplefix: `python -m replay_assets_tests.benchmarks.fix_import`."""

import argparse
import multiprocessing
import os
import platform
import random
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import simplefix

from replay_assets.evidence.fix import read_fix_logs
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.orchestration.fix_import import import_fix
from replay_assets_tests.evidence.fix.desk import Desk, fix_time

REPLAYED = 1000
SIMPLEFIX_SAMPLE = 50_000


def write_log(path, messages, trading):
    """`trading` of the messages are orders and reports, with a crash near the end. The rest is market data."""
    desk, dice, written, orders = Desk(), random.Random(0), 0, []
    with path.open("wb") as file:

        def flush():
            nonlocal written
            prefix = fix_time(desk.now).encode() + b"000000 : "
            file.writelines(prefix + line + b"\n" for line in desk.lines())
            written += len(desk.messages)
            desk.messages.clear()

        def trade(clordid, terms, step):
            qty, price = terms[2:]
            echoed = {"t1": "ACCOUNT-1", "t15": "KRW", "t59": 0, "t60": fix_time(desk.now)}
            order = desk.new(clordid, terms, t21=1, **echoed)
            echoed |= {"t38": qty, "t40": 2, "t44": price}
            desk.report(order, "0", t6=0, t14=0, t151=qty, **echoed)
            if step % 3 == 0:
                desk.fill(order, t6=price, t14=qty, t151=0, **echoed)
            elif step % 3 == 1:
                cancel = desk.cancel(f"{clordid}-C", order, t1="ACCOUNT-1", t60=fix_time(desk.now))
                desk.report(cancel, "4", t6=0, t14=0, t151=0, **echoed)

        quotes = 0
        while written < messages - 3 * REPLAYED:
            terms = f"{dice.randrange(2000):06}", dice.choice((1, 2)), dice.randrange(1, 500), dice.randrange(9000) * 50
            trade(f"RUN-A-{len(orders):09}", terms, len(orders))
            orders.append(terms)
            while quotes < written * (1 - trading / messages):
                desk.back("X", t262="MD", t268=1, t279=0, t269=0, t55=terms[0], t270=terms[3], t271=terms[2])
                quotes += 1
            flush()
        desk.restart()
        for step in range(len(orders) - REPLAYED, len(orders)):
            trade(f"RUN-B-{step:09}", orders[step], step)
        flush()


def timed_import(log):
    with tempfile.TemporaryDirectory(dir=log.parent) as folder:
        started = time.perf_counter()
        summary = import_fix([log], Path(folder))
        seconds = time.perf_counter() - started
    assert summary.replayed >= REPLAYED
    # Unlike getrusage, this leaves out the parent's memory.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return seconds, peak, summary.messages


def timed_reading(log):
    """What a log that is dropped into a folder costs."""
    started = time.perf_counter()
    read_fix_logs([EvidenceFile.pin(log)])
    return time.perf_counter() - started


def simplefix_rate(log):
    with log.open("rb") as file:
        lines = [line[line.index(b"8=FIX") : -1] for line in islice(file, SIMPLEFIX_SAMPLE)]
    parser, started = simplefix.FixParser(), time.perf_counter()
    for line in lines:
        parser.append_buffer(line)
        assert parser.get_message() is not None
    return len(lines) / (time.perf_counter() - started)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--messages", type=int, default=1_000_000)
    arguments.add_argument("--repeats", type=int, default=5)
    options = arguments.parse_args()
    size = options.messages
    shapes = {
        "Orders and reports": (size, size),
        "A tenth as many": (size // 10, size // 10),
        "The same tenth among market data": (size, size // 10),
        "The same tenth in three times the log": (3 * size, size // 10),
    }
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.", end=" ")
    print(f"Median of {options.repeats} runs. simplefix only parses the first {SIMPLEFIX_SAMPLE:,} messages.\n")
    print("| Log | Messages | MB | simplefix/s | Reading, s | Ratio | Export, s | Ratio | Peak MiB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        for name, shape in shapes.items():
            log = Path(folder) / "fix.log"
            write_log(log, *shape)
            contestants = (timed_import, timed_reading, simplefix_rate)
            rounds = [[fresh.submit(each, log).result() for each in contestants] for _ in range(options.repeats)]
            figures = zip(*((*exported, reading, peer) for exported, reading, peer in rounds), strict=True)
            seconds, peak, messages, reading, peer = map(statistics.median_low, figures)
            timings = " | ".join(f"{each:.2f} | {messages / each / peer:.0f}" for each in (reading, seconds))
            print(
                f"| {name} | {messages:,} | {log.stat().st_size / 1e6:.0f} | {peer:,.0f} | {timings} | {peak:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
