"""Finding messages in files as engines and people leave them."""

import gzip
import json

import pandas as pd
import pytest
import simplefix

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix import blocks, looks_like_fix_log
from replay_assets_tests.evidence.fix.analysed import Analysed
from replay_assets_tests.evidence.fix.desk import PASSWORD, TERMS, Desk, crashed_desk, encode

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
def test_every_layout_gives_the_same_evidence(layout):
    desk = crashed_desk()

    result = Analysed(b"".join(map(LAYOUTS[layout], desk.lines())))

    assert result.tables == Analysed(desk).tables
    assert "incomplete_messages" not in result.caveats


def test_rotated_overlapping_and_gzipped_files_in_any_order():
    lines = crashed_desk().text().splitlines(keepends=True)

    result = Analysed(b"".join(lines[12:]), gzip.compress(b"".join(lines[:20])), b"")

    assert result.tables == Analysed(crashed_desk()).tables
    places = result.messages("file", "line")
    assert (places[0], places[-1]) == (("fix-1.log", 3), ("fix-0.log", 20))


def test_an_export_with_the_newest_line_first():
    desk = crashed_desk()

    assert Analysed(b"\n".join(reversed(desk.lines()))).tables == Analysed(desk).tables


@pytest.mark.parametrize("layout", ["gateway", "carets", "no newlines"])
def test_block_boundaries_change_nothing(monkeypatch, layout):
    log = b"".join(map(LAYOUTS[layout], crashed_desk().lines()))
    whole = Analysed(log)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 397)

    assert Analysed(log).tables == whole.tables
    assert Analysed(log).messages("line") == whole.messages("line")


def test_fields_agree_with_simplefix():
    desk = Desk()
    for n, clordid in enumerate(("a=b", "x|y", "58=11", "주문", 'say "hi", twice', "back\\slash")):
        desk.place(clordid, TERMS[n], t58="10=000|55=NOT")
    parser = simplefix.FixParser()
    parser.append_buffer(b"".join(desk.lines()))
    orders = [message for message in iter(parser.get_message, None) if message.get(35) == b"D"]

    result = Analysed(desk)

    expected = [tuple(order.get(tag).decode() for tag in (11, 55, 38, 44)) for order in orders]
    assert result.messages("clordid", "symbol", "qty", "price") == expected
    assert result.events("clordid") == [row[0] for row in expected]


@pytest.mark.parametrize("delimiter", ["\x01", "|"])
def test_a_message_quoted_in_a_reject_is_not_a_message(delimiter):
    desk = Desk()
    order = desk.new("A1")
    quoted = encode(order.fields | {11: "QUOTED", 34: 77, 554: PASSWORD}).decode().replace("\x01", delimiter)
    desk.back("3", t58=f"Cannot parse {quoted}", t45=order.fields[34])

    result = Analysed(desk)

    assert result.events("clordid", "kind", "reason") == [("A1", "bounced", "Cannot parse")]
    assert result.messages("clordid") == ["A1"]


def test_a_line_break_inside_a_value():
    desk = Desk()
    desk.report(desk.new("A1"), "8", t58="two\nlines")
    desk.place("A2")

    result = Analysed(desk)

    assert result.events("reason") == ["two\\nlines", None]
    assert result.messages("line") == [3, 6]


def test_a_message_torn_by_the_crash_is_skipped_and_mentioned():
    lines = crashed_desk().text().splitlines(keepends=True)
    torn = encode({35: "D", 34: 10, 49: "DESK", 52: "20260309-00:00:01", 56: "VENUE", 11: "TORN", 38: 1000})[:-9]

    result = Analysed(b"".join([*lines[:19], torn, *lines[19:]]))

    assert result.tables == Analysed(crashed_desk()).tables
    assert "incomplete_messages" in result.caveats


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("20260309-00:00:01", "2026-03-09T00:00:01.000Z"),
        ("20260309-00:00:01.123456", "2026-03-09T00:00:01.123456Z"),
        ("20260309-00:00:01.123456789012", "2026-03-09T00:00:01.123456789Z"),
    ],
)
def test_times_from_seconds_to_picoseconds(written, read):
    desk = Desk()
    desk.new("A1", t52=written)

    assert Analysed(desk).messages("sent_at") == [pd.Timestamp(read).tz_localize(None)]


