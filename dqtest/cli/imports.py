"""Loads the libraries that a verb needs, without the garbage collector's walks through them."""

from __future__ import annotations

import gc
import sys
from importlib import import_module


def import_verb(verb: str) -> None:
    """What they define lives as long as the process does, so it is never looked at again."""
    if "dqtest.api" in sys.modules or not gc.isenabled():
        return
    gc.disable()
    try:
        import_module("dqtest.api")
        import_module(f"dqtest.experiments.{verb}")
    finally:
        gc.freeze()
        gc.enable()
