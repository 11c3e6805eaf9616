"""The analysis as one call. Dagster and pandas are imported only by that call, so `messaging` stays light."""

from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from replay_assets.errors import UsageError

if TYPE_CHECKING:
    from replay_assets.orchestration.summary import Summary


def analyze(
    incident: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    only: Collection[str] | None = None,
    publish: bool = False,
    progress: Callable[[str], None] = lambda activity: None,
) -> "Summary":
    """Materialize an incident's reports, or `only` some, in `out` (by default the incident's folder).

    With `publish`, new events go to the broker at REPLAY_AMQP_URL, if that is set. Raises EvidenceError for
    unusable evidence, and leaves the earlier reports as they were.
    """
    from replay_assets.orchestration.catalog import REPORTS
    from replay_assets.orchestration.workspace import Workspace

    reports = REPORTS if only is None else only
    if not reports or set(reports) - set(REPORTS):
        unknown = ", ".join(repr(name) for name in reports if name not in REPORTS) or "''"
        raise UsageError(f"{unknown} is not a report; choose from: {', '.join(REPORTS)}")
    with Workspace(Path(incident), None if out is None else Path(out), progress) as workspace:
        workspace.expect(reports)
        # Only now, so that the evidence is read meanwhile.
        from replay_assets.orchestration.in_process import materialize

        return materialize(workspace, reports, publish and "events.jsonl" in reports)
