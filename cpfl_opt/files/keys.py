"""The keys of an instance, and the game that they make."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.files.documents import record
from cpfl_opt.files.sources import located
from cpfl_opt.games.game import FORMAT, Game
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.samples import is_list
from cpfl_opt.games.silo.game import Silo
from cpfl_opt.games.table import Table

_VARIANCES = ("sampling_variance", "prior_variance")
_SILO = ("theta", "lambda", "alpha", "beta", "satisfaction", "payoff", "sharing")
_FINITE = ("apart", "together", "description")
_PARAMETERS_OF = {
    "hedonic": (*_VARIANCES, "samples", *_FINITE),
    "silo": (*_SILO, "samples", *_FINITE),
    "table": _FINITE,
    "density": (*_VARIANCES, "samples", "description"),
}
_REQUIRED = {"hedonic": _VARIANCES[:1], "silo": _SILO[:4]}
PARAMETERS = ("game", *_VARIANCES, *_SILO, "samples", *_FINITE)
"""The keys that may be given beside a file."""


def option(key: str) -> str:
    return "--" + key.replace("_", "-")


def from_document(document: Any, overrides: Mapping[str, Any]) -> Any:
    """The game of an instance, or of a certificate or other object that holds one as `instance`."""
    if isinstance(document, Mapping) and "game" not in document and "instance" in document:
        document = document["instance"]
    if not isinstance(document, Mapping):
        raise InputError(f"an instance is an object with the key 'game', not {quoted(document)}")
    if "sha256" in document:
        raise InputError("this certificate holds only the hash of its instance")
    version = document.get("format", FORMAT)
    if isinstance(version, bool) or version not in (FORMAT, str(FORMAT)):
        raise InputError(f"the format is {quoted(version)}, but this release reads format {FORMAT}")
    kind = kind_told_by(document, overrides)
    if kind == "density":
        density = import_module("cpfl_opt.games.density.game").Density
        return density.from_dict({**document, **overrides, "game": kind})
    parameters = [key for key in _PARAMETERS_OF[kind] if key != "samples"]
    if kind == "table":
        record(document, ("format", "game", "agents", "values", *parameters), ["values"])
        return _table(document, _keywords(kind, document, overrides))
    record(document, ("format", "game", "agents", *parameters), ["agents"])
    return with_agents(kind, _agents(kind, document["agents"]), document, overrides)


def kind_told_by(document: Mapping[str, Any], overrides: Mapping[str, Any]) -> str:
    """The game that is stated, or else the one whose keys are there. All overrides must suit it."""
    stated = [
        choice("game", keys["game"], _PARAMETERS_OF) for keys in (document, overrides) if "game" in keys
    ]
    if len(set(stated)) > 1:
        raise InputError(f"it holds a {stated[0]} game, not a {stated[1]} game")
    signs = {"density": ("density",), "table": ("values",), "hedonic": _VARIANCES, "silo": _SILO}
    told = [kind for kind, keys in signs.items() if any(key in document or key in overrides for key in keys)]
    if not stated and not told:
        raise InputError(
            "which game is this? Give --sampling-variance for a hedonic game, "
            "or --theta, --lambda, --alpha and --beta for a silo game"
        )
    kind = (stated or told)[0]
    for key in overrides:
        if key not in ("game", *_PARAMETERS_OF[kind]):
            raise InputError(f"{option(key)} does not apply to a {kind} game")
    return kind


def with_agents(
    kind: str, agents: dict[str, Any], document: Mapping[str, Any], overrides: Mapping[str, Any]
) -> Game:
    """A hedonic or silo game. `agents` holds its names, samples, and means or budgets."""
    keywords = _keywords(kind, document, overrides)
    if "samples" in keywords and not is_list(keywords["samples"]) and kind == "silo":
        keywords["samples"] = [keywords["samples"]] * len(agents["samples"])
    return (Hedonic if kind == "hedonic" else Silo)(**agents | keywords)


def _keywords(kind: str, document: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    keys = {key: entry for key, entry in {**document, **overrides}.items() if key in _PARAMETERS_OF[kind]}
    if missing := [key for key in _REQUIRED.get(kind, ()) if key not in keys]:
        raise InputError(f"a {kind} game needs {', '.join(missing)}: give {' '.join(map(option, missing))}")
    return {"lambda_" if key == "lambda" else key: entry for key, entry in keys.items()}


def _agents(kind: str, agents: Any) -> dict[str, Any]:
    if not is_list(agents):
        raise InputError(f"agents must be a list, not {quoted(agents)}")
    own = "mean" if kind == "hedonic" else "budget"
    known, required = ("name", "samples", own), ["mean"] * (kind == "hedonic")
    allowed, needed = set(known), set(required)
    for number, agent in enumerate(agents, start=1):
        if (
            type(agent) is dict
            and allowed >= agent.keys() >= needed
            and type(agent.get(own, 0)) in (int, float)
        ):
            continue  # the usual agent, of which there may be millions
        try:
            record(agent, known, required)
            if isinstance(mean := agent.get("mean"), list) and list in map(type, mean):
                raise InputError("a mean is a number or a list of numbers")
        except InputError as error:
            raise InputError(f"agent {number}: {error}") from None
    named = any("name" in agent for agent in agents)
    return {
        "names": [agent.get("name", at + 1) for at, agent in enumerate(agents)] if named else None,
        "samples": [agent.get("samples", 1) for agent in agents],
        own + "s": [agent.get(own) for agent in agents],
    }


def _table(document: Mapping[str, Any], keywords: dict[str, Any]) -> Table:
    names, values = document.get("agents"), document["values"]
    if not is_list(values):
        raise InputError(f"values must be a list, not {quoted(values)}")
    complete = len(values) > 0 and not isinstance(values[0], Mapping)
    if not (is_list(names) or (complete and names is None)):
        raise InputError("agents must be a list of names")
    if complete:
        return Table(values, names, **keywords)
    return Table.from_entries(_entries(values), document["agents"], **keywords)


def _entries(values: Any) -> Iterator[tuple[Any, Any]]:
    for number, entry in enumerate(values, start=1):
        with located(f"entry {number} of values"):
            record(entry, ("coalition", "value", "payoffs"), ["coalition"])
            if not is_list(entry["coalition"]):
                raise InputError(f"a coalition is a list of names, not {quoted(entry['coalition'])}")
            if ("value" in entry) == ("payoffs" in entry):
                raise InputError("give either 'value' or 'payoffs'")
            given = entry.get("value", entry.get("payoffs"))
            if given is None or (is_list(given) or isinstance(given, Mapping)) != ("payoffs" in entry):
                raise InputError(f"'value' is one number, and 'payoffs' a list; found {quoted(given)}")
        yield entry["coalition"], given
