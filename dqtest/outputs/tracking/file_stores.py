"""Keeps the reports of a file store in it, also after its folder is moved or copied.

Each experiment and run has a meta.yaml with an absolute path, which no call of MLflow's changes.
"""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from dqtest.files import write_whole
from dqtest.mlflow_calls import file_store

_META = "meta.yaml"


def relocate(store: Path, *, experiment_tag: str, run_tag: str) -> None:
    """Points the experiments and runs with dqtest's tags at this folder. The user's own are not changed."""
    store = store.resolve()
    for tag in store.glob(f"*/tags/{experiment_tag}"):
        experiment = tag.parents[1]
        # MLflow makes each run's folder even where the user has chosen another place for the files.
        if any(experiment.glob("*/artifacts/*")):
            _point(experiment, "artifact_location", experiment)
    for tag in store.glob(f"*/*/tags/{run_tag}"):
        run = tag.parents[1]
        if any(run.glob("artifacts/*")):
            _point(run, "artifact_uri", run / "artifacts")


def _point(folder: Path, field: str, home: Path) -> None:
    if not os.access(folder, os.W_OK):
        return
    text = (folder / _META).read_text("utf-8")
    if f"{field}: {home.as_uri()}\n" in text:  # far quicker than parsing each run
        return
    meta = yaml.safe_load(text)
    old = file_store(meta[field]) if meta else None  # it is empty while another process writes it
    if old and old.name == home.name and old.resolve() != home:
        write_whole(folder / _META, yaml.safe_dump(meta | {field: home.as_uri()}), "MLFLOW_TRACKING_URI")
