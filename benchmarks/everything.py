"""Times each verb through the command line, the API and pytest, and the share spent outside the model.

    python benchmarks/everything.py [--all] [TABLE ...]

Every run is a new process, on one core, that reads its files, writes its report and logs to MLflow. On the
small table each verb takes all three ways, and on the others one of them in turn, unless --all is given.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import tables
from quick import ARGUMENTS, GRID, sized

TABLES = {  # rows, columns of numbers, columns of text
    "small": (1000, 4, 1),
    "large": (100_000, 8, 0),
    "wide": (2000, 60, 0),
    "text": (5000, 2, 8),
}
TABLES = sized(TABLES, {"tiny": (400, 1, 1)})
INPUTS = ["model.pkl", "data.csv"]
# Later ones read what earlier ones wrote.
VERBS = {
    "audit": ("audit", INPUTS, {"out": "audited"} | GRID),
    "guard": ("guard", INPUTS, {"out": "guarded"} | GRID),
    "audit --schema": ("audit", INPUTS, {"out": "graded", "schema": "guarded/schema.py"} | GRID),
    "mismatch": ("mismatch", INPUTS, {"out": "mismatched"} | sized({}, {"splits": 2})),
    "study": (
        "study",
        INPUTS,
        {"out": "studied"} | sized({}, {"repeats": 1, "rates": "0.3", "treatments": "naive"}),
    ),
    "run": ("run", ["smoke"], {"out": "ran", "model": INPUTS[0], "data": INPUTS[1]}),
    "compare": ("compare", ["audited", "graded"], {"out": "compared"}),
    "report": ("report", ["audited"], {"out": "again"}),
}
WAYS = ["cli", "api", "pytest"]
ONE_CORE = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "DQTEST_CACHE": "off",
    "MODEL_CLOCK": "clock",
}


def command(way, verb, arguments, options):
    uses_the_model = verb not in ("compare", "report")
    options = options | {"jobs": 1} if uses_the_model else options
    clock = "import model_clock; " * uses_the_model
    if way == "cli":
        words = [verb, *arguments, *(f"--{name}={value}" for name, value in options.items())]
        return ["-c", f"{clock}from dqtest.cli import main; assert main({words}) != 2"]
    options = options | {"mlflow": True} if uses_the_model else options
    if way == "api":
        return ["-c", f"{clock}import dqtest; dqtest.{verb}(*{arguments}, **{options})"]
    call = f"dqtest.{verb}(" if verb == "report" else f"dq.{verb}(check=False, "
    Path("test_it.py").write_text(
        f"{clock}import dqtest\ndef test_it(dq): {call}*{arguments}, **{options})\n"
    )
    return ["-m", "pytest", "-q", "test_it.py"]


def timed(arguments):
    Path("clock").write_text("0")
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    settings = {name: it for name, it in os.environ.items() if not name.startswith("MLFLOW_TRACKING")}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments],
        env=settings | ONE_CORE | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - started, float(Path("clock").read_text())


def main(*given):
    print("| Table | Verb | Way | Seconds | Outside the model |\n|---|---|---|---|---|")
    for turn, name in enumerate([each for each in given if each != "--all"] or TABLES):
        rows, numbers, texts = TABLES[name]
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            joblib.dump(tables.model(numbers, texts), INPUTS[0])
            tables.table(rows, numbers, texts).to_csv(INPUTS[1], index=False)
            for place, (title, call) in enumerate(VERBS.items()):
                for way in (
                    WAYS if name == "small" or "--all" in given else [WAYS[(turn + place) % len(WAYS)]]
                ):
                    seconds, inside = timed(command(way, *call))
                    print(
                        f"| {name} | {title} | {way} | {seconds:.1f} | {1 - inside / seconds:.0%} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*ARGUMENTS)
