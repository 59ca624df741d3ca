"""The shipped schemas describe what the commands really print, and what the reader really accepts."""

import json
import shlex
import shutil
from copy import deepcopy
from functools import cache

import pytest
from jsonschema import Draft202012Validator

import cpfl_opt as cp
from cpfl_opt.cli import commands
from cpfl_opt.cli.main import main
from cpfl_opt.schemas import NAMES
from cpfl_opt.studies.families.recipe import FAMILIES
from tests.examples import ROOT

INSTANCES = sorted((ROOT / "instances").glob("*.json"))
FILES = {
    "broke.json": '{"theta": 1, "lambda": 1, "alpha": 1, "beta": 1, "agents": [{"budget": 1}]}',
    "plane.json": '{"game": "density", "sampling_variance": 200, "samples": 1000,'
    ' "density": {"family": "normal", "mean": [0, 0], "sd": 1}}',
    "own.py": "def fails(game, rng):\n    raise ValueError('no')\n",
    "plan.toml": 'seeds = 2\nalgorithms = ["biscan"]\nconcepts = ["core"]\n[[family]]\nname = "line"\n',
    "curve.csv": "samples,accuracy\n100,0.5\n200,0.6\n400,0.65\n",
    "classes.csv": "x,class\n" + "0,a\n1,b\n" * 8,
}
RADON = "radon-homes.csv --agent county --target log_radon"
RUNS = [
    ("solve optimum-not-stable.json --all", {"status": "optimal"}),
    ("solve not-largest-first.json --time-limit 0", {"status": "feasible"}),
    ("solve empty-core.json --stable core --time-limit 0", {"status": "unknown"}),
    ("solve no-individually-stable.json --stable individual", {"status": "infeasible"}),
    ("solve broke.json", {"status": "infeasible"}),
    ("solve not-largest-first.json --solver highs", {"proof": "solver"}),
    ("solve density-normal.json", {"proof": "numerical"}),
    ("solve plane.json --gap 0.9", {"proof": "numerical"}),
    ("solve density-normal.json --time-limit 0", {"proof": "numerical"}),
    ("check optimum-not-stable.json 1,2|3,4", {}),
    ("check not-largest-first.json 1|2|3|4", {}),
    ("check empty-core.json 1,2,3|4,5 --time-limit 0", {}),
    ("check density-normal.json 0,1 --concept individual,in-coalition-core", {"proof": "numerical"}),
    ("price optimum-not-stable.json --concept core --list", {"truncated": False}),
    ("price empty-core.json --concept core", {"price_of_anarchy": None}),
    ("price empty-core.json --concept core --list --time-limit 0", {"count": None}),
    ("run merge-split not-largest-first.json", {}),
    ("run settle no-individually-stable.json", {}),
    ("run spread density-normal.json", {}),
    ("run lbg plane.json --coalitions 2", {}),
    ("compare biscan-fails.json --algorithm biscan --algorithm own.py:fails", {}),
    ("compare density-normal.json --algorithm lloyd-max --concept individual", {}),
    ("shares empty-core.json", {"transferable_core_empty": True}),
    ("shares not-largest-first.json", {"shapley": None}),
    ("shares under-reporting-pays.json 1,2", {"subsidy": 0}),
    ("shares under-reporting-pays.json 1|2 --time-limit 0", {"payments": None}),
    ("oracle empty-core.json --concept core --algorithm biscan --algorithm own.py:fails", {}),
    ("oracle empty-strict-core.json --concept core --verdicts", {}),
    ("oracle broke.json --concept core", {}),
    ("oracle density-normal.json --algorithm spread", {"margin": None}),
    ("oracle empty-core.json --concept core --time-limit 0", {}),
    ("hunt --algorithm together --concept rational", {"found": True}),
    ("hunt --algorithm together --goal gap --time-limit 0", {"found": False}),
    ("sweep plan.toml -o swept", {"complete": True}),
    ("sweep plan.toml -o cut --time-limit 0", {"complete": False}),
    (f"fit {RADON}", {"game": "hedonic"}),
    ("fit curve.csv --target accuracy --worth 50", {"worth": 50}),
    ("train classes.csv --agent class --target x --splits 2", {"model": "mean"}),
    (f"train {RADON} --time-limit 0", {"splits": 0}),
    ("train classes.csv --target class --organisations 2", {"model": "logistic"}),
    ("examples copies", {"edited": []}),
]


def closed(part, describes_value=True):
    """Users' schemas allow new keys in results. Here, a key that is not described is a fault."""
    if isinstance(part, list):
        return [closed(entry, False) for entry in part]
    if not isinstance(part, dict):
        return part
    result = {}
    for key, entry in part.items():
        if key in ("properties", "$defs"):
            result[key] = {name: closed(own, key == "properties") for name, own in entry.items()}
        else:
            result[key] = entry if key == "if" else closed(entry, key in ("items", "additionalProperties"))
    return result | ({"unevaluatedProperties": False} if describes_value else {})


@cache
def validator(name, strict=False):
    return Draft202012Validator(closed(cp.schema(name)) if strict else cp.schema(name))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "instances", tmp_path, dirs_exist_ok=True)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)

    def printed(command):
        code = main(shlex.split(command))
        output = capsys.readouterr()
        assert code in (0, 1, 3), output.err
        return json.loads(output.out)

    return printed


