"""`dqtest run SUITE`"""

from __future__ import annotations

import argparse
import sys
import traceback
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from dqtest.cli.arguments import Commands, add_options, given_options
from dqtest.cli.audit import EXIT_CODES, log_and_tell
from dqtest.cli.hush import hushed
from dqtest.errors import DqtestError
from dqtest.options import DECLARED


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "run",
        help="run the checks of a suite",
        usage="dqtest run SUITE [options]",
        description="Run the checks of a suite. An option that is given here wins over the suite's.",
        epilog="Exit codes, gravest first: 2 a check could not audit, 1 fail, 3 inconclusive, 0 pass.",
    )
    parser.add_argument("suite", metavar="SUITE", help="a YAML file, or smoke, missing_data or incidents")
    parser.add_argument("--check", metavar="NAME", action="append", help="run only this one; can be repeated")
    parser.add_argument("--quick", action="store_true", help="apply the suite's quick profile")
    parser.add_argument("--data-dir", metavar="DIR", help="where data and train are (default: by the suite)")
    parser.add_argument("--model", metavar="MODEL", help="the model of every check")
    parser.add_argument("--data", metavar="DATA", help="the data of every check")
    add_options(parser, DECLARED, out="dqtest-report", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    from dqtest.outputs import terminal
    from dqtest.suite.running import SuiteRun

    overrides = {"model": arguments.model, "data": arguments.data} | given_options(arguments)
    planned = SuiteRun(arguments.suite, arguments.check or (), arguments.quick, arguments.data_dir, overrides)
    if arguments.update_snapshot and not any(each.options.snapshot for each in planned.checks):
        raise DqtestError("There is no snapshot to update.", "Give a check `snapshot: FILE`.")
    if arguments.quick and not planned.suite.has_quick_profile:
        print("dqtest: warning: The suite has no quick profile, so it runs in full.", file=sys.stderr)
    ran, announce = [], partial(terminal.show_preflight, file=sys.stdout)
    for check in planned.checks:
        terminal.show_heading(check.name)
        with nullcontext() if arguments.debug else hushed():
            ran.append(planned.run(check, announce))
        if arguments.debug and ran[-1].error:
            traceback.print_exception(ran[-1].error)
        terminal.show_story(ran[-1].checked.story)
        print()
    report = planned.finish(ran)
    terminal.show_heading(report.summary.tally)
    terminal.show_summary(report.summary)
    print(f"\nReports   {planned.options.out}: a folder for each check, summary.md and junit.xml", flush=True)
    for each in (each.checked for each in ran if each.error):
        print(f"dqtest: {each.story.reason}\n{each.story.setting[0][1]}", file=sys.stderr)
    if planned.options.logs and report.reports:
        saved = [Path(arguments.out, each.report) for each in report.summary.checks if each.report]
        log_and_tell(partial(report.log_to_mlflow, tag_model=planned.options.tag_model), saved)
    return EXIT_CODES[report.verdict]
