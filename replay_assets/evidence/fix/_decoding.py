"""Turns one block's messages into typed columns. A tag that is not named here is never read."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows
from replay_assets.evidence.fix._arrays import NONE, combine, either, previous_equal
from replay_assets.evidence.fix._framing import Frames
from replay_assets.evidence.fix._messages import ORDER_TYPES, REPLY_TYPES, MsgType
from replay_assets.evidence.fix._text import without_secrets
from replay_assets.evidence.fix._times import parse_fix_times

_YES = ord("Y")
_SESSION_TYPES = (MsgType.LOGON, MsgType.LOGOUT, MsgType.SEQUENCE_RESET)
_ACCOUNT = 1
# MaturityMonthYear, MaturityDate, PutOrCall, StrikePrice
_CONTRACT_TAGS = (200, 541, 201, 202)


@dataclass(frozen=True)
class Decoded:
    values: dict[str, Ints | Mask]
    texts: dict[str, pa.Array]
    types: Counter[str]
    incomplete: int


def decode(block: bytes, first_line: int, offset_tag: int | None) -> Decoded:
    frames = Frames(block, first_line)
    kind = frames.characters(35)
    order, reply = np.isin(kind, ORDER_TYPES), np.isin(kind, REPLY_TYPES)
    trading = order | reply
    sender, target = frames.values(49).dictionary_encode(), frames.values(56).dictionary_encode()
    kept = trading | np.isin(kind, _SESSION_TYPES) | _last_signs_of_life(kind, sender, target)

    exec_type = frames.characters(150, reply)
    order_status = frames.characters(39, reply)
    refusal = reply & ((kind != MsgType.EXECUTION_REPORT) | (exec_type == ord("8")) | (order_status == ord("8")))
    gap_fill = (kind == MsgType.SEQUENCE_RESET) & (frames.characters(123) == _YES)
    symbol = frames.values(55, trading)
    if (not_applicable := pc.equal(symbol, "[N/A]")).true_count:
        symbol = pc.if_else(not_applicable, None, symbol)
    values: dict[str, Ints | Mask] = {
        "line": frames.lines,
        "type": kind,
        "seq": whole_numbers(frames.values(34, kept)),
        "time": parse_fix_times(frames.values(52, kept)),
        "orig_time": parse_fix_times(frames.values(122, trading)),
        "poss_dup": frames.characters(43) == _YES,
        "poss_resend": frames.characters(97) == _YES,
        "resets_seq": frames.characters(141) == _YES,
        "ref_seq": whole_numbers(_first_given(frames.values(45, reply), frames.values(36, gap_fill))),
        "ref_type": frames.characters(372, reply),
        "exec_type": exec_type,
        "order_status": order_status,
        "trans_type": frames.characters(20, reply),
        "reject_code": either(frames.characters(103, reply), frames.characters(102, reply)),
        "leg_type": frames.characters(442, reply),
        "offset": whole_numbers(frames.values(offset_tag, order) if offset_tag else pa.nulls(len(kind))),
    }
    texts = {
        "sender": sender,
        "target": target,
        "clordid": _first_given(frames.values(11, trading), frames.values(379, reply)),
        "orig_clordid": frames.values(41, trading),
        "order_id": frames.values(37, trading),
        "exec_id": frames.values(17, reply),
        "ref_exec_id": frames.values(19, reply),
        "symbol": _first_given(symbol, frames.values(48, trading)),
        "side": frames.values(54, trading),
        "currency": frames.values(15, trading),
        "details": _details(frames, order),
        "qty": _first_given(frames.values(38, order), frames.values(32, reply)),
        "price": _first_given(frames.values(44, order), frames.values(31, reply)),
        "cum_qty": frames.values(14, reply),
        "reason": without_secrets(frames.values(58, refusal)),
    }
    keep = pa.array(kept)
    types = pc.value_counts(frames.values(35).fill_null("")).flatten()
    return Decoded(
        values={name: column[kept] for name, column in values.items()},
        texts={name: column.filter(keep).dictionary_encode() for name, column in texts.items()},
        types=Counter(dict(zip(*(column.to_pylist() for column in types), strict=True))),
        incomplete=frames.incomplete,
    )


def whole_numbers(texts: pa.Array) -> Ints:
    if texts.null_count == len(texts):
        return np.full(len(texts), NONE, dtype=np.int8)
    digits = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    numbers: Ints = pc.if_else(digits, texts, None).cast(pa.int64()).fill_null(NONE).to_numpy()
    return numbers


def codes(texts: pa.Array) -> Ints:
    indices: Ints = texts.dictionary_encode().indices.fill_null(NONE).to_numpy()
    return indices


def _first_given(first: pa.Array, second: pa.Array) -> pa.Array:
    return first if second.null_count == len(second) else pc.coalesce(first, second)


def _details(frames: Frames, among: Mask) -> pa.Array:
    details = frames.values(_ACCOUNT, among)
    for tag in _CONTRACT_TAGS:
        if (value := frames.values(tag, among)).null_count < len(value):
            details = pc.coalesce(pc.binary_join_element_wise(details.fill_null(""), value, f"/{tag}:"), details)
    return details


def _last_signs_of_life(kind: Ints, sender: pa.Array, target: pa.Array) -> Mask:
    """Heartbeats and the like matter only as a party's last word before a Logon or the end: they date a crash."""
    previous = previous_equal(combine(codes(sender), codes(target)))
    return ~flag_rows(previous[kind != MsgType.LOGON], len(kind))
