"""The pytest plugin's hooks. Every pytest run loads this module, so it imports the rest only when used."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pathlib import Path

    from dqtest.pytest_plugin.fixture import Verbs


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("dqtest", "robustness checks")
    group.addoption("--dq-out", metavar="DIR", help="save a report for each check, and a summary")
    group.addoption("--dq-mlflow", action="store_true", help="log one MLflow run for each check")
    group.addoption("--dq-update-snapshot", action="store_true", help="accept today's findings")
    group.addoption("--dq-quick", action="store_true", help="apply each suite's quick profile")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "dq: a dqtest check, or a test that uses the dq fixture")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Controller(config))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not (file_path.name.startswith("dq_") and file_path.suffix in (".yaml", ".yml")):
        return None
    from dqtest.pytest_plugin.collecting import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


# pytest 6 would refuse that hook, and so stop runs that have nothing to do with dqtest.
if not hasattr(pytest, "version_tuple"):
    del pytest_collect_file


def pytest_itemcollected(item: pytest.Item) -> None:
    if "dq" in getattr(item, "fixturenames", ()):
        item.add_marker("dq")


@pytest.fixture
def dq(request: pytest.FixtureRequest) -> Verbs:
    """dqtest's verbs. Each fails the test unless its verdict is "pass"."""
    from dqtest.pytest_plugin.fixture import Verbs

    return Verbs(request.node)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    outcome = yield
    if verbs := getattr(item, "dqtest_verbs", None):
        verbs.complete(outcome.get_result(), call)


class _Controller:
    """Gathers the results that test reports carry, from this process or from xdist's workers."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._sent: list[dict[str, str]] = []
        self._lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._sent += getattr(report, "dqtest_results", ())
        if getattr(report, "dqtest_could_not_audit", False) and report.when == "call":
            # pytest calls only a failure outside the call an error, on the screen and in JUnit.
            report.when = "setup"

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._sent:
            from dqtest.pytest_plugin.summing_up import sum_up

            self._lines = sum_up(self._sent, session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("dqtest")
            terminalreporter.line("\n".join(self._lines))
