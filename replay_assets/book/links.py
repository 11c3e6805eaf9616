"""How do the three tables hang together? Each message gets its verdict, its target, its signal and its family.

A family is a `new` signal with all that leads back to it, in every account. It is numbered by that signal's row.
"""

from functools import partial

import numpy as np
import pandas as pd

from replay_assets.book.echoes import with_resends, with_same_orders
from replay_assets.book.subjects import Subjects
from replay_assets.book.verdicts import (
    answer_under_old_ids,
    too_late,
    verdicts_of,
    with_answers_by_hand,
    with_in_flight,
)
from replay_assets.columns.arrays import Ints, Mask, is_one_of, labels, pick
from replay_assets.columns.parallel import side_by_side
from replay_assets.columns.rows import flag_rows, follow, holds_at, only_where, roots, sharing_a_key
from replay_assets.model.findings import Links, Verdict
from replay_assets.model.provenance import Provenance
from replay_assets.model.shelf import Shelf
from replay_assets.model.streams import Streams

CHAIN_FAULTS = ("unknown_orig", "orig_rejected")


def link(
    signals: pd.DataFrame,
    messages: pd.DataFrame,
    venue_events: pd.DataFrame,
    provenance: Provenance,
    recovery_csv: pd.DataFrame,
    shelf: Shelf | None = None,
) -> Links:
    (subjects, verdicts, targets), (of_signals, signal_rows, by_signal) = side_by_side(
        partial(_by_ids, messages, venue_events, provenance, recovery_csv, shelf),
        partial(_by_offsets, signals, messages),
    )
    about, venue_events, makers = subjects.of_events, subjects.events, roots(targets)
    chain, families = side_by_side(
        partial(_chain_faults, messages, subjects, verdicts, targets),
        partial(_families, messages, by_signal, makers, len(signals)),
    )
    linked = {
        "verdict": verdicts,
        "too_late": too_late(messages, venue_events, about, verdicts, targets),
        "target": targets,
        "signal": signal_rows,
        "chain": chain,
        "id_code": subjects.id_codes,
        "family": families,
        "first_send": _first_sends(messages, signal_rows, makers, verdicts),
    }
    return Links(
        messages=pd.DataFrame(linked, copy=False),
        events=pd.DataFrame({"message": about}, copy=False),
        signals=of_signals,
        clock_leads=subjects.clock_leads,
    )


def is_refused(verdicts: pd.Series) -> Mask:
    return is_one_of(verdicts, [Verdict.REJECTED, Verdict.NEVER_ARRIVED])


def _by_ids(
    messages: pd.DataFrame, events: pd.DataFrame, provenance: Provenance, recovery: pd.DataFrame, shelf: Shelf | None
) -> tuple[Subjects, pd.Series, Ints]:
    """Also gives each message's verdict and target."""
    subjects = Subjects(messages, events, recovery, shelf)
    about, events = subjects.of_events, subjects.events
    verdicts = verdicts_of(messages, events, about)
    targets = subjects.targets(is_refused(verdicts))
    if answer_under_old_ids(messages, events, about, verdicts, targets):
        verdicts = verdicts_of(messages, events, about)
    verdicts = with_resends(with_same_orders(verdicts, messages, events, about), messages, subjects.id_codes)
    verdicts = with_answers_by_hand(verdicts, messages, recovery)
    if provenance.is_growing:
        verdicts = with_in_flight(verdicts, messages, provenance.as_of)
    return subjects, verdicts, targets


def _by_offsets(signals: pd.DataFrame, messages: pd.DataFrame) -> tuple[pd.DataFrame, Ints, Ints]:
    """The signals' own links, each message's signal, and that signal's family."""
    streams = Streams(signals)
    refs, signal_rows = streams.references(signals), streams.rows(messages)
    families = roots(refs)
    return pd.DataFrame({"ref": refs, "family": families}, copy=False), signal_rows, follow(families, signal_rows)


def _chain_faults(messages: pd.DataFrame, subjects: Subjects, verdicts: pd.Series, targets: Ints) -> pd.Series:
    """A change's chain is broken if the ID that it names was never sent, or was refused each time."""
    named = subjects.orig_codes.copy()
    by_order_id = np.flatnonzero(messages["orig_clordid"].isna().to_numpy() & (targets >= 0))
    named[by_order_id] = subjects.id_codes[targets[by_order_id]]
    if (is_manual := messages["offset"].isna().to_numpy()).any():
        # Sending the missing order by hand afterwards mends no chain.
        named[(targets < 0) & holds_at(is_manual, named)] = -1
    maybe_accepted = flag_rows(only_where(~is_refused(verdicts), subjects.id_codes), len(messages))
    is_broken = (messages["msg_type"] != "new").to_numpy() & ~holds_at(maybe_accepted, named)
    return labels(only_where(is_broken, (named >= 0).view(np.int8)), CHAIN_FAULTS)


def _families(messages: pd.DataFrame, by_signal: Ints, makers: Ints, signal_count: int) -> Ints:
    """A change belongs to the order that its IDs lead to, since that is the one which the venue changes."""
    is_new = (messages["msg_type"] == "new").to_numpy()
    families = follow(by_signal, makers)
    np.copyto(families, by_signal, where=~holds_at(is_new, makers) & (by_signal >= 0))
    loose = np.flatnonzero(families < 0)
    tops = np.where(makers[loose] < 0, loose, makers[loose])
    # Without a signal, messages with one offset still belong together.
    keys = messages[["stream", "offset"]].take(tops).assign(top=tops)
    first = keys.groupby(["stream", "offset"], dropna=False)["top"].transform("min")
    families[loose] = signal_count + np.where(keys["offset"].isna(), tops, first)
    return families


def _first_sends(messages: pd.DataFrame, signal_rows: Ints, makers: Ints, verdicts: pd.Series) -> Ints:
    """For each message whose signal went out more than once to one account, the first of those messages."""
    # Those without a signal count as having the same one, until their offsets tell them apart.
    rows = sharing_a_key(signal_rows + 1)
    rows = rows[messages["offset"].take(rows).notna().to_numpy() & (verdicts.take(rows) != Verdict.RESEND).to_numpy()]
    # A change need not name the account of its order.
    account = pick(messages["account"], rows).fillna(pick(messages["account"], makers[rows]))
    sent = messages[["stream", "offset", "part"]].take(rows).assign(account=account.array, row=rows)
    groups = sent.groupby(["stream", "offset", "part", "account"], dropna=False, sort=False)["row"]
    first = np.full(len(messages), -1, np.int32)
    first[rows] = np.where(groups.transform("size") > 1, groups.transform("first"), -1)
    return first
