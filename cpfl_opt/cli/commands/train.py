"""Train each coalition's model, and set its held-out error beside the predicted one."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import data_options, options, output
from cpfl_opt.files.learning import MODELS, train, write_coalitions

_KEYWORDS = (
    *("model", "held_out", "splits", "with_pilot", "time_limit"),
    *("organisations", "division", "rounds", "epochs", "learning_rate", "batch", "theta", "lambda_"),
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table of rows, an IDX file of images, or a folder of MNIST's files")
    add("partition", metavar="PARTITION", nargs="?", help='"a,b|c,d" or a file; default: the fitted optimum')
    add("--model", help=f"one of {', '.join(MODELS)}; the other options usually tell")
    add("--held-out", metavar="SHARE", help="the share of rows to test on (default 0.25)")
    add("--splits", type=int, metavar="N", help="how often to draw them (default 20, for logistic 1)")
    add("--with-pilot", action="store_true", help="train on the pilot's rows too, without a prediction")
    add("-o", "--output", metavar="FILE", help="write one coalition a row (.csv), or the result (.json)")
    options.add_time_limit(parser)
    data_options.add_data_options(parser)
    add = parser.add_argument_group("the logistic model").add_argument
    add("--organisations", metavar="N", help="deal the rows to so many, or to these comma-separated names")
    add("--division", help="equal (default) or random")
    add("--rounds", type=int, metavar="N", help="of FedAvg, at most (default 30)")
    add("--epochs", type=int, metavar="N", help="local passes in a round (default 2)")
    add("--learning-rate", metavar="X", help="default 0.1")
    add("--batch", type=int, metavar="N", help="default 32")
    add("--theta", metavar="X", help="with --lambda and --worth, the curve that predicts the error")
    add("--lambda", dest="lambda_", metavar="X", help="see --theta")


def execute(arguments: Namespace) -> int:
    output.check_destinations(arguments, arguments.data, arguments.partition)
    output.check_suffix(arguments, ".csv", ".tsv", ".json")
    keywords = options.given(arguments, *data_options.KEYWORDS, *_KEYWORDS)
    with output.progress() as progress:
        trial = train(arguments.data, arguments.partition, progress=progress, **keywords)
    output.deliver(trial, arguments, rows=lambda path: write_coalitions(path, trial))
    return output.verdict_code(None if trial.stopped else True)
