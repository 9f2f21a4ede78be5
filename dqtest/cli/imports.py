"""Loads the libraries that a verb needs, as quickly as a process that is ours allows."""

from __future__ import annotations

import gc
import os
import sys
from importlib import import_module


def import_verb(verb: str) -> None:
    if "dqtest.api" in sys.modules or not gc.isenabled():
        return
    # Idle threads of BLAS spin, and take a core from the work. This lets them sleep after 2**20 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # What they define lives as long as the process does, so the collector need never look at it.
    gc.disable()
    try:
        import_module("dqtest.api")
        import_module(f"dqtest.experiments.{verb}")
    finally:
        gc.freeze()
        gc.enable()
