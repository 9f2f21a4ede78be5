"""When two spellings are one value."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal, InvalidOperation

FLAGS = {"true": True, "false": False, "yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
_AS_NUMBERS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def loosely(value: object) -> Hashable:
    """What is left of a level or a label without its case, spacing and type.

    >>> loosely(" New  York") == loosely("NEW YORK"), loosely("007") == loosely(7.0)
    (True, True)
    """
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).strip('"').casefold()
    with suppress(InvalidOperation):
        if (number := Decimal(_AS_NUMBERS.get(text, text))).is_finite():
            return number
    return text
