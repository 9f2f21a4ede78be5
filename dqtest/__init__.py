"""Find out which data faults hurt a tabular model, before production does."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dqtest.errors import DqtestError, NotApplicable

if TYPE_CHECKING:
    from dqtest.api import audit, compare, guard, mismatch, report, study
    from dqtest.reports import Report
    from dqtest.suite.running import run

__version__ = "0.1.0"
__all__ = [
    "DqtestError",
    "NotApplicable",
    "Report",
    "audit",
    "compare",
    "guard",
    "mismatch",
    "report",
    "run",
    "study",
]


def __getattr__(name: str) -> Any:
    # The verbs need pandas and scikit-learn, which `dqtest --help` should not wait for.
    if name in __all__:
        return getattr(import_module("dqtest.suite.running" if name == "run" else "dqtest.api"), name)
    raise AttributeError(f"module 'dqtest' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
