"""Order-replay incident analysis as a Dagster asset graph."""

from replay_assets.api import analyze
from replay_assets.errors import UsageError
from replay_assets.evidence.errors import EvidenceError

__all__ = ["EvidenceError", "UsageError", "analyze"]
