"""The evidence files with hashes that a person can check with a standard tool."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from replay_assets.columns.parallel import map_in_order
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.model.provenance import Provenance
from replay_assets.reports.blocks import Grid
from replay_assets.reports.wording import Code, say

# SHA-256 takes a second per gigabyte, which the page of a big day should not wait for.
MAX_SHA256_BYTES = 256 << 20

_READ_BYTES = 1 << 18


def evidence_grid(files: Sequence[EvidenceFile], provenance: Provenance) -> Grid:
    folder = Path(os.path.commonpath([file.path.parent for file in files])) if files else Path()
    reads = {Path(read.name).name: read for read in provenance.files}

    def cells(file: EvidenceFile) -> dict[str, object]:
        read = reads.get(file.path.name)
        return {
            "file": Code(file.path.relative_to(folder).as_posix()),
            "records": read.records if read else None,
            "until": say("cell.time", at=read.last_time) if read and read.last_time is not None else None,
            "bytes": file.size,
            "hash": _hash(file),
        }

    return Grid.of(map_in_order(cells, files))


def _hash(file: EvidenceFile) -> object:
    if file.size > MAX_SHA256_BYTES:
        return say("page.xxh128", digits=file.pieces[-1].hex())
    digest = hashlib.sha256()
    with file.path.open("rb") as stream:
        for start in range(0, file.size, _READ_BYTES):
            digest.update(stream.read(min(_READ_BYTES, file.size - start)))
    file.confirm_unchanged()
    return say("page.sha256", digits=digest.hexdigest())
