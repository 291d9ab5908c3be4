"""Odour quality from a panel's own words: standard descriptors, and how alike odours are."""

from tropism.text.odour.comparison import Comparison, compare
from tropism.text.odour.fusion import Descriptor, Odour, Profiles, profile
from tropism.text.odour.panel import Answer, read_panel
from tropism.text.odour.report import write_odour_report
from tropism.text.odour.taxonomy import default_taxonomy
from tropism.text.odour.terms import Match, Reading

__all__ = [
    "Answer",
    "Comparison",
    "Descriptor",
    "Match",
    "Odour",
    "Profiles",
    "Reading",
    "compare",
    "default_taxonomy",
    "profile",
    "read_panel",
    "write_odour_report",
]
