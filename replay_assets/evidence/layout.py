"""What an incident folder holds, and how much of it we accept."""

from pathlib import Path

from replay_assets.evidence.errors import EvidenceError

REQUIRED_FILES = ("signals.jsonl", "sent.csv", "acks.jsonl", "checkpoint.json", "incident.json", "policy.json")
OPTIONAL_FILES = ("executions.jsonl", "provenance.json")
EVIDENCE_FILES = REQUIRED_FILES + OPTIONAL_FILES
FIX_OPTIONS_FILE = "fix.json"

MAX_FILE_BYTES = 16 << 30
MAX_LINES = 100_000_000
MAX_LINE_BYTES = 1 << 20
MAX_SETTINGS_BYTES = 1 << 20
MAX_NESTING = 100


def evidence_dirs(incident: Path) -> tuple[Path, Path]:
    return incident / "data", incident


def locate(incident: Path, name: str) -> Path | None:
    found = [folder / name for folder in evidence_dirs(incident) if (folder / name).is_file()]
    if len(found) > 1 and not found[0].samefile(found[1]):
        raise EvidenceError(found[1], None, f"{found[0]} exists too; remove the one that is not the evidence")
    return found[0] if found else None
