"""A cheap look at an incident folder: what does it offer as evidence, and what is still missing?"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from replay_assets.columns.printable import printable
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix import looks_like_drop_copy, looks_like_fix_log
from replay_assets.evidence.layout import FIX_OPTIONS_FILE, evidence_dirs, sort_logs, source_of
from replay_assets.guard.record import is_record
from replay_assets.model.recovery import RECOVERY_FILE

VENUE_FOLDER = "venue"
# Only two things are needed: what was sent, and something that the venue said.
SAY_WHAT_WAS_SENT = ("sent.csv", "fix_logs", "guard_db")
SPEAK_FOR_THE_VENUE = ("acks.jsonl", "executions.jsonl", "fix_logs", "venue_histories", "guard_db")

_BY_NAME = ("policy.json", "incident.json", "provenance.json", RECOVERY_FILE)
_UNFINISHED = (".tmp", ".part", ".crdownload")
_GUARD_EXTRAS = ("-wal", "-shm", "-last")
# Reports that hold free text, in which a FIX message may be quoted.
_QUOTING = (".md", ".html", ".svg", "events.jsonl")
_HEAD_BYTES = 4096
_LONGEST_LINE_PREFIX = 64


@dataclass(frozen=True)
class Survey:
    incident: Path
    # By the name of the step that reads them.
    sources: dict[str, list[Path]] = field(default_factory=dict)
    # Files that look like evidence and are not read, with the reason.
    left_alone: dict[Path, str] = field(default_factory=dict)
    faults: list[EvidenceError] = field(default_factory=list)
    # Every file that was looked at, reports included.
    seen: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, incident: Path) -> "Survey":
        if not incident.is_dir():
            hint = "put the file in a folder" if incident.exists() else "`replay-assets demo` makes a sample"
            raise EvidenceError(incident, None, f"there is no such folder ({hint})")
        survey = cls(incident)
        survey.seen.extend(survey._files())
        survey._take(survey.seen)
        return survey

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.sources.values() for path in paths]

    @property
    def missing(self) -> list[str]:
        needs = {
            "what was sent (sent.csv, a FIX log or the guard's file)": SAY_WHAT_WAS_SENT,
            "what the venue said (acks.jsonl, executions.jsonl, a FIX log or an export in venue/)": SPEAK_FOR_THE_VENUE,
        }
        return [need for need, sources in needs.items() if self.sources.keys().isdisjoint(sources)]

    @property
    def errors(self) -> list[EvidenceError]:
        cause = f"missing from the folder and its data/: {' and '.join(self.missing)}"
        return [*self.faults, EvidenceError(self.incident, None, cause)] if self.missing else self.faults

    @property
    def problems(self) -> list[str]:
        """Why the folder cannot be analysed yet."""
        return [printable(error.cause if error.file == self.incident else str(error)) for error in self.errors]

    def error(self) -> EvidenceError:
        return EvidenceError.of_all(self.errors)

    def require_usable(self) -> None:
        if self.errors:
            raise self.error()

    def _files(self) -> list[Path]:
        found: dict[str, Path] = {}
        for folder in evidence_dirs(self.incident):
            for path in filter(Path.is_file, self._entries(folder)):
                first = found.setdefault(path.name, path)
                if first.samefile(path):
                    continue
                if source_of(path.name) or path.name in (*_BY_NAME, FIX_OPTIONS_FILE):
                    cause = f"{first} exists too; remove the one that is not the evidence"
                    self.faults.append(EvidenceError(path, None, cause))
                else:
                    found[str(path)] = path
        return list(found.values())

    def _entries(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            if path.name.startswith((".", "~$")) or path.name.endswith((*_UNFINISHED, *_GUARD_EXTRAS)):
                continue
            if path.is_symlink() and not path.exists():
                self.faults.append(EvidenceError(path, None, f"it is a broken link, to {path.readlink()}"))
            else:
                yield path

    def _below(self, folder: Path) -> Iterator[Path]:
        for path in self._entries(folder):
            if path.is_file():
                yield path
            elif not path.is_symlink():
                yield from self._below(path)

    def _take(self, files: list[Path]) -> None:
        self.sources.update({name: paths for name, paths in sort_logs(files).items() if paths})
        taken = set(self.paths)
        for path in files:
            if (name := path.name.lower()) in _BY_NAME:
                if self.sources.setdefault(name, [path]) != [path]:
                    cause = f"{self.sources[name][0]} exists too; remove the one that is not the evidence"
                    self.faults.append(EvidenceError(path, None, cause))
            elif (source := source_of(path.name)) is None:
                self._take_by_content(path)
            elif path not in taken:
                self.left_alone[path] = f"another file is read as {source}"
        if histories := [
            path for folder in evidence_dirs(self.incident) for path in self._below(folder / VENUE_FOLDER)
        ]:
            self.sources["venue_histories"] = histories

        if {"sent.csv", "acks.jsonl"} <= self.sources.keys():
            self._keep_only_drop_copies()
        if "fix_logs" in self.sources:
            self.sources["fix_logs"] += [path for path in files if path.name == FIX_OPTIONS_FILE]

    def _keep_only_drop_copies(self) -> None:
        """The sender's files say what its session's log does, and an export says what all of its logs do."""
        for log in self.sources.pop("fix_logs", []):
            if "provenance.json" not in self.sources and looks_like_drop_copy(log):
                self.sources.setdefault("fix_logs", []).append(log)
            else:
                self.left_alone[log] = "a FIX log beside sent.csv and acks.jsonl"

    def _take_by_content(self, path: Path) -> None:
        if path.name == FIX_OPTIONS_FILE:
            return
        try:
            with path.open("rb") as stream:
                head = stream.read(_HEAD_BYTES)
        except FileNotFoundError:
            return  # a running analysis has just moved it
        except OSError as error:
            self.faults.append(EvidenceError(path, None, f"it may be evidence, and cannot be read: {error.strerror}"))
            return
        if path.name.endswith(_QUOTING) and b"8=FIX" not in head[:_LONGEST_LINE_PREFIX]:
            return
        if is_record(head[:100]):
            journal = path.with_name(f"{path.name}-wal")
            self.sources.setdefault("guard_db", []).extend([path, journal] if journal.is_file() else [path])
        elif looks_like_fix_log(path):
            self.sources.setdefault("fix_logs", []).append(path)
        elif b"CURRENT-OFFSET" in head and self.sources.setdefault("checkpoint.json", [path]) != [path]:
            self.left_alone[path] = "another file is read as checkpoint.json"