def test_numbers_are_exact_and_plain():
    desk = Desk()
    desk.place("A1", ("X", 5, "0100.00", "0.100000000000000010"))
    desk.place("A2", ("X", 1, "1E+2", None))

    assert Analysed(desk).messages("side", "qty", "price") == [
        ("sell_short", "100", "0.10000000000000001"),
        ("buy", "100", None),
    ]


@pytest.mark.parametrize(
    ("length_tag", "delimiter"),
    [(212, b"\x01"), (95, b"\x01"), (354, b"|"), (90, b"^A")],
    ids=["xml", "raw", "|", "^A"],
)
@pytest.mark.parametrize(
    "data",
    ["<a>\x01150=8\x01</a>", "\x0110=000\x01", encode({35: "D", 11: "INNER"}).decode()],
    ids=["tag", "end", "message"],
)
def test_a_data_field_may_hold_delimiters(delimiter, length_tag, data):
    desk = Desk()
    desk.new("A1")
    desk.back("8", **{f"t{length_tag}": len(data), f"t{length_tag + 1}": data}, t11="A1", t150=0)

    result = Analysed(desk.text().replace(b"\x01", delimiter))

    assert (result.messages("clordid"), result.events("clordid", "kind")) == (["A1"], [("A1", "accepted")])
    assert not result.caveats


def test_masked_data_does_not_swallow_the_next_message():
    desk = Desk(logon=False)
    desk.out("A", t95=60, t96="s" * 60)
    desk.place("A1")
    masked = [desk.text().replace(b"s" * 60, b"*" * stars) for stars in range(1, 60, 11)]

    assert {Analysed(log).messages("clordid", "qty")[0] for log in masked} == {("A1", "100")}


def test_bytes_that_are_not_utf8_are_spelled_out():
    desk = Desk()
    desk.report(desk.new("A1"), "8", t58="???")

    assert Analysed(desk.text().replace(b"???", "가".encode("euc-kr") + b"!")).events("reason") == [r"\xb0\xa1!"]


@pytest.mark.parametrize("written", [None, "20260230-00:00:00", "20260309-00:00:60", "yesterday"])
def test_a_bad_sending_time_is_the_neighbours(written):
    desk = Desk()
    desk.new("A1", t52=written)

    result = Analysed(desk)

    assert (result.messages("sent_at"), result.counts["undated"]) == ([pd.Timestamp("2026-03-09 00:00:00.010")], 1)


def _with_an_order(**fields):
    desk = Desk()
    desk.place("A1", **fields)
    return desk.text()


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (b"", "no complete FIX message"),
        (crashed_desk().text().replace(b"\x01", b""), "no complete FIX message"),
        (gzip.compress(crashed_desk().text())[:-30], "not a whole gzip file"),
        (crashed_desk().text().replace(b"52=202603", b"52=202613"), "no message has a SendingTime"),
        (_with_an_order(t44="1,5"), "line 3: the order's quantity .38. or price .44. is not a number"),
        (_with_an_order(t38=None), "no order has a symbol"),
        (_with_an_order(t58="x" * (1 << 20)), "line 3: a message is longer than 1,048,576 bytes"),
        (_with_an_order(t58="x" * (9 << 20)), "line 3: a message is longer than 1,048,576 bytes"),
    ],
    ids=["empty", "no delimiters", "gzip", "no times", "price", "no terms", "long", "longer than a block"],
)
def test_an_unusable_log_is_refused_with_its_cause(log, cause):
    with pytest.raises(EvidenceError, match=cause):
        Analysed(log)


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
