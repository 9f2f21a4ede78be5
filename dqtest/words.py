"""Numbers and names in plain words."""

import re
import shlex
import zlib
from collections.abc import Hashable, Mapping, Sequence

WORSE_THAN_A_CONSTANT = "worse than a constant"
_LONGEST_FOLDER = 100

# Line breaks, terminal codes, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."


def shortened(name: str, limit: int) -> str:
    """Names often differ only at their ends.

    >>> shortened("sensor_pressure_017", 11), shortened("age", 11)
    ('senso…e_017', 'age')
    """
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[-((limit - 1) // 2) :]}"


def folder_name(name: str) -> str:
    """Safe on any file system, and different for different names.

    >>> folder_name("churn_v2"), folder_name("../a|b")
    ('churn_v2', 'a-b-63e77c71')
    """
    safe = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[-_LONGEST_FOLDER:]
    digest = zlib.crc32(name.encode(errors="replace"))
    return name if safe and safe == name else f"{safe}-{digest:08x}".lstrip("-")


def percent(share: float) -> str:
    """A share, to about two digits.

    >>> [percent(share) for share in (0.1, 0.0525, 0.00012, -0.000001, 0.996, 12.5)]
    ['10%', '5.2%', '0.012%', '0%', '99.6%', '1,250%']
    """
    points = round(100 * share, 3) + 0.0
    if 99.5 <= points < 99.95:
        return f"{points:.1f}%"
    return f"{points:.2g}%" if abs(points) < 10 or abs(points) >= 1e7 else f"{points:,.0f}%"


def with_interval(share: float, interval: Sequence[float] | None) -> str:
    return percent(share) + (" [{}, {}]".format(*map(percent, interval)) if interval else "")


def is_worse_than_a_constant(loss: float | None) -> bool:
    return loss is not None and round(loss, 2) > 1


def loss_words(loss: float, interval: Sequence[float] | None = None) -> str:
    """Past 100% no skill is left, and the size of the number says nothing more.

    >>> loss_words(0.084, [0.078, 0.092]), loss_words(0.9, [0.2, 31]), loss_words(1e68, [0, 2e68])
    ('8.4% [7.8%, 9.2%]', '90% [20%, over 100%]', 'worse than a constant')
    """
    if is_worse_than_a_constant(loss):
        return WORSE_THAN_A_CONSTANT
    return percent(loss) + (" [{}, {}]".format(*map(loss_bound, interval)) if interval else "")


def loss_bound(loss: float) -> str:
    """For where there is no room for words."""
    if is_worse_than_a_constant(abs(loss)):
        return "over 100%" if loss > 0 else "under -100%"
    return percent(loss)


def types_argument(kinds: Mapping[Hashable, str]) -> str:
    """As it is typed in a shell.

    >>> types_argument({"zip code": "text", "paid": "flag"})
    "--types 'zip code=text,paid=flag'"
    """
    return "--types " + shlex.quote(",".join(f"{name}={kind}" for name, kind in kinds.items()))


def count(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else ending}"


def duration(seconds: float) -> str:
    """
    >>> duration(3), duration(200), duration(9000)
    ('3 seconds', '3 minutes', '2 hours')
    """
    size, unit = (3600, "hour") if seconds > 5400 else (60, "minute") if seconds > 90 else (1, "second")
    return count(max(round(seconds / size), 1), unit)


def score(metric: str, value: float) -> str:
    """A metric's value, to about three digits.

    >>> score("r2", 0.8), score("mae", 32556.2), score("mape", 0.184), score("r2", -3.2e12)
    ('0.800', '32,556', '18%', '-3.20e+12')
    """
    if metric == "mape":
        return percent(value)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}"
