"""A log that QuickFIX 1.15.1 (C++) wrote, resends and gap fills included. `quickfix/record_crash.cpp` made it."""

from pathlib import Path

import pytest

LOG = Path(__file__).parent / "quickfix" / "crash.log"


@pytest.mark.parametrize(("options", "basis"), [({}, "inferred"), ({"offset_pattern": r"\d+"}, "exact")])
def test_a_real_engines_crash(imported, options, basis):
    result = imported(LOG.read_bytes(), **options)

    summary = result.summary
    assert (summary.runs, summary.order_messages, summary.accepted, summary.fills) == (2, 12, 12, 2)
    assert (summary.retransmitted_orders, summary.repeated_reports, summary.currency) == (2, 1, "KRW")
    assert result.duplicates == [(f"A-{offset}", f"B-{offset}") for offset in (3, 4, 5, 6)]
    assert result.report("actions.csv", "action", "clordid", "qty", "basis") == [
        ("cancel", "A-3", "30", basis),
        ("cancel", "A-5", "50", basis),
        ("cancel", "A-6", "60", basis),
        ("unwind", "", "40", basis),
    ]
