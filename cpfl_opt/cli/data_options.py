"""The options that `fit` and `train` share."""

from argparse import ArgumentParser
from typing import Any

from cpfl_opt.cli import options

COLUMNS: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
KEYWORDS = (
    *("agent", "target", "features", "intercept", "weights", "prior", "pilot", "seed", "worth", "baseline"),
    *("sheet", "decimal", "encoding"),
)


def add_data_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--agent", metavar="COLUMN", help="the column that names each row's site")
    add("--target", **COLUMNS, help="what to estimate: one or more columns")
    add("--features", **COLUMNS, help="the columns to predict it from")
    add("--seed", type=int, metavar="N", help="of the random draws (default 0)")
    add = parser.add_argument_group("the hedonic game").add_argument
    add("--prior", **COLUMNS, help="each site's prior mean, from other data than these")
    add("--pilot", metavar="SHARE", help="or the share of rows that gives the prior means (default 0.25)")
    add("--no-intercept", dest="intercept", action="store_false", help="regress through the origin")
    add("--weights", metavar="DESIGN", help="for regression: gaussian (default) or observed")
    add = parser.add_argument_group("a learning curve").add_argument
    add("--worth", metavar="X", help="what one unit of accuracy is worth, in the unit of the costs")
    add("--baseline", metavar="X", help="the accuracy without any data (default 0)")
    options.add_table_options(parser)
    options.add_json(parser)
