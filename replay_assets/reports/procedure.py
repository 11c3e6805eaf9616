"""What to do: the status, the first thing, and how each step is taken and recorded."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

import pandas as pd

from replay_assets.analysis.checks import Check
from replay_assets.analysis.facts import Facts, rank_steps
from replay_assets.model.crash import Cause, Crash, StreamCrash
from replay_assets.model.findings import PLAN, Action, Book, Reason, Status, Step
from replay_assets.model.provenance import Caveat, Provenance
from replay_assets.reports.blocks import Block, Grid, Paragraph, instrument_cell, largest_of, offset_cell, side_cell
from replay_assets.reports.check_texts import CHECK_TEXTS, example_text, failure_sentence
from replay_assets.reports.wording import Code, Phrase, code, say

STEPS_SHOWN = 15
ALL_CLEAR = say("now.reconcile")

_GRAVE_CAVEATS = ("digit_sides", "times_without_seconds")
_ON_THE_BOOK = {"live": "--qty FILLED", "ended": "--qty FILLED --ended"}
_DISMISSED = "--result dismissed"
# For each kind of query, its answers and the options of `replay-assets done` that record them.
_ANSWERS: dict[str, dict[str, str]] = {
    Reason.NO_VERDICT: {
        "accepted": "--qty FILLED",
        "accepted_and_ended": "--qty FILLED --ended",
        "refused": "--result rejected",
        "never_got": "--result not_found",
    },
    Reason.MAY_HAVE_ENDED: _ON_THE_BOOK,
    Reason.FILLS_UNKNOWN: _ON_THE_BOOK,
    Reason.STEP_REFUSED: {"try_again": "", "ended": _ON_THE_BOOK["ended"], "leave": _DISMISSED},
    Reason.POSSIBLE_DUPLICATE: {"repeat": "", "own_order": _DISMISSED},
    Reason.OTHER_TERMS: {"checked": ""},
    Reason.TARGET_UNKNOWN: {"checked": ""},
    Reason.NOT_IN_LOG: {"checked": ""},
    Reason.BEFORE_LOG: {"checked": "", "never_got": "--result not_found"},
    Reason.FILL_TIME_UNKNOWN: {"filled_after": "", "filled_before": _DISMISSED},
    Reason.PERHAPS_UNWOUND: {"was_unwind": "", "own_order": _DISMISSED},
    Reason.PERHAPS_SENT: {"was_missed_order": "", "own_order": _DISMISSED},
}
_RESULTS: dict[str, dict[str, str]] = {
    Action.CANCEL: {"cancelled": "", "cancelled_less": "--qty QTY_CANCELLED", "step_refused": "--result rejected"},
    Action.REPLACE: {"replaced": "--clordid NEW_ID", "step_refused": "--result rejected"},
    Action.UNWIND: {"unwound": "--qty QTY --price PRICE --fee FEE", "kept": _DISMISSED},
    Action.SEND: {"sent": "", "step_refused": "--result rejected", "not_wanted": _DISMISSED},
}


@dataclass(frozen=True)
class Instruction:
    """One numbered item of the recovery procedure."""

    lead: Paragraph
    blocks: list[Block] = field(default_factory=list)


def done_command(incident: str, *arguments: str) -> str:
    folder = f"./{incident}" if incident.startswith("-") else incident
    return shlex.join(["replay-assets", "done", folder, *arguments])


def outcomes(action: str, reason: str) -> list[tuple[Phrase, str]]:
    """How a step can end, and the options that record each."""
    table = _ANSWERS[reason] if action == Action.QUERY else _RESULTS[action]
    return [(say(f"answer.{name}"), options) for name, options in table.items()]


def status_line(book: Book) -> Paragraph:
    counts = book.plan["action"].value_counts()
    kinds = tuple(say(f"count.{action}", n=int(counts[action])) for action in Action if counts.get(action))
    return [
        say("status.steps", n=len(book.plan), kinds=kinds) if kinds else None,
        say("status.working", n=len(book.working)) if len(book.working) else None,
        say("status.in_flight", n=book.in_flight) if book.in_flight else None,
        say("status.nothing_left") if book.status == Status.CLOSED else None,
        say("status.unsettled") if book.status == Status.IN_DOUBT else None,
    ]


def first_thing(book: Book, crash: Crash, provenance: Provenance, checks: list[Check]) -> Paragraph:
    if before_restart := _before_restart(crash):
        return before_restart
    if book.status != Status.CLOSED:
        return [say("now.stop_one" if crash.cause == Cause.TWO_SENDERS else "now.hold"), _then(book)]
    if any(check.failures for check in checks):
        return [say("now.see_checks")]
    return [ALL_CLEAR if provenance.shows_fills else say("now.check_fills")]


def streams_to_be_replayed(crash: Crash) -> list[StreamCrash]:
    """Those that the sender, which is still down, would read again."""
    return [stream for stream in crash.streams if _is_down(crash) and stream.replay_from <= stream.replay_to]


def _is_down(crash: Crash) -> bool:
    return crash.cause == Cause.CRASH and crash.resumed_run is None


def _before_restart(crash: Crash) -> Paragraph:
    streams = streams_to_be_replayed(crash)
    advice = [_checkpoint_to_set(streams)] if streams else []
    if _is_down(crash) and not all(stream.is_stated for stream in crash.streams):
        advice.append(say("checkpoint.unknown"))
    return [say("now.keep_down"), *advice] if advice else []


def _checkpoint_to_set(streams: list[StreamCrash]) -> Phrase:
    def setting(stream: StreamCrash) -> Phrase:
        kind = "next_offset" if stream.is_next_offset else "committed_offset"
        value = say(f"checkpoint.{kind}", last=stream.last_sent_offset, next=stream.last_sent_offset + 1)
        return say("checkpoint.in_stream", value=value, stream=stream.stream) if stream.stream else value

    return say("checkpoint.set", settings=tuple(map(setting, streams)))


def _then(book: Book) -> Phrase:
    if len(book.plan):
        return say("now.take_steps" if book.status == Status.OPEN else "now.ask")
    return say("now.wait" if len(book.working) or book.in_flight else "now.read_notes")


def warnings(facts: Facts, checks: list[Check]) -> Iterator[Paragraph]:
    """What could make the plan wrong. A side that was read the wrong way round does the most harm."""
    for grave in _GRAVE_CAVEATS:
        yield from ([say(f"note.{grave}"), caveat] for caveat in facts.provenance.caveats if caveat.code == grave)
    yield from ([say("note.check_failed"), *check_failure(check)] for check in checks if check.failures)
    if symbols := facts.symbols_without_multiplier:
        yield [say("note.no_multiplier", n=len(symbols), symbols=tuple(symbols[:5]))]


def notes(provenance: Provenance) -> Iterator[Paragraph]:
    """What was assumed or reconstructed."""
    yield from ([say("note.label"), caveat] for caveat in provenance.caveats if caveat.code not in _GRAVE_CAVEATS)
    if parts := tuple(say(f"part.{part}") for part in provenance.reconstructed):
        only_sent = say("note.only_what_was_sent") if "signals" in provenance.reconstructed else None
        yield [say("note.reconstructed", parts=parts), only_sent]


def check_failure(check: Check) -> Paragraph:
    sentence = Caveat(code=check.name, en=failure_sentence(check, "en"), ko=failure_sentence(check, "ko"))
    return [sentence, say("note.example", example=example) if (example := example_text(check)) else None]


def check_question(check: Check) -> Caveat:
    return Caveat(code=check.name, en=CHECK_TEXTS[check.name].asks, ko=CHECK_TEXTS[check.name].asks_ko)


def instructions(facts: Facts, incident: str) -> Iterator[Instruction]:
    book, as_of = facts.book, facts.provenance.as_of
    if before_restart := _before_restart(facts.crash):
        yield Instruction(before_restart)
    if book.status != Status.CLOSED:
        yield Instruction([say("do.confirm_book", at=as_of)])
    if not facts.provenance.shows_fills:
        yield Instruction([say("do.check_fills")])
    if len(book.plan):
        yield Instruction([say("do.record")], [[Code(done_command(incident, "ACTION_ID"))], [say("do.record_options")]])
    for action in Action:
        if len(steps := facts.steps[facts.steps["action"] == action]):
            yield _steps_of(action, steps)
    yield from unwinds_to_watch(book)
    yield Instruction([last_thing(facts)])


def unwinds_to_watch(book: Book) -> Iterator[Instruction]:
    """Those that are working or went too far. They are no steps of the plan."""
    for name, steps in (("working", book.working), ("overdone", book.overdone)):
        if len(steps):
            shown = step_cells(rank_steps(steps).head(STEPS_SHOWN))
            grid = Grid.of(cells | {"action": None, "why": None} for cells in shown)
            yield Instruction([say(f"do.{name}", n=len(steps))], [grid, largest_of(len(shown), len(steps))])


def last_thing(facts: Facts) -> Phrase:
    return say("do.close", at=facts.provenance.as_of) if facts.book.status == Status.CLOSED else say("do.release")


def _steps_of(action: Action, steps: pd.DataFrame) -> Instruction:
    shown = step_cells(steps.head(STEPS_SHOWN))
    blocks: list[Block] = [Grid.of(cells | {"action": None} for cells in shown)]
    if len(steps) > len(shown):
        blocks.append([say("do.others", n=len(steps) - len(shown))])
    for reason in steps["reason"].unique() if action == Action.QUERY else [""]:
        blocks.append([say("do.answers", why=say(f"why.{reason}")), say(f"reason.{reason}")] if reason else [])
        ways = outcomes(action, reason)
        blocks.append(
            Grid.of({"result": meaning, "options": code(add) or say("do.no_option")} for meaning, add in ways)
        )
    return Instruction([say(f"do.{action}", n=len(steps)), say(f"how.{action}")], blocks)


def step_cells(ranked: pd.DataFrame) -> list[dict[str, object]]:
    return [_cells(step, at_risk) for step, at_risk in zip(PLAN.rows(ranked), ranked["at_risk"], strict=True)]


def _cells(step: Step, at_risk: Decimal | None) -> dict[str, object]:
    return {
        "action": say(f"action.{step.action}"),
        "action_id": code(step.action_id),
        "account": code(step.account),
        "session": code(step.session),
        "instrument": instrument_cell(step.symbol, step.instrument),
        "side": side_cell(step.side),
        "qty": step.qty,
        "order_qty": step.order_qty if step.action == Action.REPLACE else None,
        "price": say("cell.stop", limit=step.price, stop=step.stop_px) if step.stop_px else step.price,
        "clordid": code(step.clordid),
        "order_id": code(step.order_id),
        "at_risk": say("money.unknown") if at_risk is None else at_risk or None,
        "currency": step.currency,
        "why": (
            say(f"why.{step.reason}"),
            *([say("why.shares_id")] if step.shares_id else []),
            *([say("why.inferred")] if step.basis == "inferred" else []),
        ),
        "stream": code(step.stream),
        "offset": offset_cell(step.offset),
    }
