"""The traces that common hiding tools leave, which are found without a trained model."""

from tropism.vision.images.stored import StoredPage
from tropism.vision.steganalysis.evidence.alpha import bits_in_alpha
from tropism.vision.steganalysis.evidence.containers import evidence_in_file
from tropism.vision.steganalysis.evidence.messages import messages
from tropism.vision.steganalysis.evidence.record import Evidence
from tropism.vision.steganalysis.evidence.replacement import lsb_replacement

__all__ = ["Evidence", "evidence_in_file", "evidence_in_samples"]


def evidence_in_samples(page: StoredPage) -> list[Evidence]:
    """What the samples of one lossless page show. A message that is read needs no estimate."""
    found = messages(page) or lsb_replacement(page)
    return found + bits_in_alpha(page)
