"""`dqtest mismatch MODEL DATA`"""

from __future__ import annotations

import argparse

from dqtest.cli.arguments import Commands, add_options, add_training_inputs, given_options
from dqtest.cli.audit import run_and_show
from dqtest.options import options_of


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "mismatch",
        help="train under each cleaning, and test under each",
        usage="dqtest mismatch MODEL DATA [options]",
        description="Find out what it costs when the serving side is cleaned differently from the training "
        "side. Copies of the model are trained, and it gates only with --budget. Lists are comma-separated.",
        epilog="Exit codes: 0 measured or pass, 1 fail, 2 could not run, 3 inconclusive.",
    )
    add_training_inputs(parser)
    add_options(parser, options_of("mismatch"), out="dqtest-mismatch", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    return run_and_show(
        "mismatch", arguments.model, arguments.data, given_options(arguments), arguments.debug
    )
