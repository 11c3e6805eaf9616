"""An asset for each step of the analysis, and one that publishes the events."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import dagster as dg

from replay_assets import settings
from replay_assets.columns.printable import printable_lines
from replay_assets.errors import UsageError
from replay_assets.evidence.errors import EvidenceError
from replay_assets.messaging import TransportUnavailableError
from replay_assets.orchestration import metadata
from replay_assets.orchestration.catalog import BOOK, CHECKS, STEPS, inputs_of, with_upstream
from replay_assets.orchestration.publishing import RECORD_FILE, publish_new_events
from replay_assets.orchestration.resources import Incidents, RabbitMQResource
from replay_assets.orchestration.steps import DataStep, ReportStep, Step
from replay_assets.orchestration.workspace import LATER_CHECKS, Workspace, checks_of, running_order
from replay_assets.reports.check_texts import CHECK_TEXTS
from replay_assets.samples import is_sample
from replay_assets.store.versions import code_version

INCIDENT_PARTITIONS = dg.DynamicPartitionsDefinition(name="incident")
PUBLISHED_EVENTS = "published_events"
EVENTS = "events.jsonl"

_REPORTS = "reports"


def build_assets(has_broker: bool) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    return [_analysis_assets(), published_events_asset(INCIDENT_PARTITIONS) if has_broker else _skipped_events_asset()]


def _analysis_assets() -> dg.AssetsDefinition:
    """One op makes them all: they share their tables in memory, and one bad line is then one failure."""

    @dg.multi_asset(specs=[*map(_spec, STEPS.values())], check_specs=_check_specs(), can_subset=True)
    def analysis(context: dg.AssetExecutionContext, incidents: dg.ResourceParam[Incidents]) -> Iterator[Any]:
        selected = {key.to_user_string() for key in context.selected_asset_keys}
        checked = {key.asset_key.to_user_string() for key in context.selected_asset_check_keys}
        with _plain_failures():
            workspace = incidents.workspace(context)
            workspace.expect(selected | checked)
            for name in running_order(selected | checked):
                version, shown = _make(name, workspace), metadata.of_step(STEPS[name], workspace)
                if name in selected:
                    yield dg.MaterializeResult(asset_key=name, metadata=shown, data_version=dg.DataVersion(version))
                else:
                    # Not asked for, but computed from the evidence as it is now, so the lineage must show it.
                    tags = {"dagster/data_version": version, "dagster/code_version": code_version()}
                    yield dg.AssetMaterialization([name], metadata=shown, partition=context.partition_key, tags=tags)
                for check in checks_of(name, workspace.results.get(name)):
                    if dg.AssetCheckKey(dg.AssetKey(name), check.name) in context.selected_asset_check_keys:
                        yield metadata.check_result(name, check)

    return analysis


def bare_report_assets(reports: Collection[str]) -> dg.AssetsDefinition:
    """For an instance that is thrown away. Nobody could see its lineage, previews or checks, and each event costs."""

    @dg.multi_asset(specs=[dg.AssetSpec(name) for name in set(reports)])
    def analysis(context: dg.AssetExecutionContext, incidents: dg.ResourceParam[Incidents]) -> Iterator[Any]:
        with _plain_failures():
            for name in running_order(reports):
                version = _make(name, incidents.workspace(context))
                if name in reports:
                    yield dg.MaterializeResult(asset_key=name, data_version=dg.DataVersion(version))

    return analysis


def _spec(step: Step) -> dg.AssetSpec:
    return dg.AssetSpec(
        step.name,
        deps=inputs_of(step.name),
        description=step.description,
        metadata=metadata.of_definition(step),
        skippable=True,
        group_name=_layer(step),
        code_version=code_version(),
        kinds={"pandas" if isinstance(step, DataStep) else "file"},
        partitions_def=INCIDENT_PARTITIONS,
    )


def _layer(step: Step) -> str:
    """The graph opens as these five boxes. All its edges at once are too many to read."""
    if not isinstance(step, DataStep):
        return _REPORTS if isinstance(step, ReportStep) else "sources"
    if step.name in ("links", BOOK):
        return "order_book"
    return "tables" if step.name in with_upstream([BOOK]) else "findings"


def _check_specs() -> list[dg.AssetCheckSpec]:
    # Without partitions, every incident would show the results of whichever ran last.
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return [
            dg.AssetCheckSpec(
                name,
                asset=LATER_CHECKS.get(name, CHECKS),
                description=text.asks,
                partitions_def=INCIDENT_PARTITIONS,
            )
            for name, text in CHECK_TEXTS.items()
        ]


def _make(name: str, workspace: Workspace) -> str:
    """Gives the step's data version."""
    if isinstance(STEPS[name], ReportStep):
        return workspace.write_report(name).digest
    workspace.value(name)
    return workspace.key(name)


@contextmanager
def _plain_failures() -> Iterator[None]:
    """The cause leads the run's log. Trying again would not mend it."""
    try:
        yield
    except (EvidenceError, UsageError) as error:
        raise dg.Failure(printable_lines(str(error)), allow_retries=False) from error


def published_events_asset(partitions: dg.DynamicPartitionsDefinition | None) -> dg.AssetsDefinition:
    @dg.asset(
        deps=[dg.AssetKey(EVENTS)],
        description="The events that RabbitMQ confirmed, each sent once.",
        partitions_def=partitions,
        group_name=_REPORTS,
        code_version=code_version(),
        kinds={"rabbitmq"},
    )
    def published_events(
        context: dg.AssetExecutionContext, incidents: dg.ResourceParam[Incidents], rabbitmq: RabbitMQResource
    ) -> dg.MaterializeResult[None]:
        with _plain_failures():
            workspace = incidents.workspace(context)
            version = dg.DataVersion(workspace.write_report(EVENTS).digest)
            if is_sample(workspace.incident):
                return dg.MaterializeResult(metadata={"skipped": "A sample never publishes."}, data_version=version)
            try:
                with rabbitmq.publisher() as publisher:
                    publication = publish_new_events(workspace.reports.path_of(EVENTS), publisher, rabbitmq.exchange)
            except TransportUnavailableError as error:
                raise dg.Failure(f"{error}. The next run sends what is unconfirmed.") from error
        shown: dict[str, Any] = {
            "exchange": rabbitmq.exchange,
            "path": dg.MetadataValue.path(workspace.out / RECORD_FILE),
        }
        return dg.MaterializeResult(metadata=asdict(publication) | shown, data_version=version)

    return published_events


def _skipped_events_asset() -> dg.AssetSpec:
    """In the lineage but in no run: Dagster counts a backfill as failed if one of its assets skips itself."""
    return dg.AssetSpec(
        PUBLISHED_EVENTS,
        deps=[dg.AssetKey(EVENTS)],
        description=f"Skipped: nothing is published, because {settings.AMQP_URL} is not set.",
        partitions_def=INCIDENT_PARTITIONS,
        group_name=_REPORTS,
        kinds={"rabbitmq"},
    )
