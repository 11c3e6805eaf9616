"""Does the ID rule give each order signal an ID of its own?"""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import to_text
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.columns.text_index import TextIndex


def find_id_collisions(signals: pd.DataFrame) -> pd.DataFrame:
    """One row per order signal whose deterministic ID another has too, by ID, then offset."""
    codes = TextIndex(to_text(signals["clordid"])).codes
    shared = flag_rows(codes[codes != np.arange(len(codes), dtype=np.int32)], len(codes))
    colliding = signals[["line", "offset", "clordid"]].take(np.flatnonzero(holds_at(shared, codes)))
    return colliding.sort_values(["clordid", "offset"], ignore_index=True)


def surplus_ids(id_collisions: pd.DataFrame) -> int:
    """How many fewer IDs there are than order signals."""
    return len(id_collisions) - id_collisions["clordid"].nunique()
