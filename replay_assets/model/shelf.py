"""Where a step leaves a table for the next run. Losing it costs only time."""

from collections.abc import Callable
from typing import Protocol

import pyarrow as pa


class Shelf(Protocol):
    def load(self, key: str) -> pa.Table | None: ...

    def store(self, key: str, table: Callable[[], pa.Table]) -> None: ...

    def store_later(self, key: str, table: Callable[[], pa.Table]) -> None:
        """After the reports, since only the next run waits for it. It is for a table that stays in memory anyway."""
