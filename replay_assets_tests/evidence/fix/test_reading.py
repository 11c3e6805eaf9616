"""Finding messages in files as engines and people leave them."""

import gzip
import json

import pytest
import simplefix

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix import _framing, looks_like_fix_log
from replay_assets_tests.evidence.fix.desk import PASSWORD, TERMS, Desk, crashed_desk, encode


def findings(result):
    """The evidence without the file and line that each order came from."""
    files = result.files
    sent = [line.rsplit(b",", 2)[0] for line in files.pop("sent.csv").splitlines()]
    return sent, {name: content for name, content in files.items() if name != "provenance.json"}


LAYOUTS = {
    "quickfix c++": lambda line: b"20260309-00:00:01.015000000 : " + line + b"\n",
    "quickfix/j": lambda line: b"20260309-00:00:01.015: " + line + b"\n",
    "quickfix/j screen": lambda line: b"<20260309-00:00:01, FIX.4.4:DESK->VENUE, outgoing> (" + line + b")\r\n",
    "quickfix/n": lambda line: b"20260309-00:00:01.015 : " + line + b"\r\n",
    "quickfix/go": lambda line: b"2026/03/09 00:00:01.015000 " + line + b"\n",
    "no newlines": lambda line: line,
    "gateway": lambda line: b"INFO qty=8 58=FIX is up \xb0\xa1\n[gw] " + line + b" latency=3us 11=NOISE\n",
    "pipes": lambda line: line.replace(b"\x01", b"|") + b"\n",
    "pipes without newlines": lambda line: line.replace(b"\x01", b"|"),
    "spaced pipes": lambda line: line.replace(b"\x01", b" | ") + b"\n",
    "carets": lambda line: line.replace(b"\x01", b"^A") + b"\n",
    "json": lambda line: json.dumps({"level": "info", "msg": line.decode()}).encode() + b"\n",
    "mixed": lambda line: (line.replace(b"\x01", b"|") if b"35=8" in line else line) + b"\n",
    "no last delimiter": lambda line: line[:-1] + b"\n",
    "masked password": lambda line: line.replace(PASSWORD.encode(), b"***") + b"\n",
    "logged twice": lambda line: b"app: " + line + b"\nengine: " + line + b"\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_evidence(imported, layout):
    desk = crashed_desk()

    result = imported(b"".join(map(LAYOUTS[layout], desk.lines())))

    assert findings(result) == findings(imported(desk))
    assert "incomplete_messages" not in result.caveats


def test_rotated_overlapping_and_gzipped_files_in_any_order(imported):
    lines = crashed_desk().text().splitlines(keepends=True)

    result = imported(b"".join(lines[12:]), gzip.compress(b"".join(lines[:20])), b"")

    assert findings(result) == findings(imported(crashed_desk()))
    places = result.evidence("sent.csv", "source_file", "source_line")
    assert (places[0], places[-1]) == (("fix-1.log", "3"), ("fix-0.log", "20"))


def test_an_export_with_the_newest_line_first(imported):
    desk = crashed_desk()

    assert findings(imported(b"\n".join(reversed(desk.lines())))) == findings(imported(desk))


@pytest.mark.parametrize("layout", ["gateway", "carets", "no newlines"])
def test_block_boundaries_change_nothing(imported, monkeypatch, layout):
    log = b"".join(map(LAYOUTS[layout], crashed_desk().lines()))
    whole = imported(log).files
    monkeypatch.setattr(_framing, "BLOCK_BYTES", 97)

    assert imported(log).files == whole


def test_fields_agree_with_simplefix(imported):
    desk = Desk()
    for n, clordid in enumerate(("a=b", "x|y", "58=11", "주문", 'say "hi", twice', "back\\slash")):
        desk.place(clordid, TERMS[n], t58="10=000|55=NOT")
    parser = simplefix.FixParser()
    parser.append_buffer(b"".join(desk.lines()))
    orders = [message for message in iter(parser.get_message, None) if message.get(35) == b"D"]

    result = imported(desk)

    expected = [tuple(order.get(tag).decode() for tag in (11, 55, 38, 44)) for order in orders]
    assert result.evidence("sent.csv", "clordid", "symbol", "qty", "price") == expected
    assert (len(expected), result.plan) == (6, [])


@pytest.mark.parametrize("delimiter", ["\x01", "|"])
def test_a_message_quoted_in_a_reject_is_not_a_message(imported, delimiter):
    desk = Desk()
    order = desk.new("A1")
    quoted = encode(order.fields | {11: "QUOTED", 34: 77, 554: PASSWORD}).decode().replace("\x01", delimiter)
    desk.back("3", t58=f"Cannot parse {quoted}", t45=order.fields[34])

    result = imported(desk)

    assert result.evidence("acks.jsonl", "clordid", "status", "reason") == [("A1", "rejected", "Cannot parse")]
    assert result.summary.order_messages == 1


def test_a_line_break_inside_a_value(imported):
    desk = Desk()
    desk.report(desk.new("A1"), "8", t58="two\nlines")
    desk.place("A2")

    result = imported(desk)

    assert result.evidence("acks.jsonl", "reason") == ["two\\nlines", None]
    assert result.evidence("sent.csv", "source_line") == ["3", "6"]


def test_a_message_torn_by_the_crash_is_skipped_and_mentioned(imported):
    lines = crashed_desk().text().splitlines(keepends=True)
    torn = encode({35: "D", 34: 10, 49: "DESK", 52: "20260309-00:00:01", 56: "VENUE", 11: "TORN", 38: 1000})[:-9]

    result = imported(b"".join([*lines[:19], torn, *lines[19:]]))

    assert findings(result) == findings(imported(crashed_desk()))
    assert "incomplete_messages" in result.caveats


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("20260309-00:00:01", "2026-03-09T00:00:01.000Z"),
        ("20260309-00:00:01.123456", "2026-03-09T00:00:01.123456Z"),
        ("20260309-00:00:01.123456789012", "2026-03-09T00:00:01.123456789Z"),
    ],
)
def test_times_from_seconds_to_picoseconds(imported, written, read):
    desk = Desk()
    desk.new("A1", t52=written)

    assert imported(desk).evidence("sent.csv", "sent_at") == [read]


