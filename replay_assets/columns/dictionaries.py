"""Joining and comparing columns whose dictionaries differ. With decimal prices, one may have millions of values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import TEXT, Ints, Mask, code_type, to_series, to_text
from replay_assets.columns.parallel import by_slices
from replay_assets.columns.rows import follow
from replay_assets.columns.text_index import TextIndex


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

    Two missing values are equal.
    """
    ours, theirs = (to_text(pd.Series(column.cat.categories, dtype="str")) for column in (left, right))
    found = TextIndex(ours).find(theirs)
    recode: Ints = np.insert(found - (found < 0), 0, -1)
    left_codes = left.array.codes
    right_codes = right.array.codes if right_rows is None else follow(right.array.codes, right_rows)
    return by_slices(lambda rows: left_codes[rows] == recode.take(right_codes[rows] + 1), len(left), bool)
