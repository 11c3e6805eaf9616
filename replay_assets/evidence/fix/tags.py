"""Turns a block's messages into typed columns. A tag that is not named here is never read."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.amounts import DECIMAL, plain_decimals
from replay_assets.columns.arrays import NO_TEXT, TEXT, Mask, is_in, join_text, label_codes, text_bytes, to_mask
from replay_assets.columns.printable import printable
from replay_assets.columns.rows import group_starts
from replay_assets.evidence.fix.options import SECRET_TAGS, ImportOptions
from replay_assets.evidence.fix.wire import Frames
from replay_assets.evidence.text import values
from replay_assets.evidence.text.times import instants
from replay_assets.evidence.text.values import BadValueError, Converter

# XCN is Binance's cancel and new order in one.
ORDERS = {"D": "new", "F": "cancel", "G": "replace", "XCN": "new"}
MASS_REQUESTS, MASS_REPORTS, REJECTS = ("q", "CA"), ("r", "BZ"), ("3", "j")
REPORTS = ("8", "9", *REJECTS, *MASS_REPORTS)
LOGON, LOGOUT, SEQUENCE_RESET = "A", "5", "4"
# A number that is present and cannot be read.
UNREADABLE = "?"

# Lists, multileg and cross orders, their changes, trade captures, and messages wrapped in XML.
_UNREAD_ORDER_TYPES = ("E", "K", "AB", "AC", "s", "t", "u", "AE", "n")
# These have a ClOrdID and a quantity, but only talk about an order: queries, allocations, confirmations.
_ABOUT_ORDERS = ("H", "Q", "J", "AS", "AK", "BN")
_INSTRUMENT_TAGS = (48, 107, 167, 200, 541, 201, 202, 207)
# PartyRole, best first: customer, position and clearing account, client, investor, originating firm.
_ACCOUNT_ROLES = ("24", "38", "83", "3", "5", "13")
# On a Logon, at Coinbase, Deribit, Kraken and Bitvavo.
_CANCEL_ON_DISCONNECT = {8013: ("Y", "S"), 9001: ("Y",), 8674: ("0",), 5001: ("Y",)}

_FROM_A_SECRET_ON = (
    rf"(?s)(8=FIX|({'|'.join(str(tag) if tag > 99 else f'(?:^|[^0-9]){tag}' for tag in SECRET_TAGS)})=).*"
)
_STARTS_A_FILLER = np.isin(np.arange(256), list(b"0-nN[uU"))
_NUMBER = r"^[-+]?(\d{1,18}(\.\d{0,18})?|\.\d{1,18})$|^[-+]?\d(\.\d{1,9})?[eE][-+]?0?\d$"
_TIME = r"^(19[7-9]|2[01]\d)\d{5}-([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?Z?$"


def _where(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, NO_TEXT)


def _text(texts: pa.Array) -> pa.Array:
    """Control characters are spelled out, and so is an apostrophe that would pass for a CSV cell's guard."""
    texts = values.text(texts)
    data = text_bytes(texts)[0].view(np.int8)
    if not ((data < ord(" ")) | (data == 0x7F) | (data == ord("'"))).any():
        return texts
    spelled = pa.array([text and printable(text) for text in texts.to_pylist()], TEXT)
    return pc.replace_substring_regex(spelled, r"^'([-=+@])", r"\\x27\1")


def _word(texts: pa.Array) -> pa.Array:
    """Up to where it starts to quote a message or a Logon's credentials."""
    if pc.match_substring(texts, "=").true_count:
        texts = pc.replace_substring_regex(texts, _FROM_A_SECRET_ON, "")
    return _text(texts)


def _venues_id(texts: pa.Array) -> pa.Array:
    texts = _text(texts)
    data, bounds = text_bytes(texts)
    starts = data.take(bounds[:-1][np.diff(bounds) > 0])
    if not _STARTS_A_FILLER[starts].any():
        return texts
    return pc.if_else(pc.match_substring_regex(texts, r"(?i)^(0|-1|none|\[?n/?a\]?|null|unknown)$"), NO_TEXT, texts)


