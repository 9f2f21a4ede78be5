"""Something that dqtest decided by itself, and how the user can decide otherwise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Inference:
    says: str
    override: str


Announce = Callable[[Sequence[Inference]], None]
