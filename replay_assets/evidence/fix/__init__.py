"""Turns a FIX engine's message logs into an ordinary incident."""

from collections.abc import Sequence
from pathlib import Path

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix._framing import looks_like_fix_log
from replay_assets.evidence.fix._options import ImportOptions
from replay_assets.evidence.fix._provenance import describe_provenance
from replay_assets.evidence.fix._reconstruction import reconstruct
from replay_assets.evidence.fix._rendering import render
from replay_assets.evidence.fix._summary import ImportSummary, summarise
from replay_assets.evidence.fix._writing import refuse_to_replace, write_all

__all__ = ["ImportOptions", "ImportSummary", "import_fix", "looks_like_fix_log"]

_NO_OPTIONS = ImportOptions()


def import_fix(
    logs: Sequence[Path], data_dir: Path, options: ImportOptions = _NO_OPTIONS, *, overwrite: bool = False
) -> ImportSummary:
    """Write the evidence files into `data_dir`, all or none. Raises EvidenceError for logs that cannot be used."""
    if not logs:
        raise EvidenceError(data_dir, None, "no FIX log was given")
    refuse_to_replace(data_dir, logs, overwrite)
    found = reconstruct(logs, options)
    provenance = describe_provenance(found)
    write_all(data_dir, render(found, provenance))
    return summarise(found, provenance)
