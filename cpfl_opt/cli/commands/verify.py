"""Verify a certificate in exact arithmetic, and that it is about INSTANCE if that is given."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.certificates import verify
from cpfl_opt.cli import options, output
from cpfl_opt.errors import InputError
from cpfl_opt.files.documents import read_json
from cpfl_opt.files.sources import STANDARD_INPUT, located


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="CERTIFICATE", help="a JSON file, or - for standard input")
    options.add_instance(parser, optional=True)
    options.add_time_limit(parser)
    options.add_json(parser)


def execute(arguments: Namespace) -> int:
    if arguments.instance is None and (stray := options.instance_parameters(arguments)):
        raise InputError(f"--{next(iter(stray)).replace('_', '-')} describes INSTANCE, which is not given")
    if arguments.certificate == STANDARD_INPUT == arguments.instance:
        raise InputError("standard input can hold the certificate or the instance, not both")
    game = None if arguments.instance is None else options.read_instance(arguments)
    certificate = read_json(arguments.certificate)
    with located(arguments.certificate):
        if not isinstance(certificate, dict):
            raise InputError("a certificate is a JSON object")
        verification = verify(certificate, game, time_limit=arguments.time_limit)
    output.show(verification, arguments)
    return output.verdict_code(verification.valid)
