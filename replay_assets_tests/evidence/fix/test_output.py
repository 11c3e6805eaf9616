"""What an import writes, and what it must not."""

from pathlib import Path

import pytest
from pydantic import ValidationError

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.fix import ImportOptions, import_fix
from replay_assets.evidence.fix._wording import WORDING
from replay_assets_tests.evidence.fix.desk import PASSWORD, TERMS, Desk, crashed_desk


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "fix.log").write_bytes(crashed_desk().text())
    return tmp_path / "fix.log"


def test_evidence_is_replaced_only_when_asked(tmp_path, log):
    data = tmp_path / "data"
    data.mkdir()
    (data / "policy.json").write_text("mine")

    with pytest.raises(EvidenceError, match=r"policy\.json: evidence is already there"):
        import_fix([log], data)
    assert contents(data) == {"policy.json": b"mine"}

    import_fix([log], data, overwrite=True)
    import_fix([log, log], tmp_path / "fresh")
    assert contents(data) == contents(tmp_path / "fresh")
    assert len(contents(data)) == 8


@pytest.mark.parametrize("failing_move", [1, 9, 16])
def test_a_failure_while_writing_leaves_the_old_evidence(tmp_path, log, monkeypatch, failing_move):
    data = tmp_path / "data"
    import_fix([log], data, ImportOptions(crashed_at="2026-03-09T00:00:30Z"))
    before, moves, move = contents(data), [], Path.replace

    def fail_once(source, destination):
        moves.append(source)
        if len(moves) == failing_move:
            raise OSError(28, "No space left on device")
        return move(source, destination)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(EvidenceError, match="No space left"):
        import_fix([log], data, overwrite=True)
    assert contents(data) == before


def test_a_missing_log_writes_nothing(tmp_path, log):
    with pytest.raises(EvidenceError, match=r"gone\.log: cannot be read"):
        import_fix([log, tmp_path / "gone.log"], tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_secrets_reach_no_output(imported):
    desk = Desk()
    desk.out("A", t925=PASSWORD, t95=20, t96=f"x\x0158={PASSWORD}\x0155={PASSWORD}")
    desk.out("BE", t553="trader", t554=PASSWORD)
    desk.report(desk.new("A1"), "8", t58=f"Not logged on with 554={PASSWORD}")

    result = imported(desk)

    assert result.evidence("acks.jsonl", "reason") == ["Not logged on with"]
    assert PASSWORD not in str(result.files) + result.summary.model_dump_json()


def test_control_characters_do_not_reach_the_terminal(imported):
    desk = Desk("DESK\x1b[2J\u009b\u202e")
    desk.place("A1", t15="\x07")

    described = imported(desk).summary.describe()

    assert described.replace("\n", "").isprintable()
    assert r"DESK\x1b[2J\x9b\u202e -> VENUE" in described


def test_formulas_are_guarded_and_still_match_their_verdicts(imported):
    desk = Desk()
    for n, clordid in enumerate(("=1+1", "-5", "'=x", "a;b\tc")):
        desk.place(clordid, TERMS[n], t55="@SUM")

    result = imported(desk)

    assert result.evidence("sent.csv", "clordid", "symbol")[:2] == [("'=1+1", "'@SUM"), ("'-5", "'@SUM")]
    assert result.plan == []


@pytest.mark.parametrize(
    ("currencies", "stated", "caveats"),
    [((None, None), None, set()), (("USD", "USD"), "USD", set()), (("USD", "EUR"), None, {"several_currencies"})],
)
def test_the_currency_comes_from_the_log(imported, currencies, stated, caveats):
    desk = Desk()
    for n, currency in enumerate(currencies):
        desk.place(f"A{n}", TERMS[n], t15=currency)

    result = imported(desk)

    assert (result.document("policy.json")["currency"], result.caveats) == (stated, caveats)


@pytest.mark.parametrize(
    "options",
    [
        {"crashed_at": "yesterday"},
        {"crashed_at": "2026-03-09"},
        {"crashed_at": "03/09/2026 09:00"},
        {"offset_tag": 0},
        {"offset_tag": 554},
        {"offset_pattern": "("},
        {"offset_pattern": r"(\d)-(\d)"},
        {"offset_tag": 9000, "offset_pattern": r"\d+"},
        {"offset": 1},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        ImportOptions(**options)


@pytest.mark.parametrize("code", WORDING)
def test_both_languages_give_the_same_facts(code):
    facts = {"n": "<n>", "where": "<where>", "names": "<names>", "multiple": "<multiple>", "rounding": "<rounding>"}
    english, korean = (sentence.format(**facts) for sentence in WORDING[code])

    assert [fact in english for fact in facts.values()] == [fact in korean for fact in facts.values()]
