"""Train the shipped hedge model on BioScope alone.

    python scripts/train_hedges.py bioscope-abstracts.xml.gz bioscope-papers.xml.gz

It needs spaCy and its small English model, for the scope weights that `--parser spacy` uses.
"""

import sys
from dataclasses import replace
from pathlib import Path

from tropism.text import hedges

CREDIT = (
    "Trained on the BioScope corpus (Vincze, Szarvas, Farkas, Móra and Csirik, 2008), CC BY 2.0."
)

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    model = hedges.train(hedges.read_corpora(sys.argv[1:]), parser="spacy")
    replace(model, credit=CREDIT).save(Path(hedges.__file__).with_name("bioscope.json.gz"))
