"""The reports on disk: each replaced in one step, none left outdated in silence, and nobody else's bytes lost."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from replay_assets.analysis.figures import Figure, Figures
from replay_assets.evidence.pinning import content_digest
from replay_assets.reports.formats import json_figure
from replay_assets.reports.text_files import Report
from replay_assets.store.storage import StateFolder

NOTICE = "OUTDATED.txt"
KEPT_FOLDER = "kept"

_NOTICE_HEADING = "These reports were made from earlier evidence or by another release. Run the whole analysis again."
_NOTICE_BYTES = 4096


class Content(BaseModel):
    """What a report held."""

    digest: str
    values: dict[str, int | str | None]
    decimals: list[str]

    @property
    def figures(self) -> Figures:
        return {name: Decimal(str(value)) if name in self.decimals else value for name, value in self.values.items()}

    def changes_since(self, earlier: "Content | None") -> dict[str, tuple[Figure, Figure]]:
        before, now = earlier.figures if earlier else {}, self.figures
        return {name: (before[name], now[name]) for name in now if before.get(name, now[name]) != now[name]}


class Written(Content):
    """A report as it was written."""

    key: str
    circumstances: str = ""
    rows: int | None
    # What it held under the evidence before.
    earlier: Content | None = None
    # The report that is about to replace this one, so that a kill in between leaves it known as ours.
    next_digest: str | None = None


@dataclass(frozen=True)
class Draft:
    """A report that is whole, and not yet in its place."""

    path: Path
    content: Content
    rows: int | None

    def close(self) -> None:
        self.path.unlink(missing_ok=True)


_MANIFEST = TypeAdapter(dict[str, Written])


class ReportFolder:
    def __init__(
        self,
        path: Path,
        state: StateFolder,
        names: Iterable[str],
        is_current: Callable[[str, str], bool],
        evidence: Iterable[Path],
    ) -> None:
        """`is_current` says whether a report that was made under a key follows from the evidence as it is now."""
        self._path, self._state, self._names, self._is_current = path, state, list(names), is_current
        places = (found for file in evidence for found in (file.parent.resolve() / file.name, file.resolve()))
        self._evidence_names = {place.name for place in places if place.parent == path.resolve()}
        self._manifest = state.path / "reports.json"
        try:
            self._written = _MANIFEST.validate_json(self._manifest.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._written = {}
        self._before = dict(self._written)
        self.kept: dict[str, Path] = {}
        """Where each file went that had a report's name but not our bytes."""

    def path_of(self, name: str) -> Path:
        """Evidence is never moved, so a report whose name it has takes another."""
        path = self._path / name
        while path.name in self._evidence_names:
            path = path.with_stem(f"{path.stem}.report")
        return path

    def intact(self, name: str) -> Written | None:
        """The report, if it is current and nobody has changed or removed it."""
        written, path = self._written.get(name), self.path_of(name)
        if written and self._is_current(name, written.key) and _digest(path) == written.digest:
            return written
        return None

    def draft(self, report: Report) -> Draft:
        """It touches no report, so any thread may do it."""
        with self._state.draft() as path:
            with path.open("wb") as stream:
                stream.writelines(report.chunks)
            content = Content(
                digest=str(_digest(path)),
                values={figure: json_figure(value) for figure, value in report.figures.items()},
                decimals=[figure for figure, value in report.figures.items() if isinstance(value, Decimal)],
            )
            return Draft(path.rename(path.with_suffix(".whole")), content, report.rows)

    def write(self, name: str, key: str, circumstances: str, draft: Draft) -> Written:
        last = self._written.get(name)
        earlier = last and (last.earlier if last.key == key else Content(**dict(last)))
        written = Written(key=key, circumstances=circumstances, earlier=earlier, rows=draft.rows, **dict(draft.content))
        with closing(draft):
            # Before the move, so that a kill at any point leaves the mix announced.
            self.announce_outdated()
            found = _digest(self.path_of(name))
            if last and found and found in (last.digest, last.next_digest):
                self._record(name, last.model_copy(update={"digest": found, "next_digest": written.digest}))
            elif found != written.digest:
                self._keep(name)
            draft.path.replace(self.path_of(name))
        self._record(name, written)
        return written

    def existed(self, name: str) -> bool:
        return name in self._before

    def changes(self, name: str) -> dict[str, tuple[Figure, Figure]]:
        """The figures that this run changed, before and after."""
        return self._written[name].changes_since(self._before.get(name))

    def outdated(self) -> list[str]:
        return [
            name
            for name in self._names
            if self.path_of(name).exists()
            and not (name in self._written and self._is_current(name, self._written[name].key))
        ]

    def announce_outdated(self) -> None:
        is_ours = self._is_our_notice()
        if outdated := self.outdated():
            if not is_ours:
                self._keep(NOTICE)
            self._state.replace(self.path_of(NOTICE), "\n".join([_NOTICE_HEADING, "", *outdated, ""]))
        elif is_ours:
            self.path_of(NOTICE).unlink()

    def _is_our_notice(self) -> bool:
        with suppress(OSError, ValueError), self.path_of(NOTICE).open(encoding="utf-8") as notice:
            heading, *names = notice.read(_NOTICE_BYTES).split("\n")
            return heading == _NOTICE_HEADING and set(names) <= {"", *self._names}
        return False

    def _keep(self, name: str) -> None:
        path, folder = self.path_of(name), self._path / KEPT_FOLDER
        if not _is_taken(path):
            return
        folder.mkdir(exist_ok=True)
        places = (folder / (f"{path.stem}.{number}{path.suffix}" if number > 1 else path.name) for number in count(1))
        self.kept[name] = path.rename(next(place for place in places if not _is_taken(place)))

    def _record(self, name: str, written: Written) -> None:
        self._written[name] = written
        self._state.replace(self._manifest, _MANIFEST.dump_json(self._written).decode())


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _digest(path: Path) -> str | None:
    return content_digest(path, path.stat().st_size) if path.is_file() else None
