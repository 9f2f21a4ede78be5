"""`dqtest report REPORT`"""

from __future__ import annotations

import argparse
from pathlib import Path

import dqtest
from dqtest.cli.arguments import Commands


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "report",
        help="show a saved report again, and write its page",
        description="Show a saved report, and write its page beside it.",
        epilog="Exit codes: 0 written, whatever the verdict; 2 could not read, write or log it.",
    )
    parser.add_argument(
        "report", metavar="REPORT", help="a report.json, its folder, or the id of an MLflow run"
    )
    parser.add_argument("--out", metavar="DIR", help="write all of its files to this folder instead")
    parser.add_argument("--mlflow", action="store_true", help="log it to MLflow")
    parser.add_argument("--tag-model", action="store_true", help="log it, and tag its registry version")
    return parser


def run(arguments: argparse.Namespace) -> int:
    from dqtest.outputs import folders
    from dqtest.outputs.tracking.runs import in_words

    report, given = dqtest.report(arguments.report, out=arguments.out), Path(arguments.report)
    if arguments.out:
        page = Path(arguments.out, folders.PAGE)
    elif given.is_dir():
        page = folders.save_page(report.to_html(), given / folders.PAGE)
    else:  # a run's page goes into the working directory
        page = folders.save_page(
            report.to_html(), (given if given.exists() else Path(given.name)).with_suffix(".html")
        )
    report.show()
    print(f"Report    {page}", flush=True)
    if arguments.mlflow or arguments.tag_model:
        print(f"MLflow    {in_words([report.log_to_mlflow(tag_model=arguments.tag_model)])}")
    return 0
