"""Tables kept between runs as Arrow files, under a key made from the content that they came from."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from replay_assets.store.storage import StateFolder
from replay_assets.store.versions import code_version, combine


class BlockStore:
    """The parsed blocks of the logs, so that a log which has grown is parsed only from its last block on."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._used: set[Path] = set()
        self._unwritten: list[tuple[Path, Callable[[], pa.Table]]] = []
        self._writer = ThreadPoolExecutor(1)

    def load(self, source: str, key: str) -> pa.Table | None:
        return _mapped(self._use(source, key))

    def store(self, source: str, key: str, table: Callable[[], pa.Table]) -> None:
        self._unwritten.append((self._use(source, key), table))

    def start_writing(self) -> None:
        """Parsing keeps every core busy, so writing waits for a step that does not."""
        while self._unwritten:
            self._writer.submit(_write, self._state, *self._unwritten.pop())

    def close(self) -> None:
        """Finish writing, and drop the blocks that a source which was read no longer has."""
        self.start_writing()
        self._writer.shutdown()
        for folder in {path.parent for path in self._used}:
            for outdated in set(folder.glob("*.arrow")) - self._used:
                with suppress(OSError):
                    outdated.unlink()

    def _use(self, source: str, key: str) -> Path:
        path = self._state.path / "blocks" / source / f"{combine(code_version(), key)}.arrow"
        self._used.add(path)
        return path


def _mapped(path: Path) -> pa.Table | None:
    """Mapped, not read: a column costs nothing until it is used."""
    try:
        with pa.memory_map(str(path)) as source:
            return pa.ipc.open_file(source).read_all()
    except (OSError, pa.ArrowInvalid):
        return None


def _write(state: StateFolder, path: Path, make: Callable[[], pa.Table]) -> None:
    """A full disk may cost the next run time, but it must not fail this one."""
    table = make()
    with suppress(OSError), state.draft() as draft:
        path.parent.mkdir(parents=True, exist_ok=True)
        with pa.OSFile(str(draft), "wb") as sink, pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table)
        draft.replace(path)
