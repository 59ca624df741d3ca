import io
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.files.instances import load_each

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/small.jsonl").read_text().splitlines()
]


def hedonic(agents='[{"mean": 1}]', more=""):
    return f'{{"game": "hedonic", "sampling_variance": 1, "agents": {agents}{more}}}'


def table(values):
    return f'{{"game": "table", "agents": ["a", "b"], "values": {values}}}'


def npy(array, **options):
    np.save(data := io.BytesIO(), array, **options)
    return data.getvalue()


def npy_header(length):
    header = {"descr": "<f8", "fortran_order": False, "shape": (length,)}
    np.lib.format.write_array_header_1_0(data := io.BytesIO(), header)
    return data.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, **parameters):
        (tmp_path / "game").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cp.load(tmp_path / "game", **parameters)

    return load


def test_every_case_survives_saving(tmp_path):
    for case in CASES:
        game = cp.load(case["instance"])
        cp.save(game, tmp_path / "game.json")
        assert cp.load(tmp_path / "game.json").to_dict() == game.to_dict()


def test_numbers_mean_the_decimal_typed(load):
    typed = ["0.1", "0.10000000000000000001", "9007199254740993", "1E-3", "-0.0", "4e-324"]
    agents = ", ".join(f'{{"mean": {number}}}' for number in [*typed, '"1/3"'])
    assert list(load(hedonic(f"[{agents}]")).exact_means) == list(map(Fraction, [*typed, "1/3"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(load, encoding):
    assert load(hedonic('[{"name": "Zürich", "mean": 1}]').encode(encoding)).names == ["Zürich"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "it is empty"),
        ('{"game":\n "hedonic",}', "line 2, column"),
        (hedonic() + "\n" + hedonic(), "line 2: a second JSON value"),
        ("[1, 2]", "an instance is an object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(hedonic('[{"mean": ' + "[" * 70 + "1" + "]" * 70 + "}]"), "mean", id="deep mean"),
        pytest.param(hedonic('[{"mean": ' + "1" * 5000 + "}]"), "too many digits", id="long"),
        ('{"game": "hedonc"}', "did you mean 'hedonic'"),
        (hedonic(more=', "prior_varaince": 1'), "did you mean 'prior_variance'"),
        (hedonic(more=', "theta": 1'), "unknown key 'theta'"),
        (hedonic(more=', "sampling_variance": 2'), "'sampling_variance' is repeated"),
        (hedonic(more=', "prior_variance": -1'), "must not be negative"),
        (hedonic(more=', "format": 2'), "this release reads format 1"),
        (hedonic(more=', "apart": [["1", "z"]]'), "unknown agent 'z'"),
        (hedonic("[]"), "no agents"),
        (hedonic("[1]"), "agent 1: expected an object"),
        (hedonic('[{"mean": 1}, {"maen": 1}]'), "agent 2: unknown key 'maen'; did you mean 'mean'"),
        (hedonic('[{"mean": 1, "budget": 1}]'), "unknown key 'budget'"),
        (hedonic('[{"name": "a"}]'), "agent 1: 'mean' is missing"),
        (hedonic('[{"mean": NaN}]'), "must be finite, not NaN"),
        (hedonic('[{"mean": -Infinity}]'), "must be finite"),
        (hedonic('[{"mean": 1e999999999}]'), "outside the range"),
        (hedonic('[{"mean": 1e-999999999}]'), "outside the range"),
        (hedonic('[{"mean": true}]'), "must be a number"),
        (hedonic('[{"mean": 1, "samples": 0}]'), "must be positive"),
        (hedonic('[{"mean": [1]}, {"mean": [1, 2]}]'), "ragged"),
        ('{"game": "silo", "theta": 1, "agents": [{}]}', "needs lambda, alpha, beta"),
        (table('[{"coalition": ["a", "b"]}]'), "entry 1 of values: give either"),
        (table('[{"coalition": ["a", "b"], "value": [1, 2]}]'), "'value' is one number"),
        (table('[{"coalition": ["a", "b"], "payoffs": 3}]'), "'payoffs' a list"),
        (table('[{"coalition": ["a", "b"], "value": null}]'), "'value' is one number"),
        (table('[{"coalition": "ab", "value": 1}]'), "list of names"),
        (table("[0, 1, 2]"), "2^2 values"),
        ('{"instance": {"sha256": "00"}}', "only the hash"),
        (npy_header(2**40), "too many agents: 40"),
        (npy_header(2**20), "cut short"),
        (npy(np.ones(4))[:20], "header is damaged"),
        (npy(np.ones(4)) * 2, "bytes more than the 4 values"),
        (npy(np.ones(4)).replace(b"'<f8'", b"()   "), "header is damaged"),
        (table("[0, 1, [2], 3]"), "must be a number"),
        (npy(np.ones(6)), "2^K values"),
        (npy(np.ones((4, 4))), "shape is (4, 4)"),
        (npy(np.array([0, 1, {}, 3]), allow_pickle=True), "real numbers, not object"),
        (npy(np.array([0, 1, 2, np.nan])), "{1, 2} must be finite"),
    ],
)
def test_refusals_name_file_place_and_cause(load, content, message):
    with pytest.raises(cp.InputError, match="game: ") as refusal:
        load(content)
    assert message in str(refusal.value)


