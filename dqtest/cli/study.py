"""`dqtest study MODEL DATA`"""

from __future__ import annotations

import argparse

from dqtest.cli.arguments import Commands, add_options, add_training_inputs, given_options
from dqtest.cli.audit import run_and_show
from dqtest.options import IN_A_STUDY, options_of


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "study",
        help="find what gaps in the training data cost, and the best treatment",
        usage="dqtest study MODEL DATA [options]",
        description="Put gaps into the most important columns, treat them in each way, train copies of the "
        "model, and say which treatment to use. Lists are comma-separated.",
        epilog="Exit codes: 0 measured, 2 could not run.",
    )
    add_training_inputs(parser)
    add_options(parser, options_of("study"), IN_A_STUDY, out="dqtest-study", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    return run_and_show("study", arguments.model, arguments.data, given_options(arguments), arguments.debug)
