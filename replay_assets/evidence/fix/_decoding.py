"""Turns one block's messages into typed columns. A tag that is not named here is never read."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow
from replay_assets.evidence.fix._arrays import NONE, combine, previous_equal
from replay_assets.evidence.fix._framing import Frames
from replay_assets.evidence.fix._messages import ORDER_TYPES, REPLY_TYPES, MsgType
from replay_assets.evidence.fix._text import without_secrets
from replay_assets.evidence.fix._times import parse_fix_times

_SESSION_TYPES = (MsgType.LOGON, MsgType.LOGOUT, MsgType.SEQUENCE_RESET)
# Account, MaturityMonthYear, MaturityDate, PutOrCall, StrikePrice
_DETAIL_TAGS = (1, 200, 541, 201, 202)


@dataclass(frozen=True)
class Decoded:
    values: dict[str, Ints | Mask]
    texts: dict[str, pa.Array]
    types: Counter[str]
    incomplete: int


def decode(block: bytes, first_line: int, offset_tag: int | None) -> Decoded:
    frames = Frames(block, first_line)
    type_names = frames.values(35)
    kind = _characters(type_names)
    order, reply = np.isin(kind, ORDER_TYPES), np.isin(kind, REPLY_TYPES)
    trading = order | reply
    sender, target = frames.values(49), frames.values(56)
    kept = trading | np.isin(kind, _SESSION_TYPES) | _last_signs_of_life(kind, sender, target)

    exec_type = _characters(frames.values(150, reply))
    order_status = _characters(frames.values(39, reply))
    refusal = reply & ((kind != MsgType.EXECUTION_REPORT) | (exec_type == ord("8")) | (order_status == ord("8")))
    gap_fill = (kind == MsgType.SEQUENCE_RESET) & _is_yes(frames.values(123))
    symbol = frames.values(55, trading)
    symbol = pc.if_else(pc.equal(symbol, "[N/A]"), None, symbol)
    values: dict[str, Ints | Mask] = {
        "line": frames.lines,
        "type": kind,
        "seq": whole_numbers(frames.values(34, kept)),
        "time": parse_fix_times(frames.values(52, kept)),
        "orig_time": parse_fix_times(frames.values(122, trading)),
        "poss_dup": _is_yes(frames.values(43)),
        "poss_resend": _is_yes(frames.values(97)),
        "resets_seq": _is_yes(frames.values(141)),
        "ref_seq": whole_numbers(pc.coalesce(frames.values(45, reply), frames.values(36, gap_fill))),
        "ref_type": _characters(frames.values(372, reply)),
        "exec_type": exec_type,
        "order_status": order_status,
        "trans_type": _characters(frames.values(20, reply)),
        "reject_code": _characters(pc.coalesce(frames.values(103, reply), frames.values(102, reply))),
        "leg_type": _characters(frames.values(442, reply)),
        "offset": whole_numbers(frames.values(offset_tag, order)) if offset_tag else np.full(len(kind), NONE, np.int8),
    }
    texts = {
        "sender": sender,
        "target": target,
        "clordid": pc.coalesce(frames.values(11, trading), frames.values(379, reply)),
        "orig_clordid": frames.values(41, trading),
        "order_id": frames.values(37, trading),
        "exec_id": frames.values(17, reply),
        "ref_exec_id": frames.values(19, reply),
        "symbol": pc.coalesce(symbol, frames.values(48, trading)),
        "side": frames.values(54, trading),
        "currency": frames.values(15, trading),
        "details": pc.binary_join_element_wise(
            *(frames.values(tag, order) for tag in _DETAIL_TAGS), "/", null_handling="replace"
        ),
        "qty": pc.coalesce(frames.values(38, order), frames.values(32, reply)),
        "price": pc.coalesce(frames.values(44, order), frames.values(31, reply)),
        "cum_qty": frames.values(14, reply),
        "reason": without_secrets(frames.values(58, refusal)),
    }
    types = pc.value_counts(type_names.fill_null("")).flatten()
    return Decoded(
        values={name: column[kept] for name, column in values.items()},
        texts={name: column.filter(kept).dictionary_encode() for name, column in texts.items()},
        types=Counter(dict(zip(*(column.to_pylist() for column in types), strict=True))),
        incomplete=frames.incomplete,
    )


def whole_numbers(texts: pa.Array) -> Ints:
    digits = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    numbers: Ints = pc.if_else(digits, texts, None).cast(pa.int64()).fill_null(NONE).to_numpy()
    return numbers


def codes(texts: pa.Array) -> Ints:
    indices: Ints = texts.dictionary_encode().indices.fill_null(NONE).to_numpy()
    return indices


def _characters(texts: pa.Array) -> Ints:
    """The code of each value's only character; 0 for a longer value."""
    encoded = texts.dictionary_encode()
    known = [ord(text) if len(text) == 1 and text.isascii() else 0 for text in encoded.dictionary.to_pylist()]
    return follow(np.array(known, dtype=np.int8), codes(encoded)).astype(np.int8)


def _is_yes(texts: pa.Array) -> Mask:
    flags: Mask = _characters(texts) == ord("Y")
    return flags


def _last_signs_of_life(kind: Ints, sender: pa.Array, target: pa.Array) -> Mask:
    """Heartbeats and the like matter only as a party's last word before a Logon or the end: they date a crash."""
    previous = previous_equal(combine(codes(sender), codes(target)))
    return ~flag_rows(previous[kind != MsgType.LOGON], len(kind))
