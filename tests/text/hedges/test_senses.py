import pytest

from tropism.text.hedges import Detector, read_corpora


def test_clinical_hedges_and_contractions_count_by_default_and_their_plain_senses_do_not(
    science, cases
):
    examples = read_corpora([cases / "clinical.tsv"])  # model-labelled
    verdicts = science.predict([example.text for example in examples])
    pairs = zip(examples, verdicts, strict=True)
    assert [example.text for example, verdict in pairs if verdict != example.uncertain] == []


@pytest.mark.parametrize(
    ("text", "cue", "scope"),
    [
        ("The opacity is suspicious for aspiration.", "suspicious for", "for aspiration"),
        ("It isn’t clear why the fever returned.", "isn’t clear", "why the fever returned"),
        ("Rule out pulmonary embolism.", "Rule out", "pulmonary embolism"),
    ],
)
def test_a_clinical_cue_governs_its_diagnosis(science, text, cue, scope):
    (sentence,) = science.annotate(text)
    (hedge,) = sentence.hedges
    assert sentence.excerpt(hedge.cue[0]) == cue
    assert sentence.excerpt(hedge.scope).endswith(scope)


@pytest.mark.parametrize(
    ("text", "in_science", "in_findings"),
    [
        ("Sleep may protect the heart.", True, True),
        ("The site is likely to bind zinc.", True, True),
        ("The data suggest that sleep protects the heart.", True, False),
        ("Owls sometimes hunt by day.", False, True),
        ("Smokers were twice as likely to fall.", False, False),
        ("Most parents indicated that they vaccinate.", False, False),
        ("Check the probe as early as possible.", False, False),
        ("The patient may resume a normal diet.", False, False),
        ("Clinicians should ask about sleep.", False, False),
    ],
)
def test_findings_count_doubt_about_probability_alone(science, text, in_science, in_findings):
    assert science.predict([text])[0] == in_science
    assert Detector.load(domain="findings").predict([text])[0] == in_findings
