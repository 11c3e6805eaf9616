"""Every step of the analysis, upstream first: sources, the three tables, the book, findings, reports."""

from collections.abc import Iterable

from replay_assets.analysis.chains import find_broken_chains
from replay_assets.analysis.checks import check_evidence
from replay_assets.analysis.duplicates import find_duplicates
from replay_assets.analysis.facts import gather_facts
from replay_assets.analysis.ids import derive_ids
from replay_assets.analysis.proof import prove_fix
from replay_assets.analysis.replay import find_replay
from replay_assets.analysis.timeline import trace_timeline
from replay_assets.analysis.trails import trace_steps
from replay_assets.book import keep_book, link
from replay_assets.evidence.crash import find_crash
from replay_assets.evidence.files.acks import read_acks
from replay_assets.evidence.files.checkpoint import read_checkpoint
from replay_assets.evidence.files.executions import read_executions
from replay_assets.evidence.files.guard_db import read_guard_db
from replay_assets.evidence.files.incident import read_incident, read_provenance
from replay_assets.evidence.files.instruments import read_instruments
from replay_assets.evidence.files.policy import read_policy
from replay_assets.evidence.files.recovery import read_recovery
from replay_assets.evidence.files.sent import read_sent
from replay_assets.evidence.files.signals import read_signals
from replay_assets.evidence.fix import read_fix_logs
from replay_assets.evidence.provenance import gather_provenance
from replay_assets.evidence.tables import gather_messages, gather_signals, gather_valuation, gather_venue_events
from replay_assets.evidence.venues import read_venue_histories
from replay_assets.orchestration.steps import GIVEN, DataStep, ReportStep, SourceStep, Step
from replay_assets.reports import files, schemas
from replay_assets.reports.events import events_jsonl
from replay_assets.reports.page import incident_html
from replay_assets.reports.plot import timeline_svg
from replay_assets.reports.runbook import runbook_en_md, runbook_md