def _whole(texts: pa.Array) -> pa.Array:
    """-1 stands for none."""
    digits = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    return (pc.if_else(digits, texts, NO_TEXT) if digits.false_count else texts).cast(pa.int64()).fill_null(-1)


def _number(texts: pa.Array) -> pa.Array:
    texts = values.text(texts)
    try:
        return values.amount(texts)
    except BadValueError:
        # Zeros that pad a number do not count towards its digits.
        bare = pc.replace_substring_regex(texts, r"^0*(\d+\.\d*?)0*$|^0+(\d+)$", r"\1\2")
        return pc.if_else(texts.is_valid(), values.amount(_where(bare, _NUMBER)).fill_null(UNREADABLE), NO_TEXT)


def _time(texts: pa.Array) -> pa.Array:
    """-1 stands for none. The venue refuses a message with a bad time, which must not stop the analysis."""
    try:
        times = instants("UTC")(texts)
    except BadValueError:
        # Digits beyond nanoseconds, or a colon before the fraction, still give a time.
        texts = _where(pc.replace_substring_regex(texts, r"^(.{17})[.:](\d{1,9})\d*", r"\1.\2"), _TIME)
        days = pc.utf8_slice_codeunits(texts, 0, 8)
        is_a_day = pc.equal(pc.strftime(pc.strptime(days, "%Y%m%d", "s", error_is_null=True), "%Y%m%d"), days)
        times = instants("UTC")(pc.if_else(is_a_day, texts, NO_TEXT))
    return times.field("time").cast(pa.int64()).fill_null(-1)


def _is_yes(texts: pa.Array) -> pa.Array:
    return pc.equal(texts, "Y").fill_null(False)


_symbol = values.coded(lambda texts: pc.if_else(pc.equal(texts, "[N/A]"), NO_TEXT, texts))
_label, _amount = values.coded(_word), values.coded(_number)

# For each kind of message, its columns: how to read them, and the tags to try in turn.
_Columns = dict[str, tuple[Converter, *tuple[int, ...]]]
_OF_ALL: _Columns = {
    "seq": (_whole, 34),
    "time": (_time, 52),
    "poss_dup": (_is_yes, 43),
    "poss_resend": (_is_yes, 97),
    "orig_time": (_time, 122),
    "resets_seq": (_is_yes, 141),
    "is_gap_fill": (_is_yes, 123),
    "ref_seq": (_whole, 45, 36),
}
_OF_TRADING: _Columns = {
    "clordid": (_text, 11, 379),
    "orig_clordid": (_text, 41),
    "order_id": (_venues_id, 37),
    "side": (_label, 54),
    "order_qty": (_amount, 38),
    "order_price": (_amount, 44),
    "currency": (_label, 15),
    "security_type": (_label, 167),
    "multiplier": (_amount, 231),
    "price_type": (_label, 423),
    "scope": (_label, 531, 530, 1374),
}
_OF_ORDERS: _Columns = {
    "order_type": (_label, 40),
    "cash_qty": (_amount, 152),
    "stop_px": (_amount, 99),
    "tif": (_label, 59),
    "cancel_clordid": (_text, 25034),
}
_OF_REPORTS: _Columns = {
    "exec_id": (_venues_id, 17),
    "ref_exec_id": (_venues_id, 19),
    "exec_type": (_label, 150),
    "order_status": (_label, 39),
    "trans_type": (_label, 20),
    "ref_type": (_label, 372),
    "reject_code": (_label, 103, 102),
    "leg_type": (_label, 442),
    "qty": (_amount, 32),
    "price": (_amount, 31),
    "cum_qty": (_amount, 14),
    "leaves_qty": (_amount, 151),
    "avg_price": (_amount, 6),
    "commission": (_amount, 12),
    "commission_type": (_label, 13),
    "fee_currency": (_label, 479, 138),
    "mass_action": (_label, 1373),
    "mass_response": (_label, 1375),
    "affected": (_whole, 533),
}
# Those that take more than a tag.
_WORKED_OUT: _Columns = {
    **dict.fromkeys(("symbol", "instrument", "account", "reason", "stream"), (_label,)),
    **dict.fromkeys(("offset", "orig_offset"), (_whole,)),
    "other_fees": (_amount,),
}
_CONVERTERS = {name: read[0] for name, read in (_OF_ALL | _OF_TRADING | _OF_ORDERS | _OF_REPORTS | _WORKED_OUT).items()}


