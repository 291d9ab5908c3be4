from .corpora import read_corpora
from .detector import Detector
from .evaluation import Evaluation, Score, evaluate
from .model import Model
from .records import KINDS, Example, Hedge, Mark, Phrase, Relation, Sentence
from .report import MAX_SHOWN, write_relation_report, write_text_report
from .training import train

__all__ = [
    "KINDS",
    "MAX_SHOWN",
    "Detector",
    "Evaluation",
    "Example",
    "Hedge",
    "Mark",
    "Model",
    "Phrase",
    "Relation",
    "Score",
    "Sentence",
    "evaluate",
    "read_corpora",
    "train",
    "write_relation_report",
    "write_text_report",
]
