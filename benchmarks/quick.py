"""With --quick, a benchmark does every step on very little. That tests it, and its figures mean nothing."""

import sys

ARGUMENTS = [each for each in sys.argv[1:] if each != "--quick"]


def sized(full, quick):
    return quick if "--quick" in sys.argv else full


# Added to an audit that otherwise has the default grid.
GRID = sized({}, {"corruptions": "missing,sentinel", "mechanisms": "mcar", "repeats": 2})
