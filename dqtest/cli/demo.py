"""`dqtest demo`"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from dqtest.cli.arguments import Commands, add_options, given_options
from dqtest.cli.audit import run_and_show


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "demo",
        help="train a pipeline on synthetic data, and audit it",
        description="Train a pipeline on a synthetic churn table, audit it, and leave both in --out.",
    )
    add_options(parser, only=("out", "mlflow"), out="dqtest-demo", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    from dqtest.experiments.demo import write_demo

    print(
        "Training a logistic regression on a synthetic churn table, and auditing it on held-out rows.\n",
        flush=True,
    )
    model, data = write_demo(Path(arguments.out))
    run_and_show("audit", model, data, given_options(arguments), arguments.debug)
    print(f"\nTo run it again:\n  {shlex.join(['dqtest', 'audit', str(model), str(data)])}")
    return 0  # the demo's pipeline is meant to have faults
