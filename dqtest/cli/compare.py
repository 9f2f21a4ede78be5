"""`dqtest compare OLD NEW`"""

from __future__ import annotations

import argparse

import dqtest
from dqtest.cli.arguments import Commands, add_options, given_options
from dqtest.cli.audit import EXIT_CODES


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "compare",
        help="find out whether a model is less robust than the last one",
        description="Set two audits side by side, and say which findings are new, worse, better or gone.",
        epilog="Exit codes: 0 no regression, 1 a regression, 2 not comparable, 3 inconclusive.",
    )
    parser.add_argument("old", metavar="OLD", help="a report.json, its folder, or the id of an MLflow run")
    parser.add_argument("new", metavar="NEW", help="the same, for the audit that is held to OLD")
    add_options(parser, only=("baseline_tolerance", "out"))
    return parser


def run(arguments: argparse.Namespace) -> int:
    report = dqtest.compare(arguments.old, arguments.new, **given_options(arguments))
    report.show()
    if arguments.out:
        print(f"Saved     comparison.html, comparison.json and comparison.md in {arguments.out}")
    return EXIT_CODES[report.verdict]
