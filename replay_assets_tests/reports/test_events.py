import json
from collections import Counter

from replay_assets_tests.support import CASES, edit_json, reports_for


def events_of(incident):
    return [json.loads(line) for line in reports_for(incident, ["events.jsonl"])["events.jsonl"].splitlines()]


def test_one_event_per_finding(basic):
    events = events_of(basic)
    assert Counter(event["routing_key"] for event in events) == {
        "replay.incident.analyzed": 1,
        "replay.order.duplicated": 7,
        "replay.chain.broken": 11,
        "replay.action.required": 10,
    }
    assert events[0]["payload"].items() >= {"version": 1, "dup_accepted": 7, "dup_notional_krw": "65673000"}.items()
    assert events[1]["payload"].items() >= {"offset": 152, "clordid_b": "RUN-B-000002", "qty": "290"}.items()


def test_ids_never_change_since_stored_records_rest_on_them(basic):
    first_ids = {}
    for event in events_of(basic):
        first_ids.setdefault(event["routing_key"], event["message_id"])
    assert list(first_ids.values()) == [
        "da5e51fad83f107972181ce5e1af32f0",
        "83085601ede4f5e5db63f83988be5e89",
        "ce76cb91096c0caeef8d70f5e333beaf",
        "3498c4fa100d31559c7b6983f38498af",
    ]


def test_ids_survive_a_rename_and_a_corrected_crash_time(basic):
    before = [event["message_id"] for event in events_of(basic)]
    edit_json(basic / "data/incident.json", crashed_at="2026-03-09T09:02:49+09:00")
    assert [event["message_id"] for event in events_of(basic.rename(basic.with_name("other")))] == before


def test_incidents_share_no_id():
    ids = [event["message_id"] for case in ("basic", "crash-loop", "fills") for event in events_of(CASES / case)]
    assert len(ids) == len(set(ids))


def test_findings_that_read_the_same_get_different_ids(story):
    for _ in range(3):
        story.send(0, "A")
        story.crash()
    assert len({event["message_id"] for event in events_of(story.write())}) == 1 + 2 + 2
