"""Decides who the sender is, and splits the log into what it said and what it was told."""

from dataclasses import dataclass

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix._arrays import combine, count, first_equal
from replay_assets.evidence.fix._messages import REPLY_TYPES, Log, Messages
from replay_assets.evidence.fix._text import printable

_MIXER = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Parties:
    sender: str
    venues: list[str]
    last_time: int
    logged_twice: int
    of_other_sessions: int


def split_by_party(messages: Messages, log: Log, wanted: str | None) -> tuple[Parties, Messages, Messages]:
    """The parties, the sender's messages and the venues' replies."""
    is_order = messages.is_order
    sender = _sender(np.unique(messages.sender[is_order]), log, wanted)
    venues = np.unique(messages.target[is_order & (messages.sender == sender)])
    outgoing = (messages.sender == sender) & np.isin(messages.target, venues)
    incoming = (messages.target == sender) & np.isin(messages.sender, venues)
    is_reply = np.isin(messages.type, REPLY_TYPES)

    by_position = np.argsort(messages.position, kind="stable")
    repeated = _logged_before(messages, by_position)
    parties = Parties(
        sender=log.word(sender),
        venues=sorted(log.word(venue) for venue in venues),
        last_time=int(messages.time[outgoing | incoming].max()),
        logged_twice=count(repeated & (is_order | is_reply)),
        of_other_sessions=count((is_order | is_reply) & ~outgoing & ~incoming),
    )
    said, told = (messages[by_position[(rows & ~repeated)[by_position]]] for rows in (outgoing, incoming & is_reply))
    return parties, said, told


def _sender(candidates: Ints, log: Log, wanted: str | None) -> int:
    senders = {log.word(code): int(code) for code in candidates}
    listed = ", ".join(sorted(senders)[:20])
    if not senders:
        cause = f"none of the {log.types.total():,} FIX messages is an order (35=D, F or G)"
    elif wanted is None and len(senders) > 1:
        cause = f"several parties send orders ({listed}); choose one with --sender"
    elif wanted is not None and wanted not in senders:
        cause = f"{printable(wanted)} sends no orders; --sender must be one of: {listed}"
    else:
        return int(candidates[0]) if wanted is None else senders[wanted]
    raise EvidenceError(log.paths[0], None, cause)


def _logged_before(messages: Messages, by_position: Ints) -> Mask:
    """Overlapping files, or two loggers in one file, hold the very same message twice."""
    # A cheap mix of the header, which wraps around, leaves few to compare in full.
    coarse = messages.time + messages.seq * np.int64(_MIXER) + messages.sender
    ordered = np.sort(coarse)
    rows = by_position[np.isin(coarse, ordered[1:][ordered[1:] == ordered[:-1]])[by_position]]
    alike = messages[rows]
    header = (alike.time, alike.seq, alike.sender, alike.target, alike.type, alike.poss_dup)
    body = (alike.clordid, alike.exec_id, alike.exec_type, alike.symbol, alike.side, alike.qty, alike.price)
    repeated = np.zeros(len(messages), dtype=bool)
    repeated[rows] = first_equal(combine(*header, *body)) != np.arange(len(rows))
    return repeated
