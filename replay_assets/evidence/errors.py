"""The one error that unusable evidence raises."""

from pathlib import Path


class EvidenceError(Exception):
    """Evidence that cannot be read, or that would give a wrong answer."""

    def __init__(self, file: Path | str, line: int | None, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file, self.line, self.cause = file, line, cause

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.cause}"
