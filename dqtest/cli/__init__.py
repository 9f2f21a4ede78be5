"""The `dqtest` command. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence

from dqtest import __version__
from dqtest.cli import audit, compare, demo, guard, mismatch, report, run, study, ui
from dqtest.cli.arguments import Parser
from dqtest.errors import as_dqtest_error
from dqtest.privacy import DEBUG

COULD_NOT_AUDIT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        atexit.register(gc.freeze)  # spares it a walk through every object as it ends
    parser = Parser(prog="dqtest", description="Find out which data faults hurt a tabular model.")
    parser.add_argument("--version", action="version", version=f"dqtest {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in (audit, guard, mismatch, study, run, compare, report, ui, demo):
        command = module.add_command(commands)
        command.add_argument(
            "--debug", action="store_true", help="show tracebacks, errors in full, and what the model prints"
        )
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if "run" not in arguments:
        parser.print_help(sys.stderr)
        return COULD_NOT_AUDIT
    return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.debug:
        os.environ[DEBUG] = "1"
    try:
        return int(arguments.run(arguments))
    except KeyboardInterrupt:
        print("dqtest: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        if arguments.debug:
            traceback.print_exc()
        print(f"dqtest: {as_dqtest_error(error)}", file=sys.stderr)
        return COULD_NOT_AUDIT
    finally:
        if arguments.debug:
            del os.environ[DEBUG]
