"""Makes a log's values fit to be written to files and terminals."""

import re
from collections.abc import Callable
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.amounts import MAX_DIGITS, plain
from replay_assets.columns.printable import printable as spell_out_controls

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
# A leading apostrophe would be taken for the guard that CSV cells get against formulas.
_UNSAFE_START = re.compile(r"^'(?=[=+\-@])")
_FROM_A_SECRET_ON = r"(?s)(8=FIX|(553|554|925|1402|1404|\b96|\b91)=).*"


def printable(text: str) -> str:
    return _UNSAFE_START.sub(r"\\x27", spell_out_controls(text))


def rewritten(texts: pa.Array, suspect: str, rewrite: Callable[[str], str]) -> pa.Array:
    """Apply `rewrite` to the texts that match the pattern `suspect`, which are few."""
    matches = pc.match_substring_regex(texts, suspect).fill_null(False)
    if not matches.true_count:
        return texts
    replacements = pa.array([rewrite(text) for text in texts.filter(matches).to_pylist()], texts.type)
    return pc.replace_with_mask(texts, matches, replacements)


def all_printable(texts: pa.Array) -> pa.Array:
    return rewritten(texts, r"[^ -~]|^'", printable)


def without_secrets(texts: pa.Array) -> pa.Array:
    """Free text up to where it starts to quote a message or a Logon's credentials."""
    return pc.utf8_rtrim_whitespace(pc.replace_substring_regex(texts, _FROM_A_SECRET_ON, ""))


def plain_number(text: str) -> str | None:
    """The number without exponent or trailing zeros, so that equal numbers are equal text."""
    if len(text) > 64 or not _NUMBER.fullmatch(text):
        return None
    number = plain(Decimal(text))
    return number if max(map(len, number.lstrip("-").split("."))) <= MAX_DIGITS else None
