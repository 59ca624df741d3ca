"""JSON Schemas for instances, certificates and each command's result."""

import json
import re
from importlib.resources import files
from typing import Any

from cpfl_opt.errors import choice

NAMES = (
    *("instance", "certificate", "solve", "check", "price", "verify", "run", "compare", "shares"),
    *("generate", "oracle", "hunt", "sweep", "fit", "train", "examples"),
)


def schema(name: str) -> dict[str, Any]:
    """The self-contained JSON Schema of an "instance", a "certificate", or what a command's `--json` prints.

    >>> schema("verify")["required"]
    ['valid']
    """
    name = choice("schema", name, NAMES)
    shipped = json.loads(files(__name__).joinpath("definitions.json").read_bytes())
    definitions, reached = shipped["$defs"], [name]
    for key in reached:
        mentioned = set(re.findall(r'"#/\$defs/(\w+)"', json.dumps(definitions[key])))
        reached += sorted(mentioned.difference(reached))
    return {
        "$schema": shipped["$schema"],
        "title": f"cpfl-opt {name}",
        **definitions[name],
        "$defs": {key: definitions[key] for key in reached[1:]},
    }
