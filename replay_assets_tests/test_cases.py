"""The reference incidents, byte for byte."""

import pytest

from replay_assets_tests.support import CASE_NAMES, CASES, csv_rows, expected_reports, reports_for


@pytest.mark.parametrize("name", CASE_NAMES)
def test_reports_and_plan_match_the_reference(name):
    reports, expected = reports_for(CASES / name), expected_reports(name)
    assert len(expected) == 11
    assert {file: reports[file] for file in expected} == expected

    def key_columns(text):
        return sorted([row[key] for key in ("action", "offset", "clordid", "side", "qty")] for row in csv_rows(text))

    plan = (CASES / name / "expected/actions.key-columns.csv").read_text()
    assert key_columns(reports["actions.csv"]) == key_columns(plan)
