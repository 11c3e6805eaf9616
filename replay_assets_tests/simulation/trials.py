"""Random small incidents, played on the simulator and then analysed.

Set TRIAL_SEEDS to a range such as 1000:4000 for a longer run.
"""

import os
from decimal import Decimal
from random import Random

from replay_assets.simulation import Incident, Scenario
from replay_assets.simulation.strategy import generate_signals
from replay_assets_tests.support import csv_rows, reports_for

SEEDS = range(*map(int, os.environ.get("TRIAL_SEEDS", "0:60").split(":")))


def random_scenario(seed):
    random = Random(seed)

    def sometimes(chance=0.3):
        return random.random() < chance

    commit_every = random.choice([1, 3, 8, 25, 40])
    commit_before = sometimes(0.2)
    # The reports count batches from the checkpoint, which a commit ahead of a short last batch would put out of step.
    signals = commit_every * random.randint(2, 4 + 30 // commit_every)
    signals += 0 if commit_before else random.randrange(commit_every)
    return Scenario(
        signals=signals,
        seed=seed,
        first_offset=random.choice([0, 1, 8_100_000]),
        offset_gaps=sometimes(),
        decimal_prices=sometimes(),
        decimal_quantities=sometimes(),
        commit_every=commit_every,
        commit_before=commit_before,
        stable_ids=sometimes(0.5),
        crash_after=random.randint(1, signals),
        relapses=tuple(random.randint(1, 2 * commit_every) for _ in range(random.choice([0, 0, 1, 2, 3]))),
        restarted=sometimes(0.85),
        offsets_lost=sometimes(0.25),
        verdicts_in_flight=random.choice([0, 0, 2]),
        id_check=random.choice(["none", "live", "all"]),
        acks_name_run=sometimes(),
        refusal_percent=random.choice([0, 5, 25]),
        lost_verdict_percent=random.choice([0, 0, 6]),
        fill_percent=random.choice([0, 40, 100]),
        bust_percent=random.choice([0, 15]),
        cancel_on_disconnect_percent=random.choice([0, 0, 40, 100]),
    )


class Trial:
    """An incident in `folder`, what really happened in it, and the reports on it."""

    def __init__(self, folder, scenario, *, shuffled=False):
        self.folder = folder
        self.scenario = scenario
        self.incident = Incident(folder / "data", scenario)
        self.signals = list(generate_signals(scenario))
        self.order_signals = [signal for signal in self.signals if signal.intent != "hold"]
        self.verdicts = self.incident.venue.verdicts
        self._shuffled = shuffled
        self.analyse()

    @classmethod
    def from_seed(cls, folder, seed):
        return cls(folder, random_scenario(seed), shuffled=seed % 2 == 1)

    @property
    def messages(self):
        return [verdict.message for verdict in self.verdicts]

    def analyse(self):
        if self._shuffled:
            self._shuffle_lines()
        self.reports = reports_for(self.folder)

    def rows(self, name):
        return csv_rows(self.reports[name])

    def assert_table(self, name, expected_rows):
        assert [list(row.values()) for row in self.rows(name)] == [list(map(text, row)) for row in expected_rows]

    def assert_pairs(self, name, **expected):
        assert self.reports[name].splitlines() == [f"{key}={text(value)}" for key, value in expected.items()]

    def _shuffle_lines(self):
        random = Random(self.scenario.seed)
        for path in sorted((self.folder / "data").iterdir()):
            if path.suffix != ".json":
                lines = path.read_text().splitlines(keepends=True)
                body = lines[1:] if path.suffix == ".csv" else lines
                path.write_text("".join(lines[: len(lines) - len(body)] + random.sample(body, len(body))))


def text(value):
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)


def grouped(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
