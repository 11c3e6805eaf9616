"""Where an incident's evidence comes from: its own files, or the FIX logs that were dropped into its folder."""

from functools import cached_property
from pathlib import Path

from replay_assets.evidence.files import EvidenceFile
from replay_assets.evidence.fix import ImportOptions, import_fix
from replay_assets.evidence.layout import EVIDENCE_FILES, FIX_OPTIONS_FILE, REQUIRED_FILES
from replay_assets.evidence.settings import Settings
from replay_assets.evidence.survey import Survey
from replay_assets.pipeline.storage import StateFolder
from replay_assets.pipeline.versions import code_version, combine


class Sources:
    def __init__(self, survey: Survey, out: Path, state: StateFolder) -> None:
        self.survey = survey
        self.imported = out / "imported"
        self._state = state
        self._pinned: dict[str, EvidenceFile | None] = {}

    def file(self, name: str) -> EvidenceFile | None:
        """Pinned at first use, so that all steps of a run see the same content."""
        if name not in self._pinned:
            path = self.survey.files.get(name)
            if path is None and name in EVIDENCE_FILES and self.survey.fix_logs:
                self.import_logs()
                path = self.imported / name
            if path is None and name in REQUIRED_FILES:
                raise self.survey.missing_error()
            self._pinned[name] = EvidenceFile.pin(path) if path else None
        return self._pinned[name]

    @cached_property
    def logs_key(self) -> str:
        options = self.file(FIX_OPTIONS_FILE)
        logs = (f"{path.name} {EvidenceFile.pin(path).digest}" for path in self.survey.fix_logs)
        return combine(code_version(), options.digest if options else "", *logs)

    def import_logs(self) -> None:
        """Keep `imported/` in step with the logs. It is an output, like the reports."""
        if not self.survey.fix_logs:
            return
        stamp = self._state.path / "imported.key"
        is_whole = all((self.imported / name).is_file() for name in EVIDENCE_FILES)
        if is_whole and stamp.is_file() and stamp.read_text() == self.logs_key:
            return
        key, options = self.logs_key, self.file(FIX_OPTIONS_FILE)
        stamp.unlink(missing_ok=True)
        chosen = Settings.read(options).as_model(ImportOptions) if options else ImportOptions()
        import_fix(self.survey.fix_logs, self.imported, chosen, overwrite=True)
        self._state.replace(stamp, key)
