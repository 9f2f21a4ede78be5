import re
from pathlib import Path

import dqtest

PACKAGE = Path(dqtest.__file__).parent
LAYERS = "cli api outputs experiments engine results preflight system corruptions metrics table options"
SHARED = {"arrays", "errors", "files", "option_readers", "inference", "mlflow_calls", "words"}


def test_a_layer_imports_only_from_those_below_it():
    order = LAYERS.split()
    for place, layer in enumerate(order):
        files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
        imported = {
            name for each in files for name in re.findall(r"from dqtest\.(\w+)", each.read_text("utf-8"))
        }
        assert files and imported - SHARED <= set(order[place:]), layer
