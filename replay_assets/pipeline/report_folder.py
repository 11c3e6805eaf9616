"""The reports on disk: each replaced in one step, and none left outdated without a notice that says so."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from replay_assets.analysis.figures import Figure, Figures
from replay_assets.evidence.files import content_digest
from replay_assets.pipeline.storage import StateFolder
from replay_assets.reports.formats import json_figure
from replay_assets.reports.text_files import Report

NOTICE = "OUTDATED.txt"


class Written(BaseModel):
    """A report as it was written."""

    key: str
    digest: str
    rows: int | None
    values: dict[str, int | str | None]
    decimals: list[str]

    @property
    def figures(self) -> Figures:
        return {name: Decimal(str(value)) if name in self.decimals else value for name, value in self.values.items()}


_MANIFEST = TypeAdapter(dict[str, Written])


class ReportFolder:
    def __init__(
        self, path: Path, state: StateFolder, names: Iterable[str], is_current: Callable[[str, str], bool]
    ) -> None:
        """`is_current` says whether a report that was made under a key follows from the evidence as it is now."""
        self._path, self._state, self._names, self._is_current = path, state, list(names), is_current
        self._manifest = state.path / "reports.json"
        try:
            self._written = _MANIFEST.validate_json(self._manifest.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._written = {}
        self._before = dict(self._written)

    def intact(self, name: str) -> Written | None:
        """The report, if it is current and nobody has changed or removed it."""
        written, path = self._written.get(name), self._path / name
        if written and self._is_current(name, written.key) and path.is_file() and _digest(path) == written.digest:
            return written
        return None

    def write(self, name: str, key: str, report: Report) -> Written:
        with self._state.draft() as draft:
            with draft.open("wb") as stream:
                stream.writelines(report.chunks)
            written = Written(
                key=key,
                digest=_digest(draft),
                rows=report.rows,
                values={figure: json_figure(value) for figure, value in report.figures.items()},
                decimals=[figure for figure, value in report.figures.items() if isinstance(value, Decimal)],
            )
            # Before the move, so that a kill at any point leaves the mix announced.
            self.announce_outdated()
            draft.replace(self._path / name)
        self._written[name] = written
        self._state.replace(self._manifest, _MANIFEST.dump_json(self._written).decode())
        return written

    def existed(self, name: str) -> bool:
        return name in self._before

    def changes(self, name: str) -> dict[str, tuple[Figure, Figure]]:
        """The figures that this run changed, before and after."""
        before = self._before[name].figures if name in self._before else {}
        now = self._written[name].figures
        return {
            figure: (before[figure], now[figure]) for figure in now if before.get(figure, now[figure]) != now[figure]
        }

    def outdated(self) -> list[str]:
        return [
            name
            for name in self._names
            if (self._path / name).exists()
            and not (name in self._written and self._is_current(name, self._written[name].key))
        ]

    def announce_outdated(self) -> None:
        if outdated := self.outdated():
            heading = (
                "These reports were made from earlier evidence or by another release. Run the whole analysis again."
            )
            self._state.replace(self._path / NOTICE, "\n".join([heading, "", *outdated, ""]))
        else:
            (self._path / NOTICE).unlink(missing_ok=True)


def _digest(path: Path) -> str:
    return content_digest(path, path.stat().st_size)
