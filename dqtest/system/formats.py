"""Model files. Each is known by its first bytes, since people name them all model.pkl."""

from __future__ import annotations

import json
import re
import warnings
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib

from dqtest.errors import DqtestError, first_line, listing
from dqtest.options import Options
from dqtest.system.code import as_main, make_importable
from dqtest.table.files.source import require_fetched

_HEAD_BYTES = 4096
_TREE_SIZES = re.compile(r"^tree_sizes=(.*)\n", re.MULTILINE)
_LIGHTGBM_END = re.compile(r"end of parameters\s*(pandas_categorical:(null|\[.*\])\s*)?\Z")
_UBJSON_END = re.compile(rb"version\[#L\0{7}\x03(i.){3}\}\Z", re.DOTALL)
_ONNX_FUNCTION = """
import onnxruntime

session = onnxruntime.InferenceSession(%r)

def predict(rows):
    feed = {}
    for tensor in session.get_inputs():
        cells = rows[[tensor.name]] if tensor.name in rows else rows
        kind = tensor.type.removeprefix("tensor(").removesuffix(")")
        kind = {"float": "float32", "string": "object"}.get(kind, kind)
        feed[tensor.name] = cells.astype(kind).to_numpy()
    return session.run(None, feed)[0]"""


def read_model_file(path: Path, options: Options) -> Any:
    # A pickle names the modules of its custom steps, and those usually sit here or beside it.
    make_importable(Path.cwd())
    make_importable(path.parent)
    try:
        require_fetched(path)
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        reader = next((each for start, each in _READERS if re.match(start, head, re.DOTALL)), _pickle)
        with as_main(options.code):
            return reader(path, options)
    except DqtestError:
        raise
    except (ImportError, AttributeError) as error:
        raise _lacks_code(path, error, options) from error
    except Exception as error:
        raise DqtestError(
            f"{path} is not a model file that can be read ({first_line(error)}).",
            "Check that it is not truncated or damaged. "
            "Give a pickle, joblib, skops, XGBoost, LightGBM, CatBoost or H2O file, before the data. "
            "For any other format, name a function that predicts with it as file.py:function.",
        ) from error


def _pickle(path: Path, _: Options) -> Any:
    return joblib.load(path)


def _skops(path: Path, options: Options) -> Any:
    if zipfile.Path(path, "model.ini").exists():
        raise DqtestError(f"{path} is an H2O MOJO.", "Give a file from h2o.save_model, or the live model.")
    skops = import_module("skops.io")
    untrusted = [each for each in skops.get_untrusted_types(file=path) if each not in options.trust]
    if untrusted:
        raise DqtestError(
            f"{path} holds types that skops does not trust: {listing(untrusted, limit=100)}.",
            f"If you trust them, pass --trust {','.join([*options.trust, *untrusted])}",
        )
    return skops.load(path, trusted=list(options.trust))


def _xgboost(path: Path, _: Options) -> Any:
    xgboost = import_module("xgboost")
    saved = bytearray(path.read_bytes())
    # In a binary file that is cut short, XGBoost reads on past the end, and crashes or hangs.
    if saved.startswith(b"{L") and not _UBJSON_END.search(saved[-64:]):
        raise _damaged(path, "XGBoost")
    booster = xgboost.Booster(model_file=saved)
    # A file that an estimator saved is served by that estimator, which stops at its best iteration.
    kind = re.search("classifier|regressor", booster.attr("scikit_learn") or "")
    if kind is None:
        return booster
    model = getattr(xgboost, f"XGB{kind[0].title()}")(enable_categorical=True)
    with warnings.catch_warnings(action="ignore"):
        model.load_model(saved)
    # Releases before 2.0 stored the estimator's settings.
    missing = json.loads(booster.attr("scikit_learn")).get("missing")
    if missing is None:
        model.lost_its_settings = True
    else:
        model.missing = missing
    return model


def _lightgbm(path: Path, _: Options) -> Any:
    text = path.read_text("utf-8")
    if not _is_whole_lightgbm(text):
        raise _damaged(path, "LightGBM")
    # Given the sizes, it parses the trees on several threads, where any error aborts the process.
    return import_module("lightgbm").Booster(model_str=_TREE_SIZES.sub("", text, count=1))


def _is_whole_lightgbm(text: str) -> bool:
    """LightGBM checks nothing: it crashes, or loads without the last trees or the categories."""
    trees, end, rest = text.partition("end of trees\n")
    if not end or "\0" in text or not _LIGHTGBM_END.search(rest):
        return False
    stated = _TREE_SIZES.search(trees)
    sizes = [str(len(tree.encode())) for tree in re.split(r"(?m)^(?=Tree=)", trees)[1:]]
    return stated is None or stated[1].split() == sizes


def _catboost(path: Path, _: Options) -> Any:
    with path.open("rb") as file:
        form = "cbm" if file.read(3) == b"CBM" else "json"
    if form == "json":
        try:
            json.loads(path.read_bytes())
        except json.JSONDecodeError as error:  # CatBoost would load the trees up to the damage
            raise _damaged(path, "CatBoost") from error
    catboost = import_module("catboost")
    bare = catboost.CatBoost().load_model(str(path), format=form)
    # The bare class answers on the scale of the link, which for a count is the logarithm.
    is_count = re.match("Poisson|Tweedie", bare.get_all_params().get("loss_function", ""))
    return catboost.CatBoostRegressor().load_model(str(path), format=form) if is_count else bare


def _h2o(path: Path, options: Options) -> Any:
    from dqtest.system.h2o.models import read_saved

    return read_saved(path, options.h2o_url)


def _onnx(path: Path, _: Options) -> Any:
    raise DqtestError(
        f"{path} is an ONNX model, which dqtest does not read.",
        "Give the model that it was exported from. Or install onnxruntime, save these lines as "
        f"onnx_model.py, and give onnx_model.py:predict as the model:\n{_ONNX_FUNCTION % str(path)}",
    )


def _damaged(path: Path, library: str) -> DqtestError:
    return DqtestError(f"The {library} file {path} is truncated or damaged.", "Copy or save it again.")


def _lacks_code(path: Path, error: Exception, options: Options) -> DqtestError:
    in_main = re.search(
        r"attribute '([\w.]+)' on <module '__main__'|'__main__' has no attribute '(\w+)'", str(error)
    )
    if in_main and options.code is None:
        return DqtestError(
            f"{path} needs {in_main[1] or in_main[2]}, from the script or notebook that saved it.",
            "Pass --code with a Python file that defines it.",
        )
    fix = (
        "Run dqtest in the model's own environment, or pass --code with the file that defines what it needs."
    )
    if isinstance(error, ModuleNotFoundError) and error.name:
        fix = f"Install {error.name.partition('.')[0]}; if it is your own module, pass --code with its file."
    return DqtestError(f"{path} needs code that cannot be imported ({first_line(error)}).", fix)


_READERS = [
    (rb"PK\x03\x04", _skops),
    (rb"\{.{0,40}learner|binf", _xgboost),
    (rb"\x1c\xed.\d\.\d", _h2o),
    (rb"tree\r?\n", _lightgbm),
    (rb'CBM1|\{\s*"(ctr_data|features_info|model_info)"', _catboost),
    (rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]|.{4}ORTM", _onnx),
]
