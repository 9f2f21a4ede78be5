"""What loading from MLflow and logging to it share: finding a store, and opening it without harm."""

from __future__ import annotations

import os
import re
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from dqtest.errors import DqtestError
from dqtest.scope import without_logs

if TYPE_CHECKING:
    from alembic.script import ScriptDirectory
    from mlflow import MlflowClient

# Not in mlruns/: that is MLflow 2's default store, which works only in a folder that it made itself.
LOCAL_DATABASE = Path("dqtest-runs/mlflow.db")
RELEASED_DATABASE = Path("mlruns/mlflow.db")  # where 0.1.0 logged
MODEL_DATABASES = (Path("mlflow.db"), RELEASED_DATABASE, LOCAL_DATABASE)  # MLflow's own default comes first
MODEL_URI = re.compile(r"(runs|models):/")
REGISTRY_URI = re.compile(r"models:/(?P<name>[^/]+)(?:/(?P<version>[^/]+)|@(?P<alias>[^/@]+))/?")
TIMEOUT = 5  # seconds to wait for a server

_LOCK_TIMEOUT = 60
_BUSY = (429, 500, 502, 503, 504)
_QUIET = {"MLFLOW_DISABLE_AGENT_HINT": "1", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}


def nothing_to_tag() -> DqtestError:
    return DqtestError(
        "--tag-model has no registered model to tag.",
        "Audit the model as models:/NAME/VERSION or models:/NAME@ALIAS.",
    )


@dataclass(kw_only=True)
class Origin:
    """An MLflow model as it was loaded. An alias may have moved by the time its report is logged."""

    run_id: str | None
    model_id: str | None
    name: str | None
    version: str | None


def without_autologging() -> AbstractContextManager[None]:
    """A user's autologging would log each of dqtest's fits and scores as if it were theirs."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return nullcontext() if autologging is None else autologging.disable_autologging()


@contextmanager
def quietly(**settings: str) -> Iterator[None]:
    # Left set: MLflow sends telemetry from a thread of its own, and as the process exits.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    added = {name: value for name, value in (_QUIET | settings).items() if not os.environ.get(name)}
    os.environ.update(added)
    try:
        with without_logs():
            yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def as_uri(database: Path) -> str:
    from sqlalchemy import URL, make_url

    path = database.absolute().as_posix()
    uri = str(URL.create("sqlite", database=path))
    if make_url(uri).database == path:
        return uri
    # SQLAlchemy 2.0 has no escape for a question mark, but SQLite's own URIs do.
    return f"sqlite:///file:{quote(path, safe='')}?uri=true"


def sqlite_file(uri: str) -> Path | None:
    if not re.match(r"sqlite[+:]", uri):
        return None
    from sqlalchemy import make_url

    url = make_url(uri)
    path = url.database or ":memory:"
    if "uri" in url.query:
        path = unquote(urlsplit(path).path)
    return None if path == ":memory:" else Path(path).absolute()


def file_store(uri: str) -> Path | None:
    """The folder of a store that is no database and no server."""
    if uri.startswith("file:"):
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(uri).path)).absolute()
    return None if re.match(r"[\w+.-]{2,}:|databricks", uri) else Path(uri).absolute()


def local_database() -> Path:
    """The store of the working directory. One that 0.1.0 made stays in use, with its runs."""
    if RELEASED_DATABASE.is_file() and not LOCAL_DATABASE.exists():
        return RELEASED_DATABASE
    return LOCAL_DATABASE


def is_own(database: Path) -> bool:
    return database.parts[-2:] == LOCAL_DATABASE.parts


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri))


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def users_store() -> str | None:
    """The store that the user has named, or in which this process has an active run or experiment."""
    if "mlflow.tracking.fluent" in sys.modules:
        mlflow = sys.modules["mlflow"]
        if mlflow.is_tracking_uri_set() or mlflow.active_run() or active_experiment():
            return str(mlflow.get_tracking_uri())
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def active_experiment() -> str | None:
    """The id that `mlflow.set_experiment` chose, which no public function gives."""
    return getattr(sys.modules.get("mlflow.tracking.fluent"), "_active_experiment_id", None)


def store_to_read(wanted: str, local: Sequence[Path]) -> str:
    """MLflow itself would make an empty store, and then not find anything in it."""
    if uri := users_store() or next((as_uri(each) for each in local if each.is_file()), None):
        return uri
    raise DqtestError(
        f"There is no MLflow store here to find {wanted} in.",
        stray_store_hint() or "Set MLFLOW_TRACKING_URI.",
    )


def stray_store_hint() -> str:
    """0.1.0 put the folder's path into a URI as it was, so a `%20` or a `?` in it led elsewhere."""
    meant = RELEASED_DATABASE.absolute()
    before_the_query = str(meant).partition("?")[0]
    for stray in map(Path, (unquote(before_the_query), before_the_query)):
        if stray != meant and stray.is_file():
            return (
                f"dqtest 0.1.0 logged this folder's runs to {stray}. To read them, set "
                f"MLFLOW_TRACKING_URI={shlex.quote(as_uri(stray))}"
            )
    return ""


