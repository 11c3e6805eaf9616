"""Would the fix have held? This incident's own messages, played through the real guard and through a mere window."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from replay_assets.analysis.duplicates import Duplicates
from replay_assets.columns.arrays import Ints, to_text
from replay_assets.columns.rows import flag_rows, follow, holds_at, roots, rows_of
from replay_assets.guard import Guard
from replay_assets.guard.venues import VENUES, Venue, misfit, shaped
from replay_assets.model.evidence import MESSAGES
from replay_assets.model.findings import Links, Verdict
from replay_assets.model.id_rule import IdRule
from replay_assets.model.provenance import Provenance
from replay_assets.model.settings import Policy
from replay_assets.model.signal_ids import SignalIds

# A whole day may have been replayed. Beyond this many signals, a trial takes an even sample of them.
_MOST_SIGNALS = 500
_LONGER_BY_SEC = 60
# Which rule names the claims changes no answer, and the policy's own may be one that the guard refuses.
_RULE = IdRule(fields=("stream", *IdRule.fields))
_SETTLED_AS: dict[str, Any] = {Verdict.REJECTED: "rejected", Verdict.NEVER_ARRIVED: "not_found"}
_UNSETTLED = (Verdict.UNKNOWN, Verdict.IN_FLIGHT)


@dataclass(frozen=True)
class Trial:
    """Of the repeats that were tried: how many each remedy lets out, and how many the guard holds for a query."""

    repeats: int
    past_window: int
    past_guard: int
    in_doubt: int


@dataclass(frozen=True)
class FixProof:
    repeated_messages: int
    as_it_happened: Trial
    # The same, with each restart later by `longer_by_sec`, and the guard's record pruned meanwhile.
    longer_outage: Trial
    longer_by_sec: Decimal
    # A run that starts when the evidence ends, and reads every signal that was sent again.
    lost_checkpoint: Trial
    # The size of the sample, where the incident has more signals than that.
    sample: int | None
    broken_chains_left: int
    sent_ids_follow_rule: bool
    venue: str | None
    profile: Venue | None
    # Whether the venue takes the IDs of the policy's rule: as they are, and once the guard has shaped them.
    fits_venue: bool
    fits_when_shaped: bool


@dataclass(frozen=True)
class _Send:
    run: str | None
    time: int
    signal: dict[str, Any]
    verdict: str

    @property
    def key(self) -> tuple[str, int]:
        return self.signal["stream"], self.signal["offset"]


def prove_fix(
    signals: pd.DataFrame,
    messages: pd.DataFrame,
    links: Links,
    duplicates: Duplicates,
    policy_json: Policy,
    provenance: Provenance,
) -> FixProof:
    repeat_rows, is_first = (duplicates.repeats[name].to_numpy() for name in ("row", "is_first"))
    firsts = np.flatnonzero(messages["offset"].notna().to_numpy() & ~flag_rows(repeat_rows[~is_first], len(messages)))
    tried = np.isin(np.cumsum(is_first) - 1, _sample(np.arange(is_first.sum())))
    sends = _sends(messages, links, np.sort(repeat_rows[tried]))
    day = _sends(messages, links, _sample(firsts))
    end = max((send.time for send in day + sends), default=0)
    day_again = [_Send("again", end, send.signal, Verdict.ACCEPTED) for send in day]
    window = duplicates.window.recommended_window_sec
    longer_by = window + _LONGER_BY_SEC
    venue = provenance.venue
    return FixProof(
        repeated_messages=int((~is_first).sum()),
        as_it_happened=_try(sends, window),
        longer_outage=_try(sends, window, longer_by),
        longer_by_sec=longer_by,
        lost_checkpoint=_try(day + day_again, window, duplicates.window.outage_sec or Decimal(0)),
        sample=_MOST_SIGNALS if len(firsts) > _MOST_SIGNALS else None,
        broken_chains_left=_broken_under_stable_ids(messages, links, firsts),
        sent_ids_follow_rule=_follow_rule(
            messages, links, SignalIds(signals, policy_json), np.append(repeat_rows[tried], _sample(firsts))
        ),
        venue=venue,
        profile=VENUES.get(venue or ""),
        fits_venue=misfit(policy_json.id_rule, venue) is None,
        fits_when_shaped=misfit(shaped(policy_json.id_rule, venue), venue) is None,
    )


def _sample(rows: Ints) -> Ints:
    return rows.take(np.linspace(0, len(rows) - 1, min(len(rows), _MOST_SIGNALS)).round().astype(np.int64))


def _sends(messages: pd.DataFrame, links: Links, rows: Ints) -> list[_Send]:
    """A signal that goes to several accounts is a signal in a stream of each. Its terms are its first message's."""
    signals: dict[tuple[str, int | None], dict[str, Any]] = {}
    sends = []
    for message, verdict in zip(MESSAGES.rows(messages.take(rows)), links.messages["verdict"].take(rows), strict=True):
        stream = repr((message.stream, message.account, message.part))
        terms = {"symbol": repr(message.symbol), "side": repr(message.side), "qty": abs(message.qty or 0)}
        signal = {"stream": stream, "offset": message.offset, "intent": message.msg_type} | terms
        sends.append(
            _Send(message.run_id, message.sent_at, signals.setdefault((stream, message.offset), signal), verdict)
        )
    return sends


