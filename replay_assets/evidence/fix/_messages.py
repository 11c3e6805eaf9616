"""The messages that matter, as integer columns. Text is held once, in vocabularies that the columns index."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask, to_mask
from replay_assets.columns.rows import holds_at
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix._arrays import NONE, Columns

# A number column's code for a value that is present but is no number.
UNREADABLE = -2


class MsgType(IntEnum):
    NEW = ord("D")
    CANCEL = ord("F")
    REPLACE = ord("G")
    EXECUTION_REPORT = ord("8")
    CANCEL_REJECT = ord("9")
    SESSION_REJECT = ord("3")
    BUSINESS_REJECT = ord("j")
    LOGON = ord("A")
    LOGOUT = ord("5")
    SEQUENCE_RESET = ord("4")


ORDER_TYPES = (MsgType.NEW, MsgType.CANCEL, MsgType.REPLACE)
REPLY_TYPES = (MsgType.EXECUTION_REPORT, MsgType.CANCEL_REJECT, MsgType.SESSION_REJECT, MsgType.BUSINESS_REJECT)


def is_one_of(characters: Ints, choices: str) -> Mask:
    return np.isin(characters, list(choices.encode()))


@dataclass(frozen=True)
class Messages(Columns):
    """An absent field is NONE. A field of one character is that character's code."""

    file: Ints
    line: Ints
    position: Ints  # in all the logs, oldest first
    type: Ints
    seq: Ints
    time: Ints
    orig_time: Ints
    poss_dup: Mask
    poss_resend: Mask
    resets_seq: Mask
    ref_seq: Ints  # RefSeqNum, or a gap fill's NewSeqNo
    ref_type: Ints
    exec_type: Ints
    order_status: Ints
    trans_type: Ints
    reject_code: Ints
    leg_type: Ints
    offset: Ints
    # In Log.ids
    clordid: Ints
    orig_clordid: Ints
    order_id: Ints
    # In Log.exec_ids
    exec_id: Ints
    ref_exec_id: Ints
    # In Log.words
    sender: Ints
    target: Ints
    symbol: Ints
    side: Ints
    currency: Ints
    details: Ints  # the account, and what tells apart contracts that share a symbol
    # In Log.numbers. On a report, qty and price are those of its fill.
    qty: Ints
    price: Ints
    cum_qty: Ints
    # In Log.reasons
    reason: Ints

    @property
    def is_order(self) -> Mask:
        return np.isin(self.type, ORDER_TYPES)


@dataclass(frozen=True)
class Log:
    """What the messages' columns refer to, and what was seen on the way."""

    paths: list[Path]
    names: list[str]
    ids: pa.Array
    exec_ids: pa.Array
    words: pa.Array
    numbers: pa.Array
    reasons: pa.Array
    types: Counter[str]
    incomplete: int
    undated: int

    def error(self, messages: Messages, row: int, cause: str) -> EvidenceError:
        return EvidenceError(self.paths[messages.file[row]], int(messages.line[row]), cause)

    def place(self, messages: Messages, row: int) -> str:
        return f"{self.names[messages.file[row]]}:{messages.line[row]}"

    def word(self, code: int) -> str:
        return "" if code == NONE else str(self.words[code])


def matches(vocabulary: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(vocabulary, pattern))


def is_positive(numbers: pa.Array, codes: Ints) -> Mask:
    return holds_at(matches(numbers, r"^[\d.]*[1-9]"), codes.clip(NONE))
