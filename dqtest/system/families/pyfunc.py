"""MLflow models. They are called through their signature, as a server would call them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from dqtest.system.families import estimator, statsmodels
from dqtest.system.families.model import Model
from dqtest.system.stock import package_of
from dqtest.table.cells.expected import Expected

# MLflow's type, with dqtest's kind and the dtype that the signature lets through.
_TYPES = {
    "boolean": ("flag", None),
    "integer": ("number", "int32"),
    "long": ("number", "int64"),
    "float": ("number", "float32"),
    "double": ("number", "float64"),
    "string": ("text", None),
    "datetime": ("date", None),
}


def is_pyfunc(thing: Any) -> bool:
    return package_of(type(thing)) == "mlflow" and hasattr(thing, "metadata")


def adapt(pyfunc: Any) -> Model:
    model = Model(predict=pyfunc.predict)
    with suppress(NotImplementedError):  # not every flavour shows its model
        own_code = "python_model" in pyfunc.metadata.flavors.get("python_function", {})
        inside = pyfunc.unwrap_python_model() if own_code else pyfunc.get_raw_model()
        if statsmodels.is_statsmodels(inside):
            statsmodels.require_no_offset(inside.model)
        model = replace(estimator.adapt(inside), predict=pyfunc.predict)
    model.probabilities, model.margins, model.stock = None, None, False
    schema = pyfunc.metadata.get_input_schema()
    if schema is not None and schema.is_tensor_spec() and not schema.has_input_names():
        model.predict = lambda frame: pyfunc.predict(np.asarray(frame, dtype=schema.inputs[0].type))
    if schema is None or schema.is_tensor_spec() or not schema.has_input_names():
        return model
    # MLflow hands the columns on in the signature's order, so a model without names knows them by that.
    names = schema.input_names()
    inner = {name: model.columns.get(name) or model.columns.get(place) for place, name in enumerate(names)}
    if model.names:
        inner = {name: model.columns.get(str(name).replace(" ", "_")) or inner[name] for name in names}
    model.names, model.width, model.ignored = names, len(names), []
    model.optional = [each.name for each in schema.inputs if not getattr(each, "required", True)]
    model.columns = {}
    for column in schema.inputs:
        kind, dtype = _TYPES.get(getattr(column.type, "name", ""), (None, None))
        model.columns[column.name] = replace(
            inner[column.name] or Expected(), kind=kind, dtype=dtype, categorical=False
        )
    return model
