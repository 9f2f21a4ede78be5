"""`dqtest audit MODEL DATA`"""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqtest.cli.arguments import Commands, add_inputs, add_options, given_options
from dqtest.cli.hush import hushed
from dqtest.cli.imports import import_verb
from dqtest.errors import DqtestError
from dqtest.options import Options, options_of

if TYPE_CHECKING:
    from dqtest.outputs.tracking.runs import LoggedRun

EXIT_CODES = {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}


def add_command(commands: Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "audit",
        help="find the data faults that hurt a model",
        usage="dqtest audit MODEL DATA [options]",
        description="Inject data faults, and report which ones hurt the model, from what rate on, and "
        "whether anything would have told you. Lists are comma-separated.",
        epilog="Exit codes: 0 pass, 1 fail, 2 could not audit, 3 inconclusive.",
    )
    add_inputs(parser)
    add_options(parser, options_of("audit"), out="dqtest-report", mlflow=True)
    return parser


def run(arguments: argparse.Namespace) -> int:
    return run_and_show("audit", arguments.model, arguments.data, given_options(arguments), arguments.debug)


def run_and_show(verb: str, model: str | Path, data: str | Path, options: dict[str, Any], debug: bool) -> int:
    chosen = Options.read(options)  # a mistyped value is refused before the slow imports
    import_verb(verb)
    from dqtest import api
    from dqtest.outputs import folders, story, terminal

    if chosen.tag_model:
        api.require_a_version_to_tag([model])
    screen = sys.stdout
    with nullcontext() if debug else hushed():
        report = api.perform(verb, model, data, chosen, partial(terminal.show_preflight, file=screen))
    terminal.show_story(story.of_audit(report.result))
    page, saved = (Path(options["out"], name) for name in (folders.PAGE, folders.REPORT))
    print(f"Report    {page}, and {saved}", flush=True)
    if chosen.logs:
        log_and_tell(lambda: [report.log_to_mlflow(tag_model=chosen.tag_model)], [saved])
    return EXIT_CODES[report.verdict]


def log_and_tell(log: Callable[[], Sequence[LoggedRun]], saved: Sequence[Path]) -> None:
    from dqtest.outputs.tracking.runs import in_words

    try:
        print(f"MLflow    {in_words(log())}")
    except DqtestError as error:
        print(f"dqtest: warning: {error}\nTo log it later:", file=sys.stderr)
        for each in saved:
            print(f"  {shlex.join(['dqtest', 'report', str(each), '--mlflow'])}", file=sys.stderr)
