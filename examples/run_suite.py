"""Runs the checks of a suite. It needs PyYAML.

python examples/run_suite.py suites/demo.yaml
"""

import sys
from pathlib import Path

import yaml

import dqtest

suite = Path(sys.argv[1])
for name, check in yaml.safe_load(suite.read_text("utf-8"))["checks"].items():
    options = check["audit"]
    report = dqtest.audit(suite.parent / options.pop("model"), suite.parent / options.pop("data"), **options)
    print(f"{name}: {report.verdict}")
    report.assert_passed()
