import re
import tomllib
from pathlib import Path

import dqtest

PACKAGE = Path(dqtest.__file__).parent
LAYERS = """cli pytest_plugin suite api reports outputs experiments guarding retraining routing engine
results schemas preflight system corruptions cleaning metrics execution table options"""
SHARED = {
    "arrays",
    "calls",
    "commands",
    "errors",
    "files",
    "inference",
    "mlflow_calls",
    "option_readers",
    "scope",
    "words",
}


def test_a_layer_imports_only_from_those_below_it():
    order = LAYERS.split()
    for place, layer in enumerate(order):
        files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
        imported = {
            name for each in files for name in re.findall(r"from dqtest\.(\w+)", each.read_text("utf-8"))
        }
        assert files and imported - SHARED <= set(order[place:]), layer


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {".".join(each.parent.relative_to(PACKAGE.parent).parts) for each in PACKAGE.rglob("*.py")}
    assert set(listed["packages"]) == {*found, "dqtest.presets"}
