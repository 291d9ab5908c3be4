import json
from dataclasses import replace

import pytest

from tropism.core.errors import InputError
from tropism.text.hedges import Detector, Example, Mark, Model, evaluate, read_corpora, train

THINGS = [f"{size} {thing}" for size in ("old", "new", "big") for thing in ("mill", "well", "inn")]


def test_scores_are_those_counted_by_hand(science):
    result = evaluate(
        science,
        [
            Example("It may bind.", True, (Mark(((3, 6),), (3, 11)),)),
            Example("It may bind.", True, (Mark(((3, 6),), (0, 11)),)),
            Example("It may bind.", False, ()),
            Example("It binds.", True, (Mark(((3, 8),), (3, 8)),)),
            Example("It binds.", True, (Mark(((3, 8),), (3, 8)),)),
        ],
    )
    for score in (result.sentence, result.cue):
        assert (score.precision, score.recall, score.f1) == (2 / 3, 2 / 4, 4 / 7)
    assert (result.exact_scope, result.scope_coverage) == (1 / 2, 2 / 4)


@pytest.mark.parametrize("marked", [True, False], ids=["cues", "sentence labels"])
def test_a_new_cue_is_learned_and_survives_saving(marked, science, tmp_path):
    doubt, none = ((Mark(((0, 6),), None),), ()) if marked else (None, None)
    examples = [Example(f"Mayhap the {thing} fell.", True, doubt) for thing in THINGS]
    examples += [Example(f"Then the {thing} fell.", False, none) for thing in THINGS]
    model = train(examples, seed=1)
    model.save(tmp_path / "m.npz")
    assert Model.read(tmp_path / "m.npz") == model == train(examples, seed=1)
    unseen = ["Mayhap the tower fell.", "Then the tower fell."]
    assert Detector.load(tmp_path / "m.npz").predict(unseen).tolist() == [True, False]
    assert not science.predict(unseen).any()


def test_one_class_is_refused():
    with pytest.raises(InputError, match="both certain and uncertain"):
        train([Example("It is.", False)])


def test_a_damaged_model_names_its_part(science, tmp_path):
    science.model.save(path := tmp_path / "m.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"left": {"bias": "x"}}))
    with pytest.raises(InputError, match='damaged in its part "left"'):
        Detector.load(path)


def test_a_model_without_parsed_weights_refuses_the_parser(science):
    with pytest.raises(InputError, match="trained without a parser"):
        Detector(replace(science.model, parsed_left={}), parser="spacy")


def test_a_model_of_abstracts_carries_over_to_papers(data):
    abstracts, papers = (
        read_corpora([data / f"text/hedges/bioscope-{name}.xml.gz"])
        for name in ("abstracts", "papers")
    )
    result = evaluate(Detector(train(abstracts)), papers)
    assert (len(abstracts), result.sentences, result.uncertain) == (9452, 2670, 519)
    assert result.cue.f1 >= 0.82
    assert result.exact_scope >= 0.64
    assert result.scope_coverage >= 0.7


def test_the_general_domain_reads_reviews(general, data):
    reviews = read_corpora([data / "text/hedges/sfu-reviews.tar.gz"])
    assert evaluate(general, reviews[::4]).sentence.f1 >= 0.9