def open_store(uri: str, *, create: bool = False) -> MlflowClient:
    """A client of the tracking store. Call `check_registry` before using its registry."""
    from mlflow import MlflowClient

    with _alone_in(sqlite_file(uri), create), _leaving_no_empty_mlruns():
        require_this_schema(uri, may_be_empty=create)
        return MlflowClient(uri)


def check_registry(tracking_uri: str, *, patiently: bool = False) -> None:
    """The model registry, if the user keeps it apart from the tracking store."""
    import mlflow

    registry = mlflow.get_registry_uri()
    if registry not in (tracking_uri, mlflow.get_tracking_uri()):
        require_a_response(registry, patiently=patiently)
        require_this_schema(registry)


def require_this_schema(uri: str, *, may_be_empty: bool = False) -> None:
    """MLflow upgrades a database as it opens it, and the MLflow that made it then cannot read it."""
    if not is_database(uri):
        return
    revision, has_tables = _schema_of(uri)
    store = without_credentials(uri)
    if not has_tables:
        if may_be_empty:
            return
        raise DqtestError(f"There is no MLflow store at {store}.", "Check MLFLOW_TRACKING_URI.")
    if revision == _migrations().get_current_head():
        return
    from mlflow import __version__ as installed

    is_older = revision is None or revision in {script.revision for script in _migrations().walk_revisions()}
    fix = (
        "Install the version of MLflow that made it (pip install mlflow-skinny==VERSION), or serve it with "
        "that version's `mlflow server` and set MLFLOW_TRACKING_URI to the server."
    )
    if is_older:
        fix += f" If no older MLflow needs it, back it up and run: mlflow db upgrade {shlex.quote(store)}"
    raise DqtestError(
        f"The store {store} was made by {'an older' if is_older else 'a newer'} MLflow than the installed "
        f"{installed}, so dqtest left it unchanged.",
        fix,
    )


def require_a_response(uri: str, *, patiently: bool = False) -> None:
    """MLflow would retry a dead server for minutes.

    Its limits can be set only for the whole process, where they would govern downloads and the user's own
    calls too. So this one request has limits of its own. `patiently` waits as long as MLflow would for a
    server that is slow or busy, but not for one that is gone.
    """
    if not is_server(uri):
        return
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    endpoint = "/api/2.0/mlflow/experiments/get?experiment_id=0"
    credentials = get_default_host_creds(uri)  # type: ignore[no-untyped-call]
    request = partial(http_request, credentials, endpoint, "GET", retry_codes=())
    if patiently:
        retries = int(os.environ.get("MLFLOW_HTTP_REQUEST_MAX_RETRIES") or 2)
        request(max_retries=retries, raise_on_status=False)
        return
    timeout = int(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT") or TIMEOUT)
    deadline = time.monotonic() + timeout
    while (status := request(max_retries=0, timeout=timeout, raise_on_status=False).status_code) in _BUSY:
        if time.monotonic() > deadline:
            raise ConnectionError(f"the server keeps responding with status {status}")
        time.sleep(0.5)


def without_credentials(text: str) -> str:
    return re.sub(
        r"(://)\S*@|(?<=[?&])(?!uri=true\b)(\w+=)[^\s&]+", lambda found: found[1] or f"{found[2]}…", text
    )


def _schema_of(uri: str) -> tuple[str | None, bool]:
    """A database's revision, and whether it has MLflow's tables. Nothing is written."""
    import sqlalchemy
    from alembic.migration import MigrationContext

    if (database := sqlite_file(uri)) and not database.exists():
        return None, False
    # Fails at once where MLflow would try again for over a minute.
    waiting = {"connect_timeout": TIMEOUT} if uri.startswith(("postgresql", "mysql")) else {}
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=waiting)
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        return revision, sqlalchemy.inspect(connection).has_table("experiments")


@cache
def _migrations() -> ScriptDirectory:
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    return ScriptDirectory(str(Path(db_migrations.__file__).parent))


def _alone_in(database: Path | None, create: bool) -> AbstractContextManager[object]:
    """Processes that create one SQLite store together corrupt it, and a half-made one looks older."""
    if database is None:
        return nullcontext()
    from filelock import FileLock

    is_new = create and not (database.is_file() and database.stat().st_size)
    if is_new:
        database.parent.mkdir(parents=True, exist_ok=True)
        if is_own(database):
            (database.parent / ".gitignore").write_text("*\n", "utf-8")
    lock = database.with_name(f".{database.name}.lock")
    if (is_new or is_own(database) or lock.exists()) and os.access(database.parent, os.W_OK):
        return FileLock(lock, timeout=_LOCK_TIMEOUT)
    return nullcontext()


@contextmanager
def _leaving_no_empty_mlruns() -> Iterator[None]:
    """MLflow 2 makes that folder whenever it opens a database, which breaks its own default store."""
    folder = Path("mlruns")
    existed = folder.exists()
    try:
        yield
    finally:
        if not existed:
            with suppress(OSError):  # it is absent, or in use
                folder.rmdir()
