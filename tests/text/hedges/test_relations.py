import pytest

# Each triple is subject|relation|object, then ? if it is uncertain and ! if it is negated.
CASES = {
    "In mice, leptin probably reduces food intake.": ["leptin|probably reduces|food intake?"],
    "Aspirin does not inhibit COX-2.": ["Aspirin|does not inhibit|COX-2!"],
    "Aspirin may not inhibit COX-2.": ["Aspirin|may not inhibit|COX-2?!"],
    "The drug failed to reduce pain.": ["The drug|failed to reduce|pain!"],
    "The drug did not fail to reduce pain.": ["The drug|did not fail to reduce|pain"],
    "Zinc, but not copper, blocks the channel.": [
        "Zinc|blocks|the channel",
        "copper|blocks|the channel!",
    ],
    "It is blocked by zinc but not by copper.": [
        "It|is blocked by|zinc",
        "It|is blocked by|copper!",
    ],
    "BAX is activated by p53 and inhibited by BCL2.": [
        "BAX|is activated by|p53",
        "BAX|inhibited by|BCL2",
    ],
    "Zinc, which may block the channel, activates the pump.": [
        "Zinc|may block|the channel?",
        "Zinc|activates|the pump",
    ],
    "TNF activates STAT3 and JNK, leading to inflammation.": [
        "TNF|activates|STAT3",
        "TNF|activates|JNK",
        "TNF|leading to|inflammation",
    ],
    "Smoking may cause cancer, but exercise reduces the risk.": [
        "Smoking|may cause|cancer?",
        "exercise|reduces|the risk",
    ],
    "Gefitinib is an inhibitor of EGFR.": ["Gefitinib|is an inhibitor of|EGFR"],
    "We examined hypoxia-induced apoptosis.": ["hypoxia|induced|apoptosis"],
    "Kinase A methylates histone H3.": ["Kinase A|methylates|histone H3"],
    "Theresa May visited Paris in May.": ["Theresa May|visited|Paris"],
    "Glaciers carve deep valleys.": ["Glaciers|carve|deep valleys"],
    "If the pump fails, the tank floods the cellar.": ["the tank|floods|the cellar"],
    "Rising interest rates may dampen demand.": ["Rising interest rates|may dampen|demand?"],
    "We cannot rule out that the buffer affects the assay.": ["the buffer|affects|the assay?"],
    "Analysis of breast cancer cell lines.": [],
}


@pytest.mark.parametrize("text", CASES)
def test_a_sentence_gives_its_triples(general, text):
    assert CASES[text] == [
        "|".join(each.row()[:3]) + "?" * each.uncertain + "!" * each.negated
        for each in general.relations(text)
    ]


def test_the_papers_example_keeps_its_vague_source(general):
    (found,) = general.relations(
        "According to some scientists, glycopeptide antibiotics inhibit protein synthesis."
    )
    assert found.row() == [
        *("glycopeptide antibiotics", "inhibit", "protein synthesis"),
        *(True, False, "weasel", "some scientists"),
    ]


def test_kind_and_source_come_from_the_innermost_hedge(science):
    outer, inner = science.relations("We believe that zinc binds DNA and may block repair.")
    assert (outer.kind, outer.source) == ("doxastic", "We")
    assert (inner.kind, inner.source) == ("epistemic", None)


def test_vague_wording_leaves_a_relation_certain(general):
    (found,) = general.relations("Frost often damages the crop.")
    assert (found.uncertain, found.kind) == (False, None)
