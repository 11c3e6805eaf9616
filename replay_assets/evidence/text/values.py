"""Cells as people write them, turned into typed columns. Each converter takes text, integers or decimals."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.amounts import DECIMAL, MAX_DIGITS, plain, plain_decimals
from replay_assets.columns.arrays import NO_TEXT, TEXT, code_type, per_distinct, text_bytes

Converter: TypeAlias = Callable[[pa.Array], pa.Array]

_LISTED_WORDS = 20
_PLAIN = rf"^(?:0|[1-9]\d{{0,{MAX_DIGITS - 1}}})(?:\.\d{{0,{MAX_DIGITS - 1}}}[1-9])?$"
_NUMBER_HELP = f"is not a number with at most {MAX_DIGITS} digits on each side of the point"


class BadValueError(Exception):
    """Some value of the column is unusable. The message completes "<field> <value> …"."""


class UnknownWordsError(BadValueError):
    def __init__(self, known: Sequence[str], words: Sequence[str]) -> None:
        super().__init__(f"is not one of: {', '.join(known)}")
        self.words = words


def first_bad_row(values: pa.Array, convert: Converter) -> tuple[int, str]:
    """Bisect for the first value that `convert` refuses, so that converters need not track rows."""
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if refusal(values[low:middle], convert) else (middle, high)
    return low, refusal(values[low:high], convert)


def refusal(values: pa.Array, convert: Converter) -> str:
    """Why the values cannot be converted; empty if they can."""
    try:
        convert(values)
    except BadValueError as error:
        return str(error)
    return ""


def text(values: pa.Array) -> pa.Array:
    """Trimmed; an empty cell is null."""
    if pa.types.is_decimal(values.type):
        return plain_decimals(values)
    cells = values if values.type == TEXT else values.cast(TEXT)
    data, bounds = text_bytes(cells)
    # As signed bytes, all that is not ASCII lies below the space too.
    if data.view(np.int8).min(initial=127) <= ord(" "):
        # Fixed-width exports pad with NUL.
        cells = pc.utf8_trim_whitespace(pc.ascii_trim(cells, " \0"))
        _, bounds = text_bytes(cells)
    empty = bounds[1:] == bounds[:-1]
    return pc.if_else(empty, NO_TEXT, cells) if np.count_nonzero(empty) > cells.null_count else cells


def decimal(values: pa.Array) -> pa.Array:
    if pa.types.is_decimal(values.type):
        return values
    written = text(values)
    try:
        # Arrow's decimal parser wraps around on overflow, so the size is checked apart.
        fits = pc.and_(
            pc.less(pc.abs(written.cast(pa.float64())), 10.0**MAX_DIGITS * 1.1),
            pc.less_equal(pc.binary_length(written), DECIMAL.precision + 2),
        )
        if not fits.false_count:
            return written.cast(DECIMAL)
    except pa.ArrowInvalid:
        if pc.match_substring_regex(written, r"^[-+]?[\d.]*,[\d.,]+$").true_count:
            raise BadValueError(
                "has a comma, which may be a decimal comma or a thousands separator; write numbers like 1234.5"
            ) from None
    raise BadValueError(_NUMBER_HELP)


def _digits_as_integers(values: pa.Array) -> pa.Array | None:
    """The column as int64 if it is written with digits alone, as most are."""
    if pa.types.is_integer(values.type):
        return values
    if pa.types.is_decimal(values.type) or pc.ascii_is_decimal(written := text(values)).false_count:
        return None
    try:
        return written.cast(pa.int64())
    except pa.ArrowInvalid:
        return None


def integer(values: pa.Array) -> pa.Array:
    whole = _digits_as_integers(values)
    try:
        whole = decimal(values).cast(pa.int64()) if whole is None else whole
    except pa.ArrowInvalid:
        raise BadValueError("is not a whole number") from None
    limits = pc.min_max(whole).as_py()
    if max(limits["max"] or 0, -(limits["min"] or 0)) >= 10**MAX_DIGITS:
        raise BadValueError(_NUMBER_HELP)
    return whole


def amount(values: pa.Array) -> pa.Array:
    """Plain decimal text. Most text is that already, and only the rest is parsed."""
    if pa.types.is_decimal(values.type):
        return plain_decimals(values)
    written = text(values)
    is_odd = pc.invert(pc.match_substring_regex(written.cast(pa.large_binary()), _PLAIN)).fill_null(False)
    if not is_odd.true_count:
        return written
    return pc.replace_with_mask(written, is_odd, plain_decimals(decimal(written.filter(is_odd))))


def quantity(values: pa.Array) -> pa.Array:
    amounts = amount(values)
    if pc.starts_with(amounts, "-").true_count:
        raise BadValueError("is negative; the side gives the direction")
    return amounts


def plain_numbers(written: pa.Array) -> pa.Array:
    """Numbers as a program printed them, written as in the reports. NaN is null, and any other word stays."""

    def rewritten(number: str) -> str | None:
        with suppress(InvalidOperation):
            if (exact := Decimal(number)).is_nan():
                return None
            return plain(exact) if exact.is_finite() and abs(exact.adjusted()) < 100 else number
        return number

    odd = written.filter(pc.match_substring_regex(written, r"(?i)\d[e]|nan|\.\d*0$|^-0$")).unique()
    return _replaced(written, written, {number: rewritten(number) for number in odd.to_pylist()})


def translated(values: pa.Array, words: Mapping[str, str]) -> pa.Array:
    """With a firm's own words and codes, which `words` has in lower case, turned into ours."""
    written = text(values)
    return _replaced(written, pc.utf8_lower(written), words)


