"""Where an incident's evidence comes from: its own files, or the FIX logs that were dropped into its folder."""

from pathlib import Path
from threading import RLock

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
        self._turn = RLock()
        self._logs_key: str | None = None
        self._pinned: dict[str, EvidenceFile | None] = {}

    def file(self, name: str) -> EvidenceFile | None:
        """Pinned at first use, so that all steps of a run see the same content."""
        with self._turn:
            if name not in self._pinned:
                path = self.survey.files.get(name)
                if path is None and name in EVIDENCE_FILES and self.survey.fix_logs:
                    self.import_logs()
                    path = self.imported / name
                if path is None and name in REQUIRED_FILES:
                    raise self.survey.missing_error()
                self._pinned[name] = EvidenceFile.pin(path) if path else None
            return self._pinned[name]

    def import_logs(self) -> str:
        """Bring `imported/`, an output like the reports, in step with the logs. Gives the key of their content."""
        with self._turn:
            if self._logs_key is None:
                options = self.file(FIX_OPTIONS_FILE)
                logs = (f"{path.name} {EvidenceFile.pin(path).digest}" for path in self.survey.fix_logs)
                key = combine(code_version(), options.digest if options else "", *logs)
                if self.survey.fix_logs:
                    self._import_if_changed(key, options)
                self._logs_key = key
            return self._logs_key

    def _import_if_changed(self, key: str, options: EvidenceFile | None) -> None:
        stamp = self._state.path / "imported.key"
        is_whole = all((self.imported / name).is_file() for name in EVIDENCE_FILES)
        if is_whole and stamp.is_file() and stamp.read_text() == key:
            return
        stamp.unlink(missing_ok=True)
        chosen = Settings.read(options).as_model(ImportOptions) if options else ImportOptions()
        import_fix(self.survey.fix_logs, self.imported, chosen, overwrite=True)
        self._state.replace(stamp, key)
