"""Keeps the reports of a SQLite store beside it, also after its folder is moved or copied.

MLflow stores absolute paths, and has no call that changes one.
"""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from dqtest.mlflow_calls import RELEASED_DATABASE, is_database, is_own, sqlite_file

_FOLDER = "dqtest-artifacts"
_LOCAL = re.compile(r"file:|/")
# What location_in gives, and MLflow's default. Any other location was somebody's choice.
_USUAL_LOCATION = re.compile(r"(file:|/).*/(artifacts|dqtest-artifacts|mlruns/\d+)")
_BUSY_TIMEOUT = 20


def location_in(store: str) -> str | None:
    """For an experiment that dqtest creates. A server chooses its own, but a database would take mlruns/.

    >>> location_in("postgresql:///runs").rpartition("/")[2], location_in("http://127.0.0.1:5000")
    ('dqtest-artifacts', None)
    """
    if database := sqlite_file(store):
        return _folder_of(database).as_uri()
    return Path(_FOLDER).absolute().as_uri() if is_database(store) else None


def _folder_of(database: Path) -> Path:
    has_a_folder = is_own(database) or database.parts[-2:] == RELEASED_DATABASE.parts
    return database.parent.resolve() / ("artifacts" if has_a_folder else _FOLDER)


def find_near(database: Path, artifact_uri: str) -> Path | None:
    """The folder of a run's files, if it came along with the database. It has the run's id in its path."""
    if not _LOCAL.match(artifact_uri):
        return None
    parts, folder = artifact_uri.split("/"), database.parent.resolve()
    for base in (folder, folder.parent):
        for depth in (3, 4):  # artifacts/RUN/artifacts, and mlruns/EXPERIMENT/RUN/artifacts
            if (candidate := base.joinpath(*parts[-depth:])).is_dir():
                return candidate
    return None


def relocate(database: Path, *, experiment_tag: str, run_tag: str) -> None:
    """Points the experiments and runs with dqtest's tags at this folder. The user's own are not changed."""
    if not (os.access(database, os.W_OK) and os.access(database.parent, os.W_OK)):
        return
    home = _folder_of(database).as_uri()
    with closing(sqlite3.connect(database, timeout=_BUSY_TIMEOUT)) as store, store:
        experiments = store.execute(
            "SELECT experiment_id, artifact_location FROM experiments"
            " WHERE ? OR experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = ?)",
            (is_own(database), experiment_tag),
        ).fetchall()
        runs = store.execute(
            "SELECT run_uuid, artifact_uri FROM runs JOIN tags USING (run_uuid)"
            " WHERE key = ? AND instr(artifact_uri, ?) != 1",
            (run_tag, f"{home}/"),
        ).fetchall()
        for experiment_id, location in experiments:
            if location != home and _USUAL_LOCATION.fullmatch(location):
                store.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    (home, experiment_id),
                )
        for run_id, uri in runs:
            if (folder := find_near(database, uri)) and uri not in (folder.as_uri(), str(folder)):
                store.execute(
                    "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", (folder.as_uri(), run_id)
                )
