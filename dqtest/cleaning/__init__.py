"""Cleaners: scikit-learn transformers that fill gaps, repair outliers and drop duplicates in mixed frames."""

from dqtest.cleaning.chain import Chain
from dqtest.cleaning.duplicates import DropDuplicates
from dqtest.cleaning.gaps import DeleteRows, DiscardColumns, Fill
from dqtest.cleaning.mice import Mice
from dqtest.cleaning.model import CleanedModel
from dqtest.cleaning.names import make_cleaner
from dqtest.cleaning.neighbours import Neighbours
from dqtest.cleaning.outliers import Outliers
from dqtest.cleaning.softimpute import SoftImpute

__all__ = [
    "Chain",
    "CleanedModel",
    "DeleteRows",
    "DiscardColumns",
    "DropDuplicates",
    "Fill",
    "Mice",
    "Neighbours",
    "Outliers",
    "SoftImpute",
    "make_cleaner",
]
