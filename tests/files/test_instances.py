import csv
import re
from pathlib import Path

import pytest

import cpfl_opt as cp

FOLDER = Path(__file__).parents[2] / "instances"
README = (FOLDER / "README.md").read_text()
STATED = dict(re.findall(r"^\| `([\w-]+\.json)` \| ([\d.]*) ?\|", README, re.MULTILINE))


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.json")))
def test_each_loads_and_has_its_stated_optimum(name):
    game = cp.load(FOLDER / name)
    assert game.to_dict()["description"]
    if STATED[name]:
        assert cp.solve(game).value == pytest.approx(float(STATED[name]), abs=1e-4)


def test_the_radon_files_agree():
    homes = {}
    for row in csv.DictReader((FOLDER / "radon-homes.csv").read_text().splitlines()):
        homes.setdefault(row["county"], []).append(float(row["log_radon"]))
    for name, count in (("radon-counties.csv", 85), ("radon-20.csv", 20)):
        game = cp.load(FOLDER / name, sampling_variance=0.637)
        assert sorted(game.samples) == sorted(map(len, homes.values()))[-count:]
        means = [sum(homes[county]) / len(homes[county]) for county in game.names]
        assert game.means[:, 0].tolist() == pytest.approx(means, abs=6e-4)
