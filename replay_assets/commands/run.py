"""`replay-assets run` and `demo`."""

import argparse
import gc
import json
import sys
from pathlib import Path

from replay_assets import analyze
from replay_assets.commands import NOT_PUBLISHED, Commands, add_json_option, fail
from replay_assets.progress import Progress
from replay_assets.samples import write_sample


def add_to(commands: Commands) -> None:
    command = commands.add_parser("run", help="analyse an incident and write its reports")
    add_incident_arguments(command)
    command.add_argument("--only", type=_names, metavar="FILE,FILE", help="write just these reports")

    demo = commands.add_parser("demo", help="generate the sample incident and analyse it")
    demo.add_argument("incident", type=Path, nargs="?", default=Path("demo-incident"), metavar="DIR")
    add_json_option(demo)
    demo.set_defaults(command=_demo, out=None, only=None, publish=False)


def add_incident_arguments(command: argparse.ArgumentParser) -> None:
    """Those that `run` reads."""
    command.add_argument("incident", type=Path, metavar="INCIDENT", help="a folder with the evidence, or with data/")
    command.add_argument("--out", type=Path, metavar="DIR", help="where the reports go (default: INCIDENT)")
    add_json_option(command)
    command.set_defaults(command=run, only=None, publish=True)


def run(arguments: argparse.Namespace) -> int:
    # Importing Dagster makes a million objects, which the collector would walk again and again to free nothing.
    gc.set_threshold(1_000_000)
    # The threads that parse need the GIL often and briefly, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0001)
    with Progress() as progress:
        summary = analyze(
            arguments.incident, arguments.out, only=arguments.only, publish=arguments.publish, progress=progress
        )
    gc.freeze()
    print(json.dumps(summary.as_json(), indent=2) if arguments.json else summary, flush=True)
    if summary.publication_error:
        return fail(f"the reports are written, but publishing failed: {summary.publication_error}", NOT_PUBLISHED)
    return 0


def _names(written: str) -> list[str]:
    return [name.strip() for name in written.split(",") if name.strip()]


def _demo(arguments: argparse.Namespace) -> int:
    write_sample(arguments.incident)
    return run(arguments)
