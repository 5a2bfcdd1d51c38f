"""Rules that mark trials as excluded. A marked trial stays in the table, with its reason."""

from chronofit.trials.screening.ranges import kept_range
from chronofit.trials.screening.reasons import screen, table_to_save
from chronofit.trials.screening.rules import Screening
from chronofit.trials.screening.summary import exclusion_counts, methods_sentence

__all__ = [
    "Screening",
    "exclusion_counts",
    "kept_range",
    "methods_sentence",
    "screen",
    "table_to_save",
]
