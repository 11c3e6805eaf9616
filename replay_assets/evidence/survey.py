"""A cheap look at an incident folder: what does it offer as evidence, and what is still missing?"""

from dataclasses import dataclass
from pathlib import Path

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix import looks_like_fix_log
from replay_assets.evidence.layout import (
    EVIDENCE_FILES,
    FIX_OPTIONS_FILE,
    REQUIRED_FILES,
    evidence_dirs,
    locate,
)

# A rotated or a copied log may have any name, but not that of a report or of a download in progress.
_NEVER_LOGS = (".csv", ".json", ".jsonl", ".md", ".svg", ".tmp", ".part", ".crdownload")


@dataclass(frozen=True)
class Survey:
    incident: Path
    files: dict[str, Path]
    # Only in a folder with no evidence of its own, apart from a policy.
    fix_logs: list[Path]

    @classmethod
    def of(cls, incident: Path) -> "Survey":
        if not incident.is_dir():
            hint = "for a FIX log, use import-fix" if incident.exists() else "`replay-assets demo` makes a sample"
            raise EvidenceError(incident, None, f"there is no such folder ({hint})")
        files = {name: path for name in (*EVIDENCE_FILES, FIX_OPTIONS_FILE) if (path := locate(incident, name))}
        return cls(incident, files, [] if files.keys() - {"policy.json", FIX_OPTIONS_FILE} else _fix_logs(incident))

    @property
    def missing(self) -> list[str]:
        return [] if self.fix_logs else [name for name in REQUIRED_FILES if name not in self.files]

    @property
    def paths(self) -> list[Path]:
        return [*self.files.values(), *self.fix_logs]

    def missing_error(self) -> EvidenceError:
        return EvidenceError(self.incident, None, f"missing from the folder and its data/: {', '.join(self.missing)}")


def _fix_logs(incident: Path) -> list[Path]:
    paths = (path for folder in evidence_dirs(incident) if folder.is_dir() for path in sorted(folder.iterdir()))
    named = (path for path in paths if not path.name.startswith(".") and path.suffix not in _NEVER_LOGS)
    return [path for path in named if path.is_file() and looks_like_fix_log(path)]
