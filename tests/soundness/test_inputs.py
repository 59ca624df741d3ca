"""A seeded sample of what `python -m tests.soundness.input_fuzzing` does at length."""

import pytest

from tests.soundness import input_fuzzing as fuzzing

SEEDS = {"workbooks": 15, "table_dialects": 60}


@pytest.mark.parametrize("trial", fuzzing.TRIALS)
def test_the_right_game_or_one_message(trial):
    accepted = [fuzzing.attempt(trial, seed) for seed in range(SEEDS.get(trial, 100))]
    assert any(accepted)


def test_the_commands_whose_options_are_fuzzed_work_as_they_stand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fuzzing.write_inputs(certificate=True)
    assert [words[0] for words in fuzzing.COMMANDS if fuzzing.command(words) is None] == ["sweep"]
