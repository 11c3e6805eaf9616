"""`published_events`, on a real broker."""

import json
from urllib.parse import urlsplit

import dagster as dg
import pytest

from replay_assets import analyze
from replay_assets.cli import main
from replay_assets.definitions import build_defs
from replay_assets_tests.messaging.inbox import Inbox, channel_to
from replay_assets_tests.services.faultproxy import Fault, FaultProxy
from replay_assets_tests.support import expected_reports, withhold_acks


@pytest.fixture
def inbox(broker, monkeypatch):
    """Neither its exchange nor its queue exists until the product publishes."""
    inbox = Inbox(broker)
    monkeypatch.setenv("REPLAY_AMQP_URL", broker.url)
    monkeypatch.setenv("REPLAY_AMQP_EXCHANGE", inbox.exchange)
    monkeypatch.setenv("REPLAY_AMQP_QUEUE", inbox.queue)
    yield inbox
    inbox.delete()


def events_of(incident):
    return [json.loads(line) for line in (incident / "events.jsonl").read_text().splitlines()]


def test_a_rerun_sends_only_what_is_new(deployment, basic, inbox):
    deliver = withhold_acks(basic, "RUN-B-000002")
    deployment.materialize()
    first = events_of(basic)
    arrived = [
        (properties.message_id, method.routing_key, json.loads(body)) for method, properties, body in inbox.take()
    ]
    assert arrived == [tuple(event.values()) for event in first]
    assert deployment.shown("published_events").items() >= {"sent": 28, "already_sent": 0, "reconnects": 0}.items()

    deliver()
    deployment.materialize(only=["published_events"])
    new = [event["message_id"] for event in events_of(basic) if event not in first]
    assert (inbox.take_ids(), len(new)) == (new, 3)
    deployment.materialize(only=["published_events"])
    assert deployment.shown("published_events").items() >= {"sent": 0, "already_sent": 29}.items()
    assert inbox.take_ids() == []


def test_without_a_url_it_is_skipped_and_never_shown_as_published(deployment):
    result = deployment.materialize()
    assert (result.success, deployment.shown("published_events")) == (True, None)
    assert (
        "REPLAY_AMQP_URL is not set"
        in build_defs().resolve_asset_graph().get(dg.AssetKey("published_events")).description
    )


def test_with_the_broker_down_it_alone_fails_and_the_next_run_delivers(deployment, basic, broker, inbox, monkeypatch):
    monkeypatch.setenv("REPLAY_AMQP_TIMEOUT", "1")
    with FaultProxy(broker.port) as proxy:
        proxy.inject(Fault.SILENCE, new_too=True)
        monkeypatch.setenv("REPLAY_AMQP_URL", broker.url_at(proxy.port))
        result = deployment.materialize()
        assert [event.step_key for event in result.get_step_failure_events()] == ["published_events"]
        assert (basic / "dup.csv").read_text() == expected_reports("basic")["dup.csv"]
        assert main(["run", str(basic)]) == 3
        proxy.heal()
        monkeypatch.delenv("REPLAY_AMQP_TIMEOUT")
        assert main(["run", str(basic)]) == 0
    assert inbox.take_ids() == [event["message_id"] for event in events_of(basic)]

    stored = [deployment.instance.get_run_by_id(result.run_id), deployment.instance.all_logs(result.run_id)]
    stored.append(deployment.instance.get_job_snapshot(stored[0].job_snapshot_id))
    assert urlsplit(broker.url).password not in repr(stored)


def test_what_was_confirmed_is_kept_when_the_rest_is_unroutable(basic, broker, inbox, monkeypatch):
    inbox.create()
    with channel_to(broker) as channel:
        channel.queue_bind(inbox.queue, inbox.exchange, "replay.order.*")
    monkeypatch.setenv("REPLAY_AMQP_QUEUE", "")
    assert analyze(basic, only=["events.jsonl"], publish=True).publication_error
    monkeypatch.setenv("REPLAY_AMQP_QUEUE", inbox.queue)
    publication = analyze(basic, only=["events.jsonl"], publish=True).publication
    assert (publication.sent, publication.already_sent) == (22, 7)
    assert sorted(inbox.take_ids()) == sorted(event["message_id"] for event in events_of(basic))


@pytest.mark.parametrize("ending", ["\n", "", '\n{"format": 1, "exch'])
def test_a_format_1_record_is_honoured_even_if_torn(ending, basic, inbox):
    analyze(basic, only=["events.jsonl"])
    entry = {"format": 1, "exchange": inbox.exchange, "message_id": events_of(basic)[0]["message_id"]}
    (basic / "published_events.jsonl").write_text(json.dumps(entry) + ending)
    for sent in (28, 0):
        assert analyze(basic, only=["events.jsonl"], publish=True).publication.sent == sent


def test_a_damaged_record_stops_publishing_and_stays_as_it_is(basic, inbox):
    (basic / "published_events.jsonl").write_text("?\n")
    assert "published_events.jsonl, line 1" in analyze(basic, only=["events.jsonl"], publish=True).publication_error
    assert (basic / "published_events.jsonl").read_text() == "?\n"
