"""Writing a simulated incident without ever replacing someone's evidence."""

import filecmp
import tempfile
from pathlib import Path

from replay_assets.errors import UsageError
from replay_assets.simulation import DEFAULT_KIND, SCENARIOS, Scenario, write_incident

SAMPLE_NAME = "sample"


def write_sample(incident: Path, scenario: Scenario = SCENARIOS[DEFAULT_KIND]) -> None:
    """The folder must be new, empty or hold this very incident. Its `data/` appears whole, in one step."""
    incident.mkdir(parents=True, exist_ok=True)
    data = incident / "data"
    present = sorted(path.name for path in data.glob("[!.]*"))
    refusal = UsageError(f"{incident} already holds other files, and nothing was written; name a new folder")
    if not present and any(path != data for path in incident.glob("[!.]*")):
        raise refusal
    with tempfile.TemporaryDirectory(prefix=".", dir=incident) as scratch:
        draft = Path(scratch) / "data"
        write_incident(draft, scenario)
        names = sorted(path.name for path in draft.iterdir())
        if not present:
            draft.replace(data)
        elif present != names or filecmp.cmpfiles(draft, data, names, shallow=False)[0] != names:
            raise refusal
