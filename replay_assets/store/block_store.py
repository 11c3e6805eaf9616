"""Tables kept between runs as Arrow files, under a key made from the content that they came from."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from replay_assets.columns.parallel import map_in_order
from replay_assets.model.shelf import Shelf
from replay_assets.store.storage import StateFolder
from replay_assets.store.versions import code_version, combine


class BlockStore:
    """A shelf for each step: the parsed blocks of a log, the IDs, or the rows of the book."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._used: set[Path] = set()
        self._waiting: list[tuple[Path, Callable[[], pa.Table]]] = []

    def shelf(self, step: str) -> Shelf:
        return _Shelf(self, self._state.path / "blocks" / step)

    def close(self) -> None:
        """Write what has waited, and drop from each shelf that was used what this run did not ask for."""
        deque(map_in_order(self._store_next, range(len(self._waiting))), 0)
        for folder in {path.parent for path in set(self._used)}:
            for outdated in set(folder.glob("*.arrow")) - self._used:
                with suppress(OSError):
                    outdated.unlink()

    def load(self, path: Path) -> pa.Table | None:
        """Mapped, not read: a column costs nothing until it is used."""
        self._used.add(path)
        try:
            with pa.memory_map(str(path)) as source:
                return pa.ipc.open_file(source).read_all()
        except (OSError, pa.ArrowInvalid):
            return None

    def _store_next(self, _: int) -> None:
        """Each table is written into the memory that the one before has freed."""
        pa.default_memory_pool().release_unused()
        self.store(*self._waiting.pop())

    def store_later(self, path: Path, make: Callable[[], pa.Table]) -> None:
        self._waiting.append((path, make))

    def store(self, path: Path, make: Callable[[], pa.Table]) -> None:
        """A full disk may cost the next run time, but it must not fail this one."""
        self._used.add(path)
        table = make()
        with suppress(OSError), self._state.draft() as draft:
            path.parent.mkdir(parents=True, exist_ok=True)
            with pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
                writer.write_table(table)
            draft.replace(path)


@dataclass(frozen=True)
class _Shelf:
    blocks: BlockStore
    folder: Path

    def load(self, key: str) -> pa.Table | None:
        return self.blocks.load(self._path(key))

    def store(self, key: str, table: Callable[[], pa.Table]) -> None:
        self.blocks.store(self._path(key), table)

    def store_later(self, key: str, table: Callable[[], pa.Table]) -> None:
        self.blocks.store_later(self._path(key), table)

    def _path(self, key: str) -> Path:
        return self.folder / f"{combine(code_version(), key)}.arrow"
