"""Train the shipped smell model on ARTA's labelled requirements and dictionary.

Usage: python scripts/train_smells.py DATA/modelling/smells
"""

import sys
from dataclasses import asdict
from pathlib import Path

from tropism.core.files import write_model
from tropism.design.requirements.smell_training import read_dictionary, read_labelled, train
from tropism.design.requirements.smells import FORMAT, SHIPPED

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    model = train(
        read_labelled(folder / "labelled.csv"), read_dictionary(folder / "arta-words.csv")
    )
    write_model(SHIPPED, *FORMAT, asdict(model))