def decode(frames: Frames, options: ImportOptions) -> tuple[pa.Array, pa.Table]:
    """Every message's type, and a row for each message that matters. A column without a value has the null type."""
    everything = np.ones(len(frames.lines), bool)
    kind, sender, target = (_label(frames.coded(tag, everything)) for tag in (35, 49, 56))

    def is_type(*types: str) -> Mask:
        return is_in(kind, types)

    order, report, logon = is_type(*ORDERS), is_type(*REPORTS), is_type(LOGON)
    trading = order | report | is_type(*MASS_REQUESTS)
    others = ~trading & ~is_type(*_ABOUT_ORDERS)
    unread = is_type(*_UNREAD_ORDER_TYPES) | _has(frames, 11, others) & _has(frames, 38, others)
    kept = trading | unread | logon | is_type(LOGOUT, SEQUENCE_RESET) | _last_signs_of_life(logon, sender, target)

    columns = {"line": pa.array(frames.lines), "type": kind, "sender": sender, "target": target}
    for declared, among in ((_OF_ALL, kept), (_OF_TRADING, trading), (_OF_ORDERS, order), (_OF_REPORTS, report)):
        for name, (convert, *tags) in declared.items():
            read = frames.coded if convert in (_label, _amount) else frames.first
            columns[name] = _converted(convert, _first_given([read(tag, among) for tag in tags]))
    refusal = report & (~is_type("8") | is_in(columns["exec_type"], ["8"]) | is_in(columns["order_status"], ["8"]))
    offsets = options.extract(columns["clordid"].cast(TEXT), "offset")
    streams = options.extract(columns["clordid"].cast(TEXT), "stream", "partition")
    written = {
        "symbol": _first_given([_converted(_symbol, frames.coded(tag, trading)) for tag in (55, 48, 107)]),
        "instrument": _instrument(frames, trading & ~is_type("8", "9")),
        "account": _account(frames, trading),
        "reason": frames.first(58, refusal),
        "other_fees": _other_fees(frames, report),
        "offset": frames.first(options.offset_tag, order) if options.offset_tag else offsets,
        "stream": frames.first(options.stream_tag, order) if options.stream_tag else streams,
        "orig_offset": options.extract(columns["orig_clordid"].cast(TEXT), "offset"),
    }
    columns |= {name: _converted(_CONVERTERS[name], texts) for name, texts in written.items()}
    columns |= {
        "is_unread": pa.array(unread),
        "cancels_on_disconnect": pa.array(_cancels_on_disconnect(frames, logon, order)),
    }
    table = _with_a_row_per_listed_order(pa.table(columns), frames, is_type(*MASS_REPORTS), kept)
    return kind, table


def blank(name: str, length: int) -> pa.Array:
    """A column for messages that lack its tags."""
    return pa.repeat(_for_none(_CONVERTERS[name]), length)


def _converted(convert: Converter, texts: pa.Array) -> pa.Array:
    """Most logs lack most tags."""
    return convert(texts) if texts.null_count < len(texts) else pa.nulls(len(texts))


@cache
def _for_none(convert: Converter) -> pa.Scalar:
    return convert(pa.nulls(1, TEXT))[0]


def _first_given(choices: list[pa.Array]) -> pa.Array:
    given = [choice for choice in choices if choice.null_count < len(choice)]
    return pc.coalesce(*(each.cast(TEXT) for each in given)) if len(given) > 1 else (given or choices)[0]


