"""The `replay-assets` command: arguments in, summary out. Heavy imports wait until a command needs them."""

import argparse
import dataclasses
import gc
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from replay_assets import EvidenceError, UsageError, analyze
from replay_assets.progress import Progress
from replay_assets.samples import write_sample
from replay_assets.simulation import DEFAULT_KIND, SCENARIOS

_FAILED, _BAD_USAGE, _NOT_PUBLISHED, _INTERRUPTED = 1, 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(arguments.command(arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except UsageError as error:
        return _fail(error, _BAD_USAGE)
    except EvidenceError as error:
        return _fail(error, _FAILED)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, _FAILED)


def _fail(message: object, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="replay-assets",
        description="After an order sender crashes and replays: what went out twice, what it costs, what to cancel.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="analyse an incident and write its reports")
    run.add_argument("incident", type=Path, metavar="INCIDENT", help="a folder with the evidence in it or in its data/")
    run.add_argument("--out", type=Path, metavar="DIR", help="where the reports go (default: INCIDENT)")
    run.add_argument("--only", type=_names, metavar="FILE,FILE", help="write just these reports")
    run.set_defaults(command=_run, publish=True)

    demo = commands.add_parser("demo", help="generate the sample incident and analyse it")
    demo.add_argument("incident", type=Path, nargs="?", default=Path("demo-incident"), metavar="DIR")
    demo.set_defaults(command=_demo, out=None, only=None, publish=False)

    generate = commands.add_parser(
        "generate",
        help="write a simulated incident",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="kinds:\n" + "\n".join(f"  {kind:<17}{scenario.description}" for kind, scenario in SCENARIOS.items()),
    )
    generate.add_argument("incident", type=Path, metavar="DIR")
    generate.add_argument(
        "--kind", choices=SCENARIOS, default=DEFAULT_KIND, metavar="KIND", help="default: %(default)s"
    )
    generate.add_argument(
        "--signals", type=int, default=SCENARIOS[DEFAULT_KIND].signals, metavar="N", help="default: %(default)s"
    )
    generate.add_argument("--seed", type=int, default=0, help="another number gives other orders")
    generate.set_defaults(command=_generate)

    fix = commands.add_parser("import-fix", help="make an incident from a FIX engine's message logs")
    fix.add_argument("logs", type=Path, nargs="+", metavar="LOG", help="plain or gzipped")
    fix.add_argument("--out", type=Path, required=True, metavar="INCIDENT", help="evidence goes to INCIDENT/data/")
    fix.add_argument("--crashed-at", metavar="TIME", help="picks the crash, where there are several")
    fix.add_argument("--sender", metavar="COMPID", help="whose orders to read, where several send")
    offsets = fix.add_mutually_exclusive_group()
    offsets.add_argument("--offset-tag", type=int, metavar="N", help="the tag that holds the signal's offset")
    offsets.add_argument("--offset-pattern", metavar="REGEX", help="finds the signal's offset in the ClOrdID")
    fix.add_argument("--force", action="store_true", help="replace evidence that is already there")
    fix.set_defaults(command=_import_fix)

    ui = commands.add_parser("ui", help="open the Dagster UI over a folder of incidents")
    ui.add_argument("root", type=Path, nargs="?", metavar="ROOT", help="default: $REPLAY_INCIDENTS, or incidents")
    ui.add_argument("--port", type=int, default=3000, help="on 127.0.0.1 (default: %(default)s)")
    ui.set_defaults(command=_ui)

    for command in (run, demo, fix):
        command.add_argument("--json", action="store_true", help="print the summary as JSON")
    return parser


def _names(written: str) -> list[str]:
    return [name.strip() for name in written.split(",") if name.strip()]


def _run(arguments: argparse.Namespace) -> int:
    # Importing Dagster makes a million objects, which the collector would walk again and again to free nothing.
    gc.set_threshold(200_000)
    with Progress() as progress:
        summary = analyze(
            arguments.incident, arguments.out, only=arguments.only, publish=arguments.publish, progress=progress
        )
    gc.freeze()
    print(json.dumps(summary.as_json(), indent=2) if arguments.json else summary, flush=True)
    if summary.publication_error:
        return _fail(f"the reports are written, but publishing failed: {summary.publication_error}", _NOT_PUBLISHED)
    return 0


def _demo(arguments: argparse.Namespace) -> int:
    write_sample(arguments.incident)
    return _run(arguments)


def _generate(arguments: argparse.Namespace) -> int:
    try:
        scenario = dataclasses.replace(SCENARIOS[arguments.kind], signals=arguments.signals, seed=arguments.seed)
    except ValueError as error:
        raise UsageError(str(error)) from None
    write_sample(arguments.incident, scenario)
    print(f"Wrote {scenario.signals:,} signals to {arguments.incident / 'data'}")
    return 0


def _import_fix(arguments: argparse.Namespace) -> int:
    from pydantic import ValidationError

    from replay_assets.evidence.fix import ImportOptions, import_fix
    from replay_assets.evidence.layout import EVIDENCE_FILES

    try:
        options = ImportOptions(**{name: getattr(arguments, name) for name in ImportOptions.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}") from None
    if beside := [name for name in EVIDENCE_FILES if (arguments.out / name).exists()]:
        raise UsageError(f"{arguments.out} already holds {', '.join(beside)}; name a new folder")
    summary = import_fix(arguments.logs, arguments.out / "data", options, overwrite=arguments.force)
    next_step = f"{'Next:':<17}replay-assets run {arguments.out}"
    print(summary.model_dump_json(indent=2) if arguments.json else f"{summary.describe()}\n{next_step}")
    return 0


def _ui(arguments: argparse.Namespace) -> int:
    from replay_assets.orchestration.ui import serve

    serve(arguments.root, arguments.port)
    return 0
