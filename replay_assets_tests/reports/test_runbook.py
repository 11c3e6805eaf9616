import re

import pytest

from replay_assets_tests.support import CASE_NAMES, CASES, pairs, reports_for

HEADINGS = ["무슨 일이 있었나", "왜 두 번 나갔나", "돈으로 얼마인가", "복구 절차", "무엇을 고쳐야 하나"]


@pytest.fixture(scope="module")
def reports():
    return {name: reports_for(CASES / name) for name in CASE_NAMES}


@pytest.mark.parametrize("name", CASE_NAMES)
def test_five_sections_with_the_figures_in_bare_digits(name, reports):
    figures = pairs(reports[name]["dup.txt"] + reports[name]["window.txt"])
    korean, english = reports[name]["runbook.md"], reports[name]["runbook.en.md"]
    assert re.findall(r"^#{2,} (.*)", korean, re.MULTILINE) == HEADINGS
    for text in (korean, english):
        sections = re.split(r"^## .*", text, flags=re.MULTILINE)[1:]
        assert [len(section.strip()) >= 60 for section in sections] == [True] * 5
        assert all(f"{key}={figures[key]}`" in text for key in ("dup_notional_krw", "recommended_window_sec"))
    assert not re.search("[가-힣]", english)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_both_languages_give_the_same_numbers(name, reports):
    korean, english = (
        set(re.findall(r"\d+(?:[,.]\d+)*", reports[name][file])) for file in ("runbook.md", "runbook.en.md")
    )
    assert korean == english


@pytest.mark.parametrize(
    ("phrase", "true_of"),
    [
        ("Do not let the sender resume", {"not-restarted"}),
        ("this data gives no window", {"not-restarted", "commit-before"}),
        ("a restart from it skips 11 order signals", {"commit-before"}),
        ("the checkpoint passed over 11 order signals", {"commit-before"}),
        ("Keep the deterministic IDs", {"stable-ids", "live-only-dedup"}),
        ("accepted none of them twice", {"stable-ids"}),
        ("checked only against live orders", {"live-only-dedup"}),
        ("up to 3 times", {"crash-loop"}),
        ("no way to recognise the repeat", {"basic", "crash-loop", "fills"}),
        ("1. **Check fills first.**", set(CASE_NAMES) - {"fills", "live-only-dedup"}),
        ("The other 3 are in `actions.csv`", {"crash-loop"}),
        ("would let 13 repeated messages through, including 7 duplicates", {"basic"}),
    ],
)
def test_a_sentence_appears_only_where_it_is_true(phrase, true_of, reports):
    assert {name for name in CASE_NAMES if phrase in reports[name]["runbook.en.md"]} == true_of