def _has(frames: Frames, tag: int, among: Mask) -> Mask:
    return to_mask(frames.first(tag, among).is_valid()) if among.any() else among


def _per_message(frames: Frames, messages: pa.Array, found: pa.Array) -> pa.Array:
    """Each message's first of the values found."""
    return found.take(pc.index_in(pa.array(np.arange(len(frames.lines), dtype=np.int32)), messages)).combine_chunks()


def _instrument(frames: Frames, among: Mask) -> pa.Array:
    parts = []
    for tag in _INSTRUMENT_TAGS:
        if (value := frames.first(tag, among)).null_count < len(value):
            # A strike of 200.00 is the strike 200.
            value = _amount(value).cast(TEXT) if tag == 202 else value
            parts.append(pc.if_else(value.is_valid(), join_text(f" {tag}=", value), NO_TEXT))
    return join_text(*parts) if parts else pa.nulls(len(among), TEXT)


def _account(frames: Frames, among: Mask) -> pa.Array:
    stated = frames.coded(1, among)
    if not _has(frames, 448, lacking := among & to_mask(stated.is_null())).any():
        return stated
    parties = frames.group((448, 452), lacking)
    ranks = pc.index_in(parties["452"], pa.array(_ACCOUNT_ROLES, TEXT))
    best_first = parties.append_column("rank", ranks).drop_null().sort_by("rank")
    return pc.coalesce(stated.cast(TEXT), _per_message(frames, best_first["message"], best_first["448"]))


def _other_fees(frames: Frames, among: Mask) -> pa.Array:
    """The sum of the MiscFees that are absolute amounts."""
    if not _has(frames, 137, among).any():
        return pa.nulls(len(among), TEXT)
    fees = frames.group((137, 891), among)
    fees = fees.filter(pc.equal(fees["891"].fill_null("0"), "0"))
    amounts = _where(_number(fees["137"].combine_chunks()), _NUMBER).cast(DECIMAL)
    totals = pa.table({"message": fees["message"], "fee": amounts}).group_by("message").aggregate([("fee", "sum")])
    return plain_decimals(_per_message(frames, totals["message"], totals["fee_sum"]))


def _cancels_on_disconnect(frames: Frames, logon: Mask, order: Mask) -> Mask:
    asked = to_mask(pc.match_substring(frames.first(18, order), "o"))
    for tag, answers in _CANCEL_ON_DISCONNECT.items() if logon.any() else ():
        asked = asked | is_in(frames.first(tag, logon), answers)
    return asked


def _last_signs_of_life(logon: Mask, sender: pa.Array, target: pa.Array) -> Mask:
    """Heartbeats and the like matter only as a party's last word before a Logon or the end: they date a crash."""
    senders, targets = label_codes(sender), label_codes(target)
    order = np.lexsort((senders, targets))
    last = np.empty(len(order), bool)
    last[order] = np.roll(group_starts(senders[order], targets[order]) | logon[order], -1)
    return last


def _with_a_row_per_listed_order(table: pa.Table, frames: Frames, mass_report: Mask, kept: Mask) -> pa.Table:
    """The kept rows. A mass cancel report names its orders in a group, and has an OrderID of its own."""
    if not mass_report.any():
        return table if kept.all() else table.filter(kept)
    listed = frames.group((41, 1824, 535), mass_report)
    messages = listed["message"].to_numpy()
    rows = np.repeat(np.arange(len(kept)), np.maximum(np.bincount(messages, minlength=len(kept)), kept))
    table, is_listed = table.take(rows), pa.array(np.isin(rows, messages))
    for name, ids in (("orig_clordid", pc.coalesce(listed["41"], listed["1824"])), ("order_id", listed["535"])):
        own = pc.if_else(mass_report[rows], NO_TEXT, table[name].cast(TEXT)).combine_chunks()
        named = pc.replace_with_mask(own, is_listed, _text(ids.combine_chunks()))
        table = table.set_column(table.column_names.index(name), name, named)
    return table
