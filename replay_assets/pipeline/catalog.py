"""Every step of the analysis, upstream first."""

from collections.abc import Iterable

from replay_assets.analysis import figures
from replay_assets.analysis.chains import find_broken_chains
from replay_assets.analysis.checks import check_evidence
from replay_assets.analysis.copies import trace_copies
from replay_assets.analysis.crash import find_crash
from replay_assets.analysis.credits import credit_executions
from replay_assets.analysis.duplicates import find_duplicates
from replay_assets.analysis.exposure import measure_exposure
from replay_assets.analysis.facts import gather_facts
from replay_assets.analysis.ids import find_id_collisions
from replay_assets.analysis.modes import compare_modes
from replay_assets.analysis.plan import plan_recovery
from replay_assets.analysis.proof import prove_fix
from replay_assets.analysis.repeats import find_repeats, size_window
from replay_assets.analysis.replay import replay_range
from replay_assets.analysis.timeline import trace_timeline
from replay_assets.analysis.verdicts import match_verdicts
from replay_assets.evidence.acks import read_acks
from replay_assets.evidence.checkpoint import read_checkpoint
from replay_assets.evidence.executions import read_executions
from replay_assets.evidence.incident import read_incident, read_provenance
from replay_assets.evidence.policy import read_policy
from replay_assets.evidence.sent import read_sent
from replay_assets.evidence.signals import read_signals
from replay_assets.pipeline.steps import DataStep, EvidenceStep, ReportStep, Step
from replay_assets.reports import files, schemas
from replay_assets.reports.events import events_jsonl
from replay_assets.reports.plot import timeline_svg
from replay_assets.reports.runbook import runbook_en_md, runbook_md

_EVIDENCE = (
    EvidenceStep("policy", read_policy, "The ID rule, the commit interval and the window's margin.", "policy.json"),
    EvidenceStep("checkpoint", read_checkpoint, "The last offset that the sender committed.", "checkpoint.json"),
    EvidenceStep("incident", read_incident, "When the sender died and came back.", "incident.json"),
    EvidenceStep("provenance", read_provenance, "What was reconstructed from a FIX log.", "provenance.json"),
    EvidenceStep("signals", read_signals, "One row per signal, with its deterministic ID.", "signals.jsonl"),
    EvidenceStep("sent", read_sent, "One row per order message, in the order of sending.", "sent.csv"),
    EvidenceStep("acks", read_acks, "One row per verdict from the venue.", "acks.jsonl"),
    EvidenceStep("executions", read_executions, "One row per fill, bust or close; may be absent.", "executions.jsonl"),
)
_FINDINGS = (
    DataStep("crash", find_crash, "The run that crashed and the one that resumed.", figures.crash_figures),
    DataStep("verdicts", match_verdicts, "One row per sent message, with the venue's verdict."),
    DataStep("repeats", find_repeats, "One row per message of an offset that went out more than once."),
    DataStep("replay_range", replay_range, "One row per signal between the checkpoint and the crash."),
    DataStep("id_collisions", find_id_collisions, "One row per order signal that shares its deterministic ID."),
    DataStep("duplicates", find_duplicates, "One row per message that was accepted after its offset's first."),
    DataStep("broken_chains", find_broken_chains, "One row per cancel or replace that named no accepted order."),
    DataStep("commit_modes", compare_modes, "One row per commit mode, with its cost in this crash."),
    DataStep("dedup_window", size_window, "How long to remember a sent ID.", figures.window_figures),
    DataStep("credits", credit_executions, "One row per execution, with the message whose ID it carries."),
    DataStep("copies", trace_copies, "One row per sent message, with the copy of an order that it made or changed."),
    DataStep("plan", plan_recovery, "One row per recovery step, with what it takes off the books."),
    DataStep("exposure", measure_exposure, "One row per symbol with excess fills or surplus live orders."),
    DataStep(
        "fix_proof", prove_fix, "This incident's messages replayed under the recommended fix.", figures.proof_figures
    ),
    DataStep("timeline", trace_timeline, "Offset against time, thinned to a few hundred points."),
    DataStep("evidence_checks", check_evidence, "Whether the evidence can be trusted.", figures.check_figures),
    DataStep("facts", gather_facts, "All that the runbooks say, in no language."),
)
_REPORTS = (
    ReportStep("crash.txt", files.crash_txt, "Which run crashed, and the range that a restart reads again."),
    ReportStep("replay.csv", files.replay_csv, "One row per order signal in the replay range.", schemas.REPLAY),
    ReportStep("replay.txt", files.replay_txt, "The size and value of the replay range."),
    ReportStep(
        "clordid.csv", files.clordid_csv, "One row per order signal, with its deterministic ID.", schemas.CLORDID
    ),
    ReportStep("idcheck.txt", files.idcheck_txt, "Deterministic IDs against the IDs that were sent."),
    ReportStep("dup.csv", files.dup_csv, "One row per message that the venue accepted again.", schemas.DUP),
    ReportStep("dup.txt", files.dup_txt, "How many messages were accepted twice, and their value."),
    ReportStep("modes.csv", files.modes_csv, "One row per commit mode: orders repeated and lost.", schemas.MODES),
    ReportStep("broken.csv", files.broken_csv, "One row per cancel or replace with a broken chain.", schemas.BROKEN),
    ReportStep("broken.txt", files.broken_txt, "How many chains broke, by reason."),
    ReportStep("window.txt", files.window_txt, "The slowest repeat, and the dedup window that covers it."),
    ReportStep("actions.csv", files.actions_csv, "One row per recovery step, in order.", schemas.ACTIONS),
    ReportStep(
        "exposure.csv", files.exposure_csv, "One row per affected symbol, with its worst case.", schemas.EXPOSURE
    ),
    ReportStep("timeline.svg", timeline_svg, "Offset against time for each run."),
    ReportStep("runbook.md", runbook_md, "What happened, what it costs and what to do, in Korean."),
    ReportStep("runbook.en.md", runbook_en_md, "What happened, what it costs and what to do, in English."),
    ReportStep("events.jsonl", events_jsonl, "One line per finding, as an event for RabbitMQ."),
)

STEPS: dict[str, Step] = {step.name: step for step in (*_EVIDENCE, *_FINDINGS, *_REPORTS)}
REPORTS = tuple(step.name for step in _REPORTS)


def with_upstream(names: Iterable[str]) -> list[str]:
    """These steps and all that they need, upstream first."""
    needed = set(names)
    for step in reversed(STEPS.values()):
        if step.name in needed:
            needed.update(step.inputs)
    return [name for name in STEPS if name in needed]


def nearest_inputs(step: Step) -> list[str]:
    """The inputs that no other input descends from: the same ancestors, in a graph with few enough edges to read."""
    implied = {above for name in step.inputs for above in with_upstream(STEPS[name].inputs)}
    return [name for name in step.inputs if name not in implied]
