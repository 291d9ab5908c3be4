"""A last resort for unknown terms: the nearest label by the cosine of MiniLM embeddings."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import UnavailableError, needs_extra
from tropism.text.odour.terms import Reading, TermReader

MODEL = "Xenova/all-MiniLM-L6-v2"
FLOOR = 0.6
"""Below this cosine, the nearest label is mostly one that is only spelt alike."""
MOST_TOKENS = 64


@cache
def _model() -> tuple[Any, Any]:
    with needs_extra("embeddings"):
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

    try:
        vocabulary, network = (
            hf_hub_download(MODEL, name) for name in ("tokenizer.json", "onnx/model.onnx")
        )
    except OSError as error:
        raise UnavailableError(f"{MODEL} cannot be downloaded: {error}") from error
    tokenizer: Any = Tokenizer.from_file(vocabulary)
    tokenizer.padding = None
    return tokenizer.compile(), onnxruntime.InferenceSession(network)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A unit vector for each text. Texts of one length go through the network together."""
    tokenizer, session = _model()
    encoded = [list(tokenizer.encode(text).ids)[:MOST_TOKENS] for text in texts]
    lengths = np.array([len(each) for each in encoded])
    vectors = np.zeros((len(texts), session.get_outputs()[0].shape[-1]), np.float32)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.split(alike, range(128, len(alike), 128)):
            ids = np.array([encoded[at] for at in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def guess_unknown(readings: Sequence[Reading], reader: TermReader) -> None:
    """Move each unknown clause that is near enough to a label into its reading's matches."""
    clauses = list(dict.fromkeys(clause for each in readings for clause in each.unknown))
    if not clauses:
        return
    taxonomy = reader.taxonomy
    labels = [(id, label) for id in taxonomy.ids for label in taxonomy.labels(id)]
    known = embed([label for _, label in labels])
    guesses = {}
    for clause, vector in zip(clauses, embed(clauses), strict=True):
        cosines = known @ vector
        if (best := float(cosines.max())) >= FLOOR:
            id, _ = labels[cosines.argmax()]
            guesses[clause] = reader.matches(clause, [id], min(best, 1), "embedding")
    for reading in readings:
        reading.matches.extend(match for c in reading.unknown for match in guesses.get(c, ()))
        reading.unknown[:] = [clause for clause in reading.unknown if clause not in guesses]
