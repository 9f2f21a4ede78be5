"""The code is laid out as docs/architecture.md says."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import dqtest

PACKAGE = Path(dqtest.__file__).parent
PAGE = (PACKAGE.parent / "docs" / "architecture.md").read_text("utf-8")
FIRST_CELLS = re.findall(r"(?m)^\|([^|]+)", PAGE.partition("## Layers")[2].partition("\n## ")[0])
LAYERS = re.findall(r"`(\w+)(?:/|\.py)`", "".join(FIRST_CELLS))


def layers_imported_by(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [start + each.name for each in node.names]
    return {name.split(".")[1] for name in names if name.startswith("dqtest.")} - {"__version__"}


def test_the_page_lists_every_layer_once():
    found = {each.relative_to(PACKAGE).parts[0].removesuffix(".py") for each in PACKAGE.rglob("*.py")}
    assert sorted(LAYERS) == sorted(found - {"__init__", "__main__"})


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_below_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    allowed = set(LAYERS[LAYERS.index(layer) :])
    assert {each.name: above for each in files if (above := layers_imported_by(each) - allowed)} == {}


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {".".join(each.parent.relative_to(PACKAGE.parent).parts) for each in PACKAGE.rglob("*.py")}
    assert set(listed["packages"]) == {*found, "dqtest.presets"}
