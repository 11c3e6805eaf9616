"""The latest plan and the one before it, so that a run can say what changed."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from replay_assets.model.findings import PLAN
from replay_assets.store.storage import StateFolder


class PlanHistory:
    """Each plan is known by the key of the evidence that it came from."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._latest, self._earlier = state.path / "plan.arrow", state.path / "earlier-plan.arrow"

    def key_before(self, key: str) -> str | None:
        return _key_of(self._path_before(key))

    def before(self, key: str) -> pd.DataFrame | None:
        """The last plan from other evidence, so that a run that finds nothing new still shows the last change."""
        return _plan_in(self._path_before(key))

    def newest_first(self) -> Iterator[pd.DataFrame]:
        return (plan for path in (self._latest, self._earlier) if (plan := _plan_in(path)) is not None)

    def record(self, key: str, plan: pd.DataFrame) -> None:
        if _key_of(self._latest) == key:
            return
        table = PLAN.to_arrow(plan).replace_schema_metadata({"key": key})
        with self._state.draft() as draft:
            with draft.open("wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
                writer.write_table(table)
            if self._latest.exists():
                self._latest.replace(self._earlier)
            draft.replace(self._latest)

    def _path_before(self, key: str) -> Path:
        return self._earlier if _key_of(self._latest) in (key, None) else self._latest


def _plan_in(path: Path) -> pd.DataFrame | None:
    table = _read(path)
    return None if table is None else PLAN.from_arrow(table)


def _read(path: Path) -> pa.Table | None:
    try:
        with pa.memory_map(bytes(path)) as source:
            table = pa.ipc.open_file(source).read_all()
    except (OSError, pa.ArrowInvalid):
        return None
    return table if table.column_names == list(PLAN.columns) else None


def _key_of(path: Path) -> str | None:
    table = _read(path)
    return None if table is None else str(table.schema.metadata[b"key"].decode())
