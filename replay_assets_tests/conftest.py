import os

import pytest

from replay_assets_tests.story import Story
from replay_assets_tests.support import copy_case

pytest_plugins = ["replay_assets_tests.services.fixtures"]

# A developer's own settings must not point a test at their broker, incidents or Dagster instance.
for name in [name for name in os.environ if name.startswith("REPLAY_") or name == "DAGSTER_HOME"]:
    del os.environ[name]
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "story")


@pytest.fixture
def basic(tmp_path):
    """A copy of the `basic` incident, in a root folder of its own."""
    return copy_case("basic", tmp_path / "incidents/basic")


@pytest.fixture
def reuse_even_in_a_small_book(monkeypatch):
    monkeypatch.setattr("replay_assets.book.reuse.REUSED_FROM_FAMILIES", 1)