def test_numbers_are_exact_and_plain(imported):
    desk = Desk()
    desk.place("A1", ("X", 5, "0100.00", "0.100000000000000010"))
    desk.place("A2", ("X", 1, "1E+2", None))

    assert imported(desk).evidence("sent.csv", "side", "qty", "price") == [
        ("sell_short", "100", "0.10000000000000001"),
        ("buy", "100", ""),
    ]


def test_several_senders_need_a_choice(imported):
    other = Desk("OTHER")
    other.place("X1")
    logs = crashed_desk(), other

    with pytest.raises(EvidenceError, match=r"\(DESK, OTHER\); choose one with --sender"):
        imported(*logs)
    with pytest.raises(EvidenceError, match="NOBODY sends no orders"):
        imported(*logs, sender="NOBODY")
    assert imported(*logs, sender="OTHER").evidence("sent.csv", "clordid") == ["X1"]


def _with_an_order(**fields):
    desk = Desk()
    desk.place("A1", **fields)
    return desk.text()


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (b"", "no complete FIX message"),
        (crashed_desk().text().replace(b"\x01", b""), "no complete FIX message"),
        (Desk().text(), "none of the 2 FIX messages is an order"),
        (gzip.compress(crashed_desk().text())[:-30], "gzip file is damaged"),
        (crashed_desk().text().replace(b"52=202603", b"52=202613"), "no message has a SendingTime"),
        (_with_an_order(t44="1,5"), "line 3: the order's quantity .38. or price .44. is not a number"),
        (_with_an_order(t38=None), "no order has a symbol"),
        (_with_an_order(t58="x" * (1 << 20)), "line 3: a message is longer than 1,048,576 bytes"),
        (_with_an_order(t58="x" * (9 << 20)), "line 3: a message is longer than 1,048,576 bytes"),
    ],
    ids=["empty", "no delimiters", "no orders", "gzip", "no times", "price", "no terms", "long", "longer than a block"],
)
def test_an_unusable_log_is_refused_with_its_cause(imported, log, cause):
    with pytest.raises(EvidenceError, match=cause):
        imported(log)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (Desk().text(), True),
        (gzip.compress(Desk().text().replace(b"\x01", b"|")), True),
        (b"run_id,sent_at\n", False),
        (b"Logs begin with 8=FIX.4.4, they say", False),
        (b"\x1f\x8bbroken", False),
    ],
    ids=["plain", "gzipped", "csv", "prose", "broken gzip"],
)
def test_a_log_is_recognised_by_its_start(tmp_path, content, expected):
    (tmp_path / "file").write_bytes(content)

    assert looks_like_fix_log(tmp_path / "file") is expected
