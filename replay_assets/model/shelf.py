"""Where a step leaves a table for the next run. Losing it costs only time."""

from collections.abc import Callable
from typing import Protocol

import pyarrow as pa


class Shelf(Protocol):
    def load(self, key: str) -> pa.Table | None: ...

    def store(self, key: str, table: Callable[[], pa.Table]) -> None:
        """The table is made and written later, while a core is idle."""
