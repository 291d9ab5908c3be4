from .extractor import Descriptor as Descriptor
from .half_filters import rsd_hog as rsd_hog
from .matching import Match as Match
from .matching import match as match
from .report import write_match_report as write_match_report
