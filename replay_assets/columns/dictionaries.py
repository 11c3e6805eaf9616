"""Joining and comparing columns whose dictionaries differ. With decimal prices, one may have millions of values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import TEXT, Ints, Mask, code_type, take_or_null, to_mask, to_series, to_text
from replay_assets.columns.parallel import by_slices
from replay_assets.columns.rows import follow
from replay_assets.columns.text_index import TextIndex

_SAMPLED_PER_LABEL = 32


def concatenate(pieces: Sequence[pa.Array]) -> pd.Series:
    return to_series(joined(pieces))


def joined(pieces: Sequence[pa.Array]) -> pa.Array:
    """One column from its pieces. Those of a dictionary column may each have their own dictionary and code type."""
    if not pa.types.is_dictionary(pieces[0].type):
        return pa.concat_arrays(pieces)
    names = pa.concat_arrays([piece.dictionary for piece in pieces])
    firsts = TextIndex(names.cast(TEXT)).codes
    is_first = firsts == np.arange(len(names), dtype=np.int32)
    recode = pa.array((np.cumsum(is_first, dtype=np.int32) - 1).astype(code_type(int(is_first.sum()))).take(firsts))
    starts = np.cumsum([0, *(len(piece.dictionary) for piece in pieces)])
    codes = [
        pc.take(recode[start:], piece.indices, boundscheck=False) for piece, start in zip(pieces, starts, strict=False)
    ]
    return pa.DictionaryArray.from_arrays(pa.concat_arrays(codes), names.filter(is_first), safe=False)


def same_labels(left: pd.Series, right: pd.Series, right_rows: Ints | None = None) -> Mask:
    """Row-wise equality of two categorical columns, or of `left` and `pick(right, right_rows)`.

    Two missing values are equal. Most rows pair a label with the same other one, and such a pair is compared once.
    """
    ours, theirs = (to_text(pd.Series(column.cat.categories, dtype="str")) for column in (left, right))
    left_codes, right_codes = left.array.codes, right.array.codes
    right_codes = right_codes if right_rows is None else follow(right_codes, right_rows)

    def are_same(lefts: Ints, rights: Ints) -> Mask:
        is_equal = to_mask(pc.equal(take_or_null(ours, lefts), take_or_null(theirs, rights)))
        same: Mask = is_equal | ((lefts < 0) & (rights < 0))
        return same

    # Both by the right code plus 1.
    partners = np.full(len(theirs) + 1, -1, left_codes.dtype)
    sample = slice(None, None, len(left) // (_SAMPLED_PER_LABEL * len(partners)) + 1)
    partners[right_codes[sample] + 1] = left_codes[sample]
    agrees = by_slices(lambda at: are_same(partners[at], np.arange(at.start, at.stop) - 1), len(partners), bool)

    def compared(rows: slice) -> Mask:
        lefts, rights = left_codes[rows], right_codes[rows]
        places = np.add(rights, 1, dtype=np.intp)
        same = agrees.take(places)
        if len(others := np.flatnonzero(partners.take(places) != lefts)):
            same[others] = are_same(lefts[others], rights[others])
        return same

    return by_slices(compared, len(left), bool)