def _try(sends: Sequence[_Send], window_sec: Decimal, later_by_sec: Decimal | None = None) -> Trial:
    """A message that follows one which never arrived is no repeat, and both remedies should let it out."""
    window, later_by = int(window_sec.scaleb(9)), int((later_by_sec or 0) * 10**9)
    restarts = {run: number for number, run in enumerate(dict.fromkeys(send.run for send in sends))}
    let_out_at: dict[tuple[str, int], int] = {}
    repeats = past_window = 0
    states: Counter[str] = Counter()
    for send, state in zip(sends, _guarded(sends, prunes=later_by_sec is not None), strict=True):
        time = send.time + restarts[send.run] * later_by
        if send.key in let_out_at:
            repeats += 1
            states[state] += 1
            if time - let_out_at[send.key] > window:
                past_window += 1
                let_out_at[send.key] = time
        elif send.verdict != Verdict.NEVER_ARRIVED:
            let_out_at[send.key] = time
    return Trial(repeats, past_window, states["new"], states["in_doubt"])


def _guarded(sends: Sequence[_Send], *, prunes: bool) -> Iterator[str]:
    """The guard's answer to each. It reads no clock, so the worst that time can do is have it prune all it may."""
    runs: set[str | None] = set()
    highest: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as scratch, Guard(Path(scratch, "sent.db"), _RULE, durable=False) as guard:
        for batch in _batches(sends):
            if prunes and batch[0].run not in runs:
                runs.add(batch[0].run)
                for stream, offset in highest.items():
                    guard.prune(offset, stream=stream)
            claims = guard.claim_many(send.signal for send in batch)
            guard.settle_many(
                (claim.clordid, _SETTLED_AS.get(send.verdict, "accepted"))
                for send, claim in zip(batch, claims, strict=True)
                if claim.state == "new" and send.verdict not in _UNSETTLED
            )
            highest.update(send.key for send in batch)
            yield from (claim.state for claim in claims)


def _batches(sends: Sequence[_Send]) -> Iterator[list[_Send]]:
    """Stretches of one run in which no signal comes twice, so that no answer depends on another in its batch."""
    for _, of_run in groupby(sends, attrgetter("run")):
        batch: dict[tuple[str, int], _Send] = {}
        for send in of_run:
            if send.key in batch:
                yield list(batch.values())
                batch = {}
            batch[send.key] = send
        yield list(batch.values())


def _follow_rule(messages: pd.DataFrame, links: Links, rule: SignalIds, tried: Ints) -> bool:
    signal_rows = links.messages["signal"].to_numpy()
    rows = tried[signal_rows[tried] >= 0]
    return len(rows) > 0 and bool(to_text(messages["clordid"].take(rows)).equals(rule.at(signal_rows[rows])))


def _broken_under_stable_ids(messages: pd.DataFrame, links: Links, firsts: Ints) -> int:
    """Only each signal's first message goes out, and names the right ID.

    It keeps its verdict, unless it was rejected while its own chain was broken: then it fares as its target does.
    """
    signal_rows = links.messages["signal"].to_numpy()
    first_message = np.full(len(links.signals) + 1, -1, np.int32)
    first_message[signal_rows[firsts]] = firsts
    is_first = flag_rows(firsts, len(messages))

    def targets_of(changes: Ints) -> Ints:
        return follow(first_message[:-1], follow(links.signals["ref"].to_numpy(), signal_rows[changes]))

    is_change = is_first & (messages["msg_type"] != "new").to_numpy()
    stands = (links.messages["verdict"] != Verdict.REJECTED).to_numpy(copy=True)
    following = np.flatnonzero(is_change & ~stands & links.messages["chain"].notna().to_numpy())
    targets = targets_of(following)
    tops = roots(rows_of(targets, following))
    stands[following] = holds_at(stands, follow(targets, tops))
    return int((~holds_at(stands, targets_of(np.flatnonzero(is_change)))).sum())
