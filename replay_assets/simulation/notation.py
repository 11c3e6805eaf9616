"""How the sender writes numbers and deterministic IDs."""

from decimal import Decimal
from hashlib import sha256

from replay_assets.simulation.strategy import Signal

_SEPARATOR, _HEX_DIGITS, _PREFIX = "|", 16, "CO"

ID_RULE = {
    "fields": ["strategy", "offset", "intent", "symbol", "side", "qty", "limit_px"],
    "sep": _SEPARATOR,
    "hash": "sha256",
    "hex_len": _HEX_DIGITS,
    "prefix": _PREFIX,
}


def plain(number: Decimal) -> str:
    text = str(number)
    return text.rstrip("0").rstrip(".") if "." in text else text


def stable_id(signal: Signal) -> str:
    fields = (
        signal.strategy,
        str(signal.offset),
        signal.intent,
        signal.listing.symbol,
        signal.side,
        plain(signal.qty),
        plain(signal.price),
    )
    return _PREFIX + sha256(_SEPARATOR.join(fields).encode()).hexdigest()[:_HEX_DIGITS]
