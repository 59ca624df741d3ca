"""Draw seeded instances of a family, one a line."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from textwrap import fill, indent

from cpfl_opt.cli import console, lines, options
from cpfl_opt.studies.families import documents
from cpfl_opt.studies.families.recipe import FAMILIES


def configure(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "\n".join(["families, and the defaults of their settings:", *map(_entry, FAMILIES)])
    add = parser.add_argument
    add("family", metavar="FAMILY", help="one of those below")
    add("--agents", metavar="K", help="a number (default 8), or a range such as 4..8")
    add("--seed", type=int, metavar="N", help="of the random draws (default 0)")
    add("--count", type=int, metavar="N", help="how many instances (default 1)")
    add("--set", metavar="KEY=VALUE", action="append", help="a setting, or a range LOW..HIGH (repeatable)")
    lines.add_output(parser)


def execute(arguments: Namespace) -> int:
    drawn = documents(arguments.family, **options.given(arguments, "agents", "seed", "count", "set"))
    lines.write_lines(drawn, arguments.output)
    return console.ANSWERED


def _entry(name: str) -> str:
    family = FAMILIES[name]
    defaults = " ".join(f"{key}={str(default).lower()}" for key, (default, _) in family.settings.items())
    return "\n".join([f"  {name:<18}{family.summary}", *indent(fill(defaults, 80), " " * 22).splitlines()])
