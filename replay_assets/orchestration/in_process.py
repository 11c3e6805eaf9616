"""Running the asset graph for one incident in this process, with an instance that is thrown away."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Any

import dagster as dg

from replay_assets.orchestration.assets import FIX_LOG, INCIDENT_PARTITIONS, PUBLISHED_EVENTS, build_assets
from replay_assets.orchestration.resources import RabbitMQResource
from replay_assets.pipeline.catalog import with_upstream
from replay_assets.pipeline.publishing import Publication
from replay_assets.pipeline.summary import Summary
from replay_assets.pipeline.workspace import Workspace

# A folder's name need not be a valid partition key, and nobody sees this one.
_PARTITION = "incident"
_SILENT = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class _OneIncident:
    opened: Workspace

    def workspace(self, partition_key: str) -> Workspace:
        return self.opened


def materialize(workspace: Workspace, reports: Collection[str], publish: bool) -> Summary:
    """Raises the first failure's own error. Only a failure to publish is put in the summary instead."""
    names = {FIX_LOG, *with_upstream(reports), *[PUBLISHED_EVENTS] * publish}
    rabbitmq = RabbitMQResource.from_environment() if publish else RabbitMQResource()
    job = dg.Definitions(
        assets=[asset for asset in build_assets() if asset.key.to_user_string() in names],
        jobs=[dg.define_asset_job("analysis", [dg.AssetKey(name) for name in names])],
        resources={"incidents": _OneIncident(workspace), "rabbitmq": rabbitmq},
    ).resolve_job_def("analysis")
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        instance.add_dynamic_partitions(str(INCIDENT_PARTITIONS.name), [_PARTITION])
        try:
            result = job.execute_in_process(_SILENT, instance=instance, partition_key=_PARTITION)
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        except (dg.Failure, OSError) as failure:
            cause = failure.__cause__ if isinstance(failure, dg.Failure) and failure.__cause__ else failure
            if publish and workspace.written.keys() >= set(reports):
                return replace(Summary.of(workspace), publication_error=str(cause))
            raise cause from None
    published = result.asset_materializations_for_node(PUBLISHED_EVENTS) if publish else []
    if not published:
        return Summary.of(workspace)
    counts: dict[str, Any] = {field.name: published[0].metadata[field.name].value for field in fields(Publication)}
    return replace(Summary.of(workspace), publication=Publication(**counts))