_SOURCES = (
    SourceStep("policy.json", read_policy, "The ID rule, the commit interval and your own field names."),
    SourceStep("checkpoint.json", read_checkpoint, "The last offset that the sender committed, per stream."),
    SourceStep("incident.json", read_incident, "When the sender died and came back."),
    SourceStep("provenance.json", read_provenance, "What `import-fix` reconstructed."),
    SourceStep("signals.jsonl", read_signals, "What the sender was told to do."),
    SourceStep("sent.csv", read_sent, "What it sent."),
    SourceStep("acks.jsonl", read_acks, "The venue's verdicts."),
    SourceStep("executions.jsonl", read_executions, "Fills, busts, and orders that the venue closed."),
    SourceStep("fix_logs", read_fix_logs, "FIX logs and drop copies, with the options in `fix.json`."),
    SourceStep("venue_histories", read_venue_histories, "Orders and fills that a venue exported, in `venue/`."),
    SourceStep("guard_db", read_guard_db, "The guard's record of what was claimed and settled."),
    SourceStep("instruments.csv", read_instruments, "Multipliers and currencies."),
    SourceStep("recovery.csv", read_recovery, "The steps that `replay-assets done` recorded."),
)
_TABLES = (
    DataStep("messages", gather_messages, "One row per order message, in the order of sending."),
    DataStep("venue_events", gather_venue_events, "One row per thing that the venue said."),
    DataStep("signals", gather_signals, "One row per signal, by stream and offset."),
    DataStep("valuation", gather_valuation, "Each instrument's multiplier and currency."),
    DataStep("crash", find_crash, "What made the sender repeat itself, and where each stream stood."),
    DataStep("provenance", gather_provenance, "What each file was taken for, and what was reconstructed."),
)
_BOOK = (
    DataStep("links", link, "One row per message, with its verdict, its signal and the message that it changes."),
    DataStep("book", keep_book, "One row per copy of a touched order, and the plan that puts them right."),
)
_FINDINGS = (
    DataStep("replay", find_replay, "The signals between the checkpoint and the crash, and each commit mode's cost."),
    DataStep("duplicates", find_duplicates, "What went out twice, what was accepted twice, and how long after."),
    DataStep("broken_chains", find_broken_chains, "One row per cancel or replace that named no accepted order."),
    DataStep("checks", check_evidence, "Whether the evidence can be trusted."),
    DataStep("timeline", trace_timeline, "Offset against time, thinned to a few hundred points."),
    DataStep("facts", gather_facts, "All that the runbooks and the page say, in no language."),
    DataStep("trails", trace_steps, "One row per signal, message and venue event of an order that has a step."),
    DataStep("fix_proof", prove_fix, "This incident's messages replayed under the recommended fix."),
    DataStep("ids", derive_ids, "One row per signal, with its deterministic ID."),
)
_REPORTS = (
    ReportStep("actions.csv", files.actions_csv, "One row per recovery step, in order.", schemas.ACTIONS),
    ReportStep("incident.html", incident_html, "The page to work from: the status, the whole plan, and why."),
    ReportStep("book.csv", files.book_csv, "One row per copy of a touched order.", schemas.BOOK),
    ReportStep("exposure.csv", files.exposure_csv, "One row per position at risk.", schemas.EXPOSURE),
    ReportStep("outcome.csv", files.outcome_csv, "One row per position that traded in excess.", schemas.OUTCOME),
    ReportStep("broker.csv", files.broker_csv, "One row per excess fill, for a bust request.", schemas.BROKER),
    ReportStep("crash.txt", files.crash_txt, "Which run crashed, and the range that a restart reads again."),
    ReportStep("streams.csv", files.streams_csv, "One row per stream, with its replay range.", schemas.STREAMS),
    ReportStep("replay.csv", files.replay_csv, "One row per order signal in the replay range.", schemas.REPLAY),
    ReportStep("replay.txt", files.replay_txt, "The size and value of the replay range."),
    ReportStep("dup.csv", files.dup_csv, "One row per message that the venue accepted again.", schemas.DUP),
    ReportStep("dup.txt", files.dup_txt, "How many messages were accepted twice, and their value."),
    ReportStep("modes.csv", files.modes_csv, "One row per commit mode: orders repeated and lost.", schemas.MODES),
    ReportStep("broken.csv", files.broken_csv, "One row per cancel or replace with a broken chain.", schemas.BROKEN),
    ReportStep("broken.txt", files.broken_txt, "How many chains broke, by reason."),
    ReportStep("window.txt", files.window_txt, "The slowest repeat, and the dedup window that covers it."),
    ReportStep("timeline.svg", timeline_svg, "Offset against time for each run."),
    ReportStep("runbook.md", runbook_md, "What happened, what it costs and what to do, in Korean."),
    ReportStep("runbook.en.md", runbook_en_md, "What happened, what it costs and what to do, in English."),
    ReportStep("events.jsonl", events_jsonl, "One line per finding, as an event for RabbitMQ."),
    ReportStep("idcheck.txt", files.idcheck_txt, "Deterministic IDs against the IDs that were sent."),
    ReportStep("clordid.csv", files.clordid_csv, "One row per order signal, with its ID.", schemas.CLORDID),
)

STEPS: dict[str, Step] = {step.name: step for step in (*_SOURCES, *_TABLES, *_BOOK, *_FINDINGS, *_REPORTS)}
SOURCES = tuple(step.name for step in _SOURCES)
REPORTS = tuple(step.name for step in _REPORTS)
MESSAGES, SIGNALS, LINKS, BOOK, CHECKS, IDS = "messages", "signals", "links", "book", "checks", "ids"
DUPLICATES, FIX_PROOF = "duplicates", "fix_proof"

_BY_PARAMETER = {step.parameter: step.name for step in STEPS.values()}


def inputs_of(name: str) -> list[str]:
    return [_BY_PARAMETER[parameter] for parameter in STEPS[name].parameters if parameter not in GIVEN]


def with_upstream(names: Iterable[str]) -> list[str]:
    """These steps and all that they need, upstream first."""
    needed = set(names)
    for step in reversed(STEPS.values()):
        if step.name in needed:
            needed.update(inputs_of(step.name))
    return [name for name in STEPS if name in needed]
