import gzip
import json
import shutil
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.learning.classify import deal
from cpfl_opt.learning.fedavg import Schedule, fedavg
from cpfl_opt.limits import Limit


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    return cp.examples(tmp_path_factory.mktemp("examples"), digits=True).folder / "digits"


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def folder(tmp_path, digits):
    """With the test set gzipped."""
    shutil.copytree(digits, tmp_path, dirs_exist_ok=True)
    for plain in list(tmp_path.glob("t10k-*")):
        plain.with_suffix(".gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
        plain.unlink()
    return tmp_path


def test_fedavg_with_single_full_steps_finds_the_pooled_optimum():
    rng = np.random.default_rng(1)
    inputs = np.column_stack([rng.normal(size=(300, 2)), np.ones(300)]).astype(np.float32)
    labels = np.sort((inputs @ rng.normal(size=(3, 3)) + rng.gumbel(size=(300, 3))).argmax(axis=1))
    inputs[:, 0] += labels

    def loss(model):
        return -log_softmax(inputs @ model.reshape(3, 3), axis=1)[np.arange(300), labels].mean()

    shards = [(inputs[:40], labels[:40]), (inputs[40:], labels[40:])]
    model = fedavg(shards, 3, Schedule(rounds=2000, epochs=1, learning_rate=1, batch=300), rng, Limit())
    assert loss(model) == pytest.approx(minimize(loss, np.zeros(9)).fun, abs=1e-3)


def test_a_limit_is_looked_at_within_an_epoch():
    looks = []
    limit = SimpleNamespace(check=lambda: looks.append(None))
    shard = np.ones((50, 1), np.float32), np.arange(50) % 2
    fedavg([shard], 2, Schedule(rounds=1, epochs=1, batch=1), np.random.default_rng(0), limit)
    assert len(looks) >= 50


def test_larger_coalitions_read_digits_better(folder, capsys):
    command = ["train", str(folder), "1,2,3,4|5,6,7,8", "--organisations", "8", "--rounds", "8", "--json"]
    assert main([*command, "-o", str(folder / "curve.csv")]) == 0
    result = json.loads(capsys.readouterr().out)
    alone, halves, grand = (result["schemes"][s]["accuracy"] for s in ("alone", "partition", "grand"))
    assert 0.8 < alone < min(halves, grand) - 0.01
    assert {entry["samples"] for entry in result["coalitions"]} == {500, 2000, 4000}

    curve = cp.fit(folder / "curve.csv", target="accuracy", worth=50)
    again = cp.train(folder, organisations=8, rounds=8, seed=1, worth=50, **curve.parameters)
    for figures in again.schemes.values():
        assert figures["predicted"] == pytest.approx(figures["held_out"], abs=0.02)


@pytest.mark.parametrize("division", ["equal", "random"])
def test_every_row_is_dealt_once(division):
    hands = deal(np.arange(100), 7, division, np.random.default_rng(0))
    assert sorted(np.concatenate(hands)) == list(range(100))
    assert min(map(len, hands)) >= 1
    assert (max(map(len, hands)) - min(map(len, hands)) <= 1) == (division == "equal")


def test_sites_that_disagree_do_better_apart():
    x = np.random.default_rng(2).normal(1e6, 100, 400)
    sites = np.repeat(list("abcd"), 100)
    rows = {"site": sites, "x": x, "class": np.where((x > 1e6) == (sites < "c"), "up", "down")}
    schemes = cp.train(rows, "a,b|c,d", agent="site", target="class", model="logistic").schemes
    assert schemes["partition"]["held_out"] < 0.1 < 0.3 < schemes["grand"]["held_out"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"site,y\n", "not an IDX file of labels"),
        (b"\0\0\x08\x01\0", "cut short"),
        (b"\0\0\x08\x01\xff\xff\xff\xff", "declares 4,294,967,295 bytes"),
        (idx(np.zeros(4000, np.uint8))[:-1], "fewer bytes"),
        (gzip.compress(idx(np.zeros(4000, np.uint8)))[:-12], "cut short"),
        (idx(np.zeros(5, np.uint8)), "4,000 images, but 5 labels"),
    ],
    ids=range(6),
)
def test_damaged_idx_files(content, message, folder):
    (folder / "train-labels-idx1-ubyte").write_bytes(content)
    with pytest.raises(cp.InputError, match=f"train-.*{message}"):
        cp.train(folder / "train-images-idx3-ubyte", organisations=2)
