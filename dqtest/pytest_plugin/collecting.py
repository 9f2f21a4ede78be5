"""One test for each check of a dq_*.yaml file. No model is loaded until the test runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from dqtest.errors import DqtestError
from dqtest.suite.reading import Check, Suite


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        option, shown = self.config.option, os.path.relpath(self.path, self.config.invocation_params.dir)
        try:
            suite = Suite(self.path, name=shown)
            checks = suite.checks(option.dq_quick, {"update_snapshot": option.dq_update_snapshot})
        except DqtestError as error:
            raise self.CollectError(str(error)) from None
        for check in checks:
            yield CheckItem.from_parent(self, name=check.name, check=check, suite=shown)


class CheckItem(pytest.Item):
    def __init__(self, *, check: Check, suite: str, **settings: Any) -> None:
        super().__init__(**settings)
        self._check, self._suite = check, suite
        self.add_marker("dq")

    def runtest(self) -> None:
        from dqtest.pytest_plugin.fixture import Verbs

        Verbs(self).run_collected(self._check, self._suite)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, int(self._check.where.rpartition(":")[2]) - 1, self.name
