"""The random incidents must reach every situation, or the tests over them would pass for nothing."""

from replay_assets_tests.simulation.intentions import answered_intentions
from replay_assets_tests.simulation.trials import SEEDS, Trial, random_scenario


def situations(trial):
    yield from (execution.kind for execution in trial.incident.venue.executions)
    yield from (verdict.rejection for verdict in trial.verdicts if verdict.rejection)
    yield from ("lost verdict" for verdict in trial.verdicts if not verdict.delivered)
    for order in answered_intentions(trial).values():
        found = {
            "three copies": len(order.copies) > 2,
            "two live": len(order.live) > 1,
            "live but unwanted": order.live and not order.wanted,
            "wrong terms": len(order.live) == 1 and order.wanted and not order.is_right,
            "overfilled": order.overfilled,
            "skipped": order.is_missing,
            "past a live-only check": trial.scenario.stable_ids
            and trial.scenario.id_check == "live"
            and order.copies[1:],
        }
        yield from (name for name, is_found in found.items() if is_found)


def test_the_seeds_reach_every_situation(tmp_path):
    reached = {name for seed in SEEDS for name in situations(Trial(tmp_path / str(seed), random_scenario(seed)))}
    assert reached == {
        *("fill", "bust", "closed", "lost verdict"),
        *("credit_limit", "duplicate_clordid", "too_late", "unknown_order"),
        *("three copies", "two live", "live but unwanted", "wrong terms", "overfilled", "skipped"),
        "past a live-only check",
    }