def test_parameters_override_and_must_suit_the_game(load):
    game = load(hedonic('[{"mean": 1}, {"mean": 2}]'), sampling_variance="1/3", samples=4, apart=[[1, 2]])
    assert (game.sampling_variance, list(game.samples), game.apart) == (Fraction(1, 3), [4, 4], [["1", "2"]])
    for parameters, message in [
        ({"theta": 1}, "--theta does not apply to a hedonic game"),
        ({"game": "silo"}, "not a silo game"),
        ({"sheet": "A"}, "--sheet applies only"),
        ({"prior_varaince": 1}, "did you mean 'prior_variance'"),
    ]:
        with pytest.raises(cp.InputError, match=message):
            load(hedonic(), **parameters)


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<i2"])
def test_an_array_is_a_complete_table(load, tmp_path, dtype):
    data = npy(np.array([9, 1, 2, 7], dtype=dtype))
    game = load(data)
    assert [game.value(coalition) for coalition in (["1"], ["2"], ["1", "2"])] == [1, 2, 7]
    assert (tmp_path / "game").read_bytes() == data
    assert cp.load(game.to_dict()).to_dict() == game.to_dict()


def test_a_certificate_holds_its_instance():
    game = cp.Hedonic(["1/3", 2], sampling_variance=3, names=["a", "b"], apart=[["a", "b"]])
    assert cp.load(cp.solve(game).certificate()).to_dict() == game.to_dict()


def test_instances_one_a_line(tmp_path):
    (tmp_path / "many.jsonl").write_text(f"{hedonic()}\n\n{table('[]')}\n{hedonic('[]')}\n")
    games = load_each(tmp_path / "many.jsonl")
    assert [next(games).kind, next(games).kind] == ["hedonic", "table"]
    with pytest.raises(cp.InputError, match=r"many\.jsonl: line 4: there are no agents"):
        next(games)


def test_names_that_look_like_the_layout_survive_saving(tmp_path):
    names = ["x}, {", '}, {"name": ', "a\nb", "~{<:Ky2;S{#,~}"]
    cp.save(cp.Hedonic(range(4), sampling_variance=1, names=names), tmp_path / "game.json")
    assert cp.load(tmp_path / "game.json").names == names


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "saved-0.1").glob("*.json")), ids=lambda p: p.stem
)
def test_instances_saved_by_release_0_1_open_whole(path):
    assert cp.load(path).to_dict() == json.loads(path.read_text())


def test_rows_saved_by_release_0_1_are_its_partition():
    folder = Path(__file__).parent / "saved-0.1"
    partition = cp.read_partition(cp.load(folder / "hedonic.json"), folder / "hedonic-rows.csv")
    assert partition == [["Zürich", "=A1"], ["007"], ['a,"b"']]
