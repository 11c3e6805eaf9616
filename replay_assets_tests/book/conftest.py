import pytest

from replay_assets_tests.book.ledger import Ledger


@pytest.fixture
def ledger(reuse_even_in_a_small_book):
    return Ledger()


@pytest.fixture
def doubled(ledger):
    """One order for 100 at 10, accepted as A and, after the crash, as B."""
    ledger.send(0, "A")
    ledger.crash()
    ledger.send(0, "B")
    return ledger


@pytest.fixture
def overfilled(doubled):
    doubled.fill("A", 100)
    doubled.fill("B", 100, price=11, fee=2)
    return doubled
