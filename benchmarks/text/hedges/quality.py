"""Accuracy of cues, scopes, sentence verdicts and relations, on text held out of training."""

import tempfile
from dataclasses import replace
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from benchmarks.measure import data, header, row
from benchmarks.text.hedges import crf, events
from tropism.text.hedges import Detector, evaluate, read_corpora, train
from tropism.text.hedges.evaluation import compare
from tropism.text.hedges.model import shipped
from tropism.text.hedges.training import fit_cues

FOLDER = data() / "text/hedges"


def read(name):
    return read_corpora([FOLDER / name])


def percent(share):
    return f"{100 * share:.1f}"


def texts(examples):
    return [example.text for example in examples]


def f1(examples, verdicts):
    return percent(f1_score([example.uncertain for example in examples], verdicts))


def documents(examples):
    return list(dict.fromkeys(example.document for example in examples))


def cues(abstracts, papers, scratch):
    ours, peer = [], []
    for left_out in documents(papers):
        known = abstracts + [example for example in papers if example.document != left_out]
        held = texts(example for example in papers if example.document == left_out)
        patterns, weights = fit_cues(known)
        ours += Detector(replace(shipped(), patterns=patterns, cues=weights)).annotate_each(held)
        peer += crf.train(known, scratch)(held)
    result = compare(ours, papers)
    work = "BioScope papers, each left out in turn"
    row(f"Sentence F1, {work}", percent(result.sentence.f1), f"CRF {f1(papers, peer)}", 87)
    row(f"Cue F1, {work}", percent(result.cue.f1), "", 82)


def scopes(abstracts, papers):
    def exact(detector, examples):
        result = evaluate(detector, examples)
        return f"{percent(result.exact_scope)}, over {result.scope_coverage:.0%} of cues"

    model = train(abstracts, parser="spacy")
    apart = [example for example in papers if example.document in sorted(documents(papers))[1::2]]
    for parser, how, target in ((None, "", 64), ("spacy", ", with spaCy", 70)):
        detector = Detector(model, parser=parser)
        row(f"Exact scope, papers, trained on abstracts{how}", exact(detector, papers), "", target)
        row("… the four papers kept out of development", exact(detector, apart), "", target)
    held = set(documents(abstracts)[::5])
    detector = Detector(train([each for each in abstracts if each.document not in held]))
    unseen = [each for each in abstracts if each.document in held]
    row("Exact scope, a held-out fifth of the abstracts", exact(detector, unseen), "", 83)


def reviews(bioscope, scratch):
    products = ("COMPUTERS", "COOKWARE", "MOVIES", "MUSIC")
    held = [e for e in read("sfu-reviews.tar.gz") if any(f"/{p}/" in e.document for p in products)]
    ours = Detector.load(domain="general").predict(texts(held))
    peer = crf.train(bioscope, scratch)(texts(held))
    row("Sentence F1, SFU reviews, `general`", f1(held, ours), f"BioScope CRF {f1(held, peer)}", 90)


def wikipedia():
    examples = read("wikipedia-sentences.tsv.gz")
    ours, theirs = [], []
    for training, testing in KFold(5).split(examples):
        known, held = [examples[at] for at in training], texts(examples[at] for at in testing)
        peer = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            LogisticRegression(C=10, class_weight="balanced", solver="liblinear"),
        ).fit(texts(known), [example.uncertain for example in known])
        ours += list(Detector(train(known)).predict(held))
        theirs += list(peer.predict(held))
    peer = f"n-gram logistic regression {f1(examples, theirs)}"
    row("Sentence F1, Wikipedia, retrained, five folds", f1(examples, ours), peer, 65)


def relations():
    """The rules were written on the other three quarters of the abstracts."""
    held = list(events.abstracts(FOLDER / "cancer-genetics-events.tar.gz"))[3::4]
    for parser, how in ((None, ""), ("spacy", ", with spaCy")):
        found, rate, speculated, asserted = events.score(Detector.load(parser=parser), held)
        ours = f"{found:.1f}%, at {rate:.1f} relations in 100 words"
        row(f"Causal events found, Cancer Genetics{how}", ours, "", "55%, at 10 or fewer")
        marked = f"{speculated:.0f}% / {asserted:.0f}%"
        row("… marked uncertain: speculated / asserted", marked, "", "≥ 70% / ≤ 20%")


if __name__ == "__main__":
    abstracts, papers = read("bioscope-abstracts.xml.gz"), read("bioscope-papers.xml.gz")
    header()
    with tempfile.TemporaryDirectory() as folder:
        cues(abstracts, papers, Path(folder, "crf"))
        scopes(abstracts, papers)
        reviews(abstracts + papers, Path(folder, "crf"))
    wikipedia()
    relations()
