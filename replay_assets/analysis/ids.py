"""Does the ID rule give each order signal an ID of its own?"""

import pandas as pd

from replay_assets.columns.arrays import to_text
from replay_assets.columns.text_index import possibly_repeated


def find_id_collisions(signals: pd.DataFrame) -> pd.DataFrame:
    """One row per order signal whose deterministic ID another has too, by ID, then offset."""
    suspects = signals[["line", "offset", "clordid"]].take(possibly_repeated(to_text(signals["clordid"])))
    return suspects[suspects["clordid"].duplicated(keep=False)].sort_values(["clordid", "offset"], ignore_index=True)


def surplus_ids(id_collisions: pd.DataFrame) -> int:
    """How many fewer IDs there are than order signals."""
    return len(id_collisions) - id_collisions["clordid"].nunique()
