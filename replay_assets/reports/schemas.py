"""The columns of each CSV report. Other programs read them, so names and order are fixed."""

from replay_assets.reports.text_files import Column

_OFFSET = Column("offset", "integer", "The signal's offset")
_INTENT = Column("intent", "text", "new, cancel or replace")
_MSG_TYPE = Column("msg_type", "text", "new, cancel or replace")
_SYMBOL = Column("symbol", "text", "As written in the evidence")
_SIDE = Column("side", "text", "As written in the evidence")
_QTY = Column("qty", "decimal", "The order quantity")

REPLAY = (_OFFSET, _INTENT, _SYMBOL, _SIDE, _QTY, Column("limit_px", "decimal", "Empty for a market order"))
CLORDID = (
    _OFFSET,
    _INTENT,
    Column("clordid", "text", "The ID rule applied to this signal"),
    Column("orig_clordid", "text", "The ID rule applied to the signal at ref_offset"),
)
DUP = (
    _OFFSET,
    _MSG_TYPE,
    Column("clordid_a", "text", "The offset's first accepted message"),
    Column("clordid_b", "text", "A later accepted message, which gives the other columns"),
    _SYMBOL,
    _SIDE,
    _QTY,
    Column("notional_krw", "decimal", "Quantity times price, in the policy's currency"),
)
MODES = (
    Column("mode", "text", "commit_after or commit_before"),
    Column("committed_offset", "integer", "The checkpoint at the crash in this mode"),
    Column("resume_offset", "integer", "Where the restart begins"),
    Column("duplicate_orders", "integer", "Order signals that go out twice"),
    Column("missing_orders", "integer", "Order signals that never go out"),
)
BROKEN = (
    Column("run_id", "text", "The run that sent it"),
    Column("clordid", "text", "The cancel's or replace's own ID"),
    _OFFSET,
    _MSG_TYPE,
    Column("orig_clordid", "text", "The ID that it tried to change"),
    Column("reason", "text", "unknown_orig or orig_rejected"),
)
ACTIONS = (
    Column("action", "text", "query, cancel, replace, unwind or send"),
    Column("offset", "integer", "The offset of the order's new signal"),
    Column("clordid", "text", "The ID to act on; empty for an unwind"),
    _SYMBOL,
    Column("side", "text", "The order's side; the opposite one for an unwind"),
    Column("qty", "decimal", "An open quantity"),
    Column("price", "decimal", "Empty for an unwind or a market order"),
    Column("reason", "text", "Why the step is needed"),
    Column("basis", "text", "exact, or inferred where copies were paired by content"),
)
EXPOSURE = (
    _SYMBOL,
    Column("excess_filled_buy_qty", "decimal", "Bought beyond what the signals asked for"),
    Column("excess_filled_sell_qty", "decimal", "Sold beyond what the signals asked for"),
    Column("excess_filled_notional", "decimal", "Both, at the prices of the last fills"),
    Column("surplus_live_buy_qty", "decimal", "Open to buy beyond the wanted quantity"),
    Column("surplus_live_sell_qty", "decimal", "Open to sell beyond the wanted quantity"),
    Column("surplus_live_notional", "decimal", "Both, at their limit prices"),
    Column("worst_case_long_qty", "decimal", "The net excess if the surplus buys fill and the sells do not"),
    Column("worst_case_short_qty", "decimal", "The net excess if the surplus sells fill and the buys do not"),
    Column("worst_case_notional", "decimal", "Traded in excess if all the surplus fills"),
)