def _replaced(written: pa.Array, keys: pa.Array, replacements: Mapping[str, str | None]) -> pa.Array:
    positions = pc.index_in(keys, pa.array(replacements, TEXT))
    return pc.if_else(positions.is_valid(), pa.array(replacements.values(), TEXT).take(positions), written)


def choice(*names: str, aliases: Mapping[str, str] | None = None, otherwise: str | None = None) -> Converter:
    """One of `names` or an alias of one, in any letter case and with or without what separates its words."""
    meanings = {name: name for name in names} | dict(aliases or {})
    keys = _word_keys(pa.array(meanings, TEXT))

    def convert(values: pa.Array) -> pa.Array:
        written = text(values)
        meant = pa.array(meanings.values(), TEXT).take(pc.index_in(_word_keys(written), keys))
        if meant.null_count == written.null_count:
            return meant
        is_unknown = pc.and_(written.is_valid(), meant.is_null())
        if otherwise is None:
            raise UnknownWordsError(names, written.filter(is_unknown).unique()[:_LISTED_WORDS].to_pylist())
        return pc.if_else(is_unknown, pa.scalar(otherwise, TEXT), meant)

    return convert


def _word_keys(words: pa.Array) -> pa.Array:
    # Not \pL, which is slow to compile.
    return pc.replace_substring_regex(pc.utf8_lower(words), r"([a-z[:^ascii:]])[ _-]", r"\1")


_YES_OR_NO = choice(
    "true", "false", aliases={"1": "true", "0": "false", "y": "true", "n": "false", "yes": "true", "no": "false"}
)


def flag(values: pa.Array) -> pa.Array:
    return per_distinct(values.dictionary_encode(), lambda words: pc.equal(_YES_OR_NO(words), "true"))


def coded(convert: Converter) -> Converter:
    """Give a dictionary column, converting each distinct value once."""

    def convert_distinct(values: pa.Array) -> pa.Array:
        written = values.dictionary_encode()
        meant = convert(written.dictionary)
        codes = written.indices
        # Distinct numbers, and text that stays as it is, need not be hashed again.
        if meant.null_count or not (pa.types.is_decimal(values.type) or meant.equals(written.dictionary)):
            merged = meant.dictionary_encode()
            codes, meant = merged.indices.take(codes), merged.dictionary
        return pa.DictionaryArray.from_arrays(codes.cast(pa.from_numpy_dtype(code_type(len(meant)))), meant, safe=False)

    return convert_distinct


label = coded(text)


def unguarded(cells: pa.Array) -> pa.Array:
    """CSV cells without the apostrophe that guards a formula, and the quotes that Arrow keeps after a space."""
    for mark, pattern in ((ord('"'), r'^\s+"([^"]*)"\s*$'), (ord("'"), r"^\s*'([-=+@])")):
        if (text_bytes(cells)[0] == mark).any():
            cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return cells
