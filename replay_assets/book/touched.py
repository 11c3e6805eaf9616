"""Which orders get steps? Only those that the incident touched."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, Mask, is_one_of
from replay_assets.columns.rows import flag_rows, follow, group_starts, holds_at, sharing_a_key
from replay_assets.model.crash import Cause, Crash
from replay_assets.model.evidence import Basis
from replay_assets.model.findings import Links, Verdict
from replay_assets.model.streams import NO_OFFSET, Streams, offsets_in

_UNSETTLED = [Verdict.UNKNOWN, Verdict.IN_FLIGHT, Verdict.NEVER_ARRIVED]


class RunSpan(NamedTuple):
    """A run's first offset in one stream, and the highest that it or an earlier run sent there."""

    run: str
    first: int
    last: int


# For each stream, in the order of starting.
RunSpans: TypeAlias = dict[str | None, list[RunSpan]]


def touched_messages(messages: pd.DataFrame, links: Links) -> Mask:
    """Those whose signal was, or may have been, sent more than once, whose chain is broken, or that got no verdict."""
    linked = links.messages
    is_broken = linked["chain"].notna() & messages["offset"].notna()
    is_repeat = (linked["first_send"] >= 0) | (messages["basis"] == Basis.POSSIBLE)
    is_touched = is_repeat | is_broken | (is_one_of(linked["verdict"], _UNSETTLED) & ~linked["too_late"])
    touched: Mask = is_touched.to_numpy() | _named_otherwise(messages, linked["signal"].to_numpy())
    return touched


def _named_otherwise(messages: pd.DataFrame, signal_rows: Ints) -> Mask:
    """Another run sent the signal on the same terms, but left out the account or named the contract differently."""
    if messages["part"].isna().all() and messages["account"].count() in (0, len(messages)):
        return np.zeros(len(messages), bool)
    rows = sharing_a_key(signal_rows)
    sent = messages[["run_id", "part", "account", "symbol", "side", "qty"]].take(rows).assign(signal=signal_rows[rows])
    alike = sent.assign(part=sent["part"].fillna(0), has_account=sent["account"].notna()).groupby(
        ["signal", "symbol", "side", "qty"], dropna=False, observed=True
    )
    varies = {name: alike[name].transform("nunique") > 1 for name in ("run_id", "part", "has_account")}
    return flag_rows(rows[varies["run_id"] & (varies["part"] | varies["has_account"])], len(messages))


def passed_over(signals: pd.DataFrame, spans: RunSpans, crash: Crash, pruned_through: Mapping[str, int]) -> Mask:
    """Order signals after the last that a run sent and before the first that the next run sent in that stream.

    For the described crash they are also at or below the checkpoint. What the guard has pruned was sent.
    They are skipped unless a later run went back and sent them.
    """
    streams, is_passed_over = Streams(signals), np.zeros(len(signals), bool)
    checkpoints = {at.stream: at.committed_offset for at in crash.streams if at.is_stated and crash.cause != Cause.NONE}
    for stream, runs in spans.items():
        for (run, _, last), following in zip(runs, [*runs[1:], None], strict=True):
            limits = [following.first - 1] if following else []
            # If the resumed run sent nothing here, the gap also holds what later crashes skipped.
            is_described = run == crash.crashed_run and (following is None or following.run == crash.resumed_run)
            if is_described and stream in checkpoints:
                limits.append(checkpoints[stream])
            if limits:
                known_sent = max(last, pruned_through.get(stream or "", last))
                is_passed_over[streams.between(stream, known_sent, min(limits))] = True
    passed: Mask = is_passed_over & (signals["intent"] != "hold").to_numpy()
    return passed


def perhaps_passed_over(
    signals: pd.DataFrame, spans: RunSpans, crash: Crash, pruned_through: Mapping[str, int], commit_every: int | None
) -> Mask:
    """The last batch before the checkpoint, in a stream whose log begins after it.

    A sender that replayed a signal commits after sending, and so skips none.
    """
    streams, is_in_batch = Streams(signals), np.zeros(len(signals), bool)
    if crash.cause != Cause.CRASH or any(at.replay_to >= at.replay_from for at in crash.streams):
        return is_in_batch
    checkpoints = {at.stream: at.committed_offset for at in crash.streams if at.is_stated} | {**crash.silent_streams}
    for stream, committed in checkpoints.items():
        if stream not in spans or spans[stream][0].first > committed:
            unpruned = streams.between(stream, pruned_through.get(stream or "", NO_OFFSET), committed)
            is_in_batch[unpruned][-(commit_every or len(signals)) :] = True
    perhaps: Mask = is_in_batch & (signals["intent"] != "hold").to_numpy()
    return perhaps


def touched_families(messages: pd.DataFrame, links: Links, is_touched: Mask, is_passed_over: Mask) -> Mask:
    """Those that can have a copy or a step: not an order of which the venue refused every message and no more."""
    of_signals, of_messages = links.signals["family"].to_numpy(), links.messages["family"].to_numpy()
    count, touched = len(of_signals) + len(of_messages), np.flatnonzero(is_touched)
    by_signal = follow(of_signals, links.messages["signal"].to_numpy()[touched])
    rows = np.flatnonzero(holds_at(flag_rows(np.concatenate([of_messages[touched], by_signal]), count), of_messages))
    linked = links.messages[["verdict", "target"]].take(rows)
    has_its_target = follow(of_messages, linked["target"].to_numpy()) == of_messages[rows]
    left_nothing = (linked["verdict"] == Verdict.REJECTED) & (
        has_its_target | (messages["msg_type"].take(rows) == "new")
    )
    return flag_rows(np.concatenate([of_messages[rows[~left_nothing]], of_signals[is_passed_over]]), count)


def run_spans(messages: pd.DataFrame) -> RunSpans:
    grouped = messages[["stream", "run_id", "offset"]].take(_ends_of_stretches(messages))
    offsets = grouped.groupby(["stream", "run_id"], dropna=False, sort=False, observed=True)["offset"]
    spans = offsets.agg(["first", "max"]).dropna().reset_index()
    runs: RunSpans = {}
    for stream, run, first, last in spans.itertuples(index=False):
        earlier = runs.setdefault(stream if isinstance(stream, str) else None, [])
        earlier.append(RunSpan(run, int(first), max(int(last), earlier[-1].last) if earlier else int(last)))
    return runs


def _ends_of_stretches(messages: pd.DataFrame) -> Ints:
    """While one run's offsets in one stream only rise, the first and last message tell all."""
    offsets = offsets_in(messages["offset"])
    starts = group_starts(*(messages[name].cat.codes.to_numpy() for name in ("stream", "run_id")), offsets == NO_OFFSET)
    starts[1:] |= offsets[1:] < offsets[:-1]
    return np.flatnonzero(starts | np.roll(starts, -1))
