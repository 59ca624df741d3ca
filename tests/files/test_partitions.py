import csv
import json

import pytest

import cpfl_opt as cp
from cpfl_opt.files.partitions import read_partition, write_partition

GAME = cp.Hedonic([1, 2, 4, 6], sampling_variance=13, prior_variance=1, names="abcd")
PAIRS = [["a", "b"], ["c", "d"]]


def written(path):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.reader(stream))


def test_every_form_of_one_partition(tmp_path):
    best = cp.solve(GAME)
    documents = [PAIRS, best.to_dict(), best.certificate(), [0, 0, 1, 1], {"a": 1, "b": 1, "c": 2, "d": 2}]
    for content in [*map(json.dumps, documents), "Plan\nCoalition;Name\nx;d\ny;a\nx;c\ny;b\n", "a,b|c,d\n"]:
        (tmp_path / "partition").write_text(content)
        assert read_partition(GAME, str(tmp_path / "partition")) == PAIRS
    assert read_partition(GAME, "d, c | b,a") == read_partition(GAME, json.dumps(PAIRS)) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,coalition\na,1\nz,1\n", "row 3: unknown agent 'z'"),
        ("name,coalition\na,1\na,2\n", "row 3: 'a' is repeated from row 2"),
        ("name,coalition\na,1\nb,\n", "row 3, column 'coalition' is blank"),
        ("name,coalition\na,1\nb,1\n", "omits {c, d}"),
        ("name,group\na,1\n", "unknown column 'coalition'"),
        ('{"status": "infeasible", "partition": null}', "holds no partition"),
    ],
)
def test_refusals(tmp_path, content, message):
    (tmp_path / "partition").write_text(content)
    with pytest.raises(cp.InputError, match="partition: ") as refusal:
        read_partition(GAME, tmp_path / "partition")
    assert message in str(refusal.value)


def test_a_missing_file_is_not_taken_for_an_agent():
    with pytest.raises(cp.InputError, match=r"missing\.csv: No such file"):
        read_partition(GAME, "missing.csv")


def test_rows_hold_outcomes_and_leave_out_an_impossible_one(tmp_path):
    game = cp.Hedonic([1, 2, 4, 6], sampling_variance=13, prior_variance=1, together=[[3, 4]])
    write_partition(tmp_path / "out.csv", game, game.partition("1,2|3,4"))
    assert written(tmp_path / "out.csv") == [
        ["name", "coalition", "outcome", "outcome_alone"],
        ["1", "1", "7.25", "13.0"],
        ["2", "1", "7.25", "13.0"],
        ["3", "2", "8.0", ""],
        ["4", "2", "8.0", ""],
    ]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_awkward_names_stay_text_and_read_back(tmp_path, suffix):
    risky = ["=1+1", "'=1+1", "@x", "-a", "007", "1.0", "3/4", "1e5", "TRUE", " a", "\t=b"]
    safe = ["7", "a", "a ", 'q"r', "x,y|z", "two\nlines", "Zürich", "#1", "Total", "name", "3M"]
    game = cp.Hedonic(range(22), sampling_variance=1, names=risky + safe)
    partition = game.partition([at % 3 for at in range(22)])
    write_partition(path := tmp_path / f"out.{suffix}", game, partition)
    assert read_partition(game, path) == partition
    if suffix == "csv":
        assert [row[0] for row in written(path)[1:]] == ["'" + name for name in risky] + safe


def test_spellings_of_one_number_are_one_label(tmp_path):
    game = cp.Hedonic([0, 1, 2, 3], sampling_variance=1, names=list("abcd"))
    (tmp_path / "deal.csv").write_text("name,coalition\na,1\nb,1.0\nc,\uff11\nd,10\n", encoding="utf-8")
    assert read_partition(game, tmp_path / "deal.csv").to_list() == [["a", "b", "c"], ["d"]]


@pytest.mark.parametrize("mark", ["NA", "none", "-", "#N/A", "#REF!"])
def test_agents_without_a_coalition_do_not_form_one(mark, tmp_path):
    game = cp.Hedonic([0, 1, 2], sampling_variance=1, names=list("abc"))
    (tmp_path / "deal.csv").write_text(f"name,coalition\na,1\nb,{mark}\nc,{mark}\n")
    with pytest.raises(cp.InputError, match=r"row 3.*names no coalition"):
        read_partition(game, tmp_path / "deal.csv")


@pytest.mark.parametrize("family", ["cloud", "skewed", "consortium", "additive"])
def test_rows_hold_the_nearest_floats_to_the_exact_outcomes(family, tmp_path, monkeypatch):
    monkeypatch.setattr("cpfl_opt.files.partitions._BLOCK", 3)
    game = cp.generate(family, 9, seed=1)
    partition = game.partition([0, 1, 0, 2, 3, 1, 4, 3, 5])
    cp.write_partition(tmp_path / "out.csv", game, partition)
    together = {name: outcome for group in partition for name, outcome in game.outcomes(group).items()}
    exact = [[float(together[name]), float(game.outcomes([name])[name])] for name in game.names]
    assert [list(map(float, row[2:])) for row in written(tmp_path / "out.csv")[1:]] == exact


def test_accents_saved_apart_from_their_letters_name_the_same_agent(tmp_path):
    game = cp.Hedonic([0, 1], sampling_variance=1, names=["Z\u00fcrich", "Gene\u0300ve"])
    (tmp_path / "deal.csv").write_text("name,coalition\nZu\u0308rich,1\nGen\u00e8ve,1\n", encoding="utf-8")
    assert read_partition(game, tmp_path / "deal.csv") == [list(game.names)]
