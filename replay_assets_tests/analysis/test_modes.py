import pytest


@pytest.mark.parametrize(
    ("committed", "last_sent", "expected"),
    [
        (-1, 10, [("-1", "2", "0"), ("30", "0", "1")]),
        (30, 90, [("70", "2", "0"), ("90", "0", "0")]),
        (35, 50, [("35", "2", "0"), ("70", "0", "2")]),
        (70, 10, [("-1", "2", "0"), ("30", "0", "1")]),
        (30, 20, [("30", "0", "0"), ("30", "0", "0")]),
    ],
)
def test_batches_are_counted_in_signals_from_the_checkpoint(committed, last_sent, expected, story):
    for offset in range(0, 100, 10):
        story.signal(offset, "hold" if offset == 30 else "new")
    story.send(last_sent, "A")
    story.committed, story.policy["commit_every"] = committed, 4
    assert story.rows("modes.csv", "committed_offset", "duplicate_orders", "missing_orders") == expected


def test_an_unknown_interval_gives_only_the_header(story):
    story.send(0, "A")
    del story.policy["commit_every"]
    assert story.report("modes.csv") == "mode,committed_offset,resume_offset,duplicate_orders,missing_orders\n"