def test_every_command_has_a_sound_schema(run):
    named = set(commands.NAMES)
    assert named - set(NAMES) == {"export", "schema"}
    assert named - {command.split()[0] for command, _ in RUNS} == {"export", "schema", "generate", "verify"}
    Draft202012Validator.check_schema(json.loads((ROOT / "cpfl_opt/schemas/definitions.json").read_text()))
    assert run("schema instance") == cp.schema("instance")
    with pytest.raises(cp.InputError, match="did you mean 'solve'"):
        cp.schema("solved")


@pytest.mark.parametrize(("command", "expected"), RUNS, ids=[command for command, _ in RUNS])
def test_results(run, command, expected):
    result, name = run(f"{command} --json"), command.split()[0]
    assert {key: result[key] for key in expected} == expected
    validator(name, strict=True).validate(result)
    assert not validator(name, strict=True).is_valid(result | {"surprise": 1})
    assert not validator(name).is_valid(dict.fromkeys(result, "text"))


@pytest.mark.parametrize(
    "command",
    [
        "solve empty-core.json",
        "check empty-core.json 1,2,3|4,5",
        "price empty-core.json --concept core",
        "shares empty-core.json",
    ],
)
def test_certificates_and_their_verdicts(run, tmp_path, command):
    run(f"{command} --json --certificate proof.json")
    proof = json.loads((tmp_path / "proof.json").read_text())
    validator("certificate", strict=True).validate(proof)
    validator("certificate").validate(proof | {"instance": {"sha256": "0" * 64}})
    assert not validator("certificate").is_valid(proof | {"result": {"valid": True}})
    (tmp_path / "forged.json").write_text(json.dumps(proof | {"result": {}}))
    verdicts = [
        run(f"verify {rest} --json") for rest in ("proof.json", "forged.json", "proof.json --time-limit 0")
    ]
    assert [verdict["valid"] for verdict in verdicts] == [True, False, None]
    for verdict in verdicts:
        validator("verify", strict=True).validate(verdict)


@pytest.mark.parametrize("path", INSTANCES, ids=lambda path: path.stem)
def test_shipped_instances(path):
    validator("instance").validate(json.loads(path.read_text("utf-8")))


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_instances(run, family):
    validator("generate").validate(run(f"generate {family}"))


COMMON = {"format": 1, "description": "text"}
VARIANCES = {"sampling_variance": 2, "prior_variance": 1}
GOOD = [
    {"game": "hedonic", **COMMON, **VARIANCES, "agents": [{"name": "a", "samples": 2, "mean": [1.5]}]},
    {"game": "hedonic", **VARIANCES, "agents": [{"mean": 1}, {"mean": 2}], "apart": [["1", "2"]]},
    {
        "game": "silo",
        **dict.fromkeys(["theta", "lambda", "alpha", "beta"], 1),
        "satisfaction": "linear",
        "payoff": "common",
        "sharing": "size",
        "agents": [{"name": "a", "samples": 2, "budget": 3}],
    },
    {"game": "table", "agents": ["a"], "values": [{"coalition": ["a"], "value": 1}]},
    {"game": "table", "agents": ["a"], "values": [{"coalition": ["a"], "payoffs": [1]}]},
    {"game": "table", "values": [0, 1]},
    {
        "game": "density",
        **VARIANCES,
        "samples": 10,
        "density": [
            {"family": "normal", "weight": 1, "mean": 0, "sd": 1},
            {"family": "laplace", "mean": 0, "scale": [1]},
            {"family": "uniform", "low": -9, "high": 9},
            {"family": "histogram", "edges": [-9, 9], "masses": [1]},
        ],
    },
]
VALUES = [None, True, -1, 0, 2.5, "", "word", "1/3", "-2e-3", "1/0", "0.0", "NaN", [], [3], [[3]], {}]
BEYOND_A_SCHEMA = ("unknown agent", "one must be positive", "edges, not")
"""Faults that lie in how one field relates to another."""


def mutants(document):
    """Every replacement of one value, removal of one key, and addition of one."""
    if isinstance(document, dict):
        yield document | {"surprise": 1}
        for key, entry in document.items():
            if key != "game":
                yield {other: document[other] for other in document if other != key}
            yield from (document | {key: changed} for changed in (*VALUES, *mutants(entry)))
    elif isinstance(document, list):
        for at, entry in enumerate(document):
            yield from (
                [*document[:at], changed, *document[at + 1 :]] for changed in (*VALUES, *mutants(entry))
            )


@pytest.mark.parametrize("good", GOOD, ids=lambda good: good["game"])
def test_schema_and_reader_agree(good):
    verdicts, disagreements = set(), []
    for document in (good, *mutants(good)):
        try:
            validator("instance").validate(cp.load(deepcopy(document)).to_dict())
            refusal = None
        except cp.InputError as error:
            refusal = str(error)
        verdicts.add(valid := validator("instance").is_valid(document))
        if valid != (refusal is None) and not any(cause in str(refusal) for cause in BEYOND_A_SCHEMA):
            disagreements.append((document, refusal))
    assert verdicts == {True, False}
    assert not disagreements, "\n".join(map(str, disagreements))
