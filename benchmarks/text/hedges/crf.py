"""The peer: a word-window cue tagger on python-crfsuite."""

import pycrfsuite

from tropism.text.words import token_spans, token_texts


def features(text):
    words = ["^", "^", *token_texts(text.lower()), "$", "$"]
    return [
        [
            f"w={word}",
            f"end={word[-3:]}",
            f"start={word[:5]}",
            f"-1={before}",
            f"+1={after}",
            f"-2={earlier}",
            f"+2={later}",
            f"-1w={before} {word}",
            f"w+1={word} {after}",
        ]
        for earlier, before, word, after, later in zip(*(words[n:] for n in range(5)), strict=False)
    ]


def train(examples, path, steps=60):
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0.1, "c2": 0.01, "max_iterations": steps})
    for example in examples:
        parts = [part for mark in example.marks for part in mark.cue]
        spans = token_spans(example.text.lower())
        tags = ["C" if any(a <= start < b for a, b in parts) else "O" for start, _ in spans]
        trainer.append(features(example.text), tags)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda sentences: ["C" in tagger.tag(features(text)) for text in sentences]
