import re
from pathlib import Path

from replay_assets_tests.messaging.support import PATIENT

MANUAL = Path(__file__).parents[2] / "docs" / "publisher.md"


def test_example_in_the_manual_delivers_its_events(broker, missing_inbox):
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    here = f"{broker.url!r}, {missing_inbox.exchange!r}, {PATIENT}, queue={missing_inbox.queue!r}"
    example, replaced = re.subn(r'"amqp://.*?", queue=".*?"', here, example)
    assert replaced == 1

    exec(example, {})

    assert [body for _, _, body in missing_inbox.take()] == [b'{"slot":3}', b'{"slot":4}', b'{"slot":5}']
