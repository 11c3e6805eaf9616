"""Where an incident's evidence comes from: its own files, or a FIX log that was dropped into its folder."""

from pathlib import Path

from replay_assets.evidence import layout
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.files import EvidenceFile
from replay_assets.pipeline.storage import StateFolder


class Sources:
    def __init__(self, incident: Path, out: Path, state: StateFolder) -> None:
        self._incident = incident
        self._pinned: dict[str, EvidenceFile | None] = {}

    def file(self, name: str) -> EvidenceFile | None:
        """Pinned at first use, so that all steps of a run see the same content."""
        if name not in self._pinned:
            path = layout.locate(self._incident, name)
            if path is None and name in layout.REQUIRED_FILES:
                raise EvidenceError(self._incident, None, f"{name} is missing")
            self._pinned[name] = EvidenceFile.pin(path) if path else None
        return self._pinned[name]
