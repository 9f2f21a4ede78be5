"""`dqtest guard MODEL DATA`"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from dqtest.cli.arguments import Commands, add_inputs, add_options, given_options
from dqtest.cli.audit import run_and_show
from dqtest.options import options_of


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "guard",
        help="write a schema that stops the faults that hurt",
        usage="dqtest guard MODEL DATA [options]",
        description="Audit the model, write schema.py (pandera) and expectations.json (Great Expectations) "
        "against the harm found, and prove both on rows that they were not derived from.",
        epilog="Exit codes: 0 written, 1 written but it rejects too many clean batches, 2 could not audit.",
    )
    add_inputs(parser)
    add_options(parser, options_of("guard"), out="dqtest-guard", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    code = run_and_show("guard", arguments.model, arguments.data, given_options(arguments), arguments.debug)
    flag = shlex.join(["--schema", str(Path(arguments.out, "schema.py"))])
    print(f"\nThe guard is in {arguments.out}. To see what it leaves, run your audit again with:\n  {flag}")
    return code
