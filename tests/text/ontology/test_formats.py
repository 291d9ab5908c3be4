import gzip
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.text.ontology import Ontology

HERE = Path(__file__).parent
SKOS = "http://www.w3.org/2004/02/skos/core#"
PREFIXES = f"@prefix skos: <{SKOS}> . @prefix : <urn:x:> .\n"
RDF_XML = f"""<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [<!ENTITY x "urn:x:">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:skos="{SKOS}">
<skos:Concept rdf:about="&x;boat"><skos:prefLabel>boat</skos:prefLabel></skos:Concept>
<skos:Concept rdf:about="&x;canoe"><skos:prefLabel xml:lang="en">canoe</skos:prefLabel>
<skos:broader rdf:resource="&x;boat"/></skos:Concept>
</rdf:RDF>"""
BOATS = {
    "a.rdf": RDF_XML,
    "a.nt": f'<urn:x:boat> <{SKOS}prefLabel> "boat" .\n<urn:x:canoe> <{SKOS}prefLabel> "canoe" .\n',
    "a.tsv": "<urn:x:boat>\tboat\r\n\r\n<urn:x:canoe>\tcanoe\t1.2\r\n",
    "quoted.tsv": '"<urn:x:boat>"\t"boat"\n"<urn:x:canoe>"\t"canoe"\n',
    "a.csv": "uri,notation,label_fi,label_en\nurn:x:boat,,vene,boat\nurn:x:canoe,,canoe,\n",
    "a.obo": "[Term]\nid: urn:x:boat\nname: boat\n[Term]\nid: urn:x:canoe\nname: canoe",
}
MESH_XML = """<?xml version="1.0"?>
<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D1</DescriptorUI>
<DescriptorName><String>Weather</String></DescriptorName>
<TreeNumberList><TreeNumber>W01</TreeNumber></TreeNumberList></DescriptorRecord>
<DescriptorRecord><DescriptorUI>D2</DescriptorUI>
<DescriptorName><String>Wind</String></DescriptorName>
<TreeNumberList><TreeNumber>W01.1</TreeNumber></TreeNumberList>
<ConceptList><Concept><TermList><Term><String>Gales</String></Term></TermList></Concept>
</ConceptList></DescriptorRecord></DescriptorRecordSet>"""


@pytest.fixture
def read(tmp_path):
    def call(name, text, language="en"):
        content = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return Ontology.read(tmp_path / name, language)

    return call


def test_an_untidy_obo_file_is_read_and_its_undefined_parent_dropped():
    with pytest.warns(InputWarning, match="1 link.*K:3 to OTHER:9"):
        pans = Ontology.read(HERE / "untidy.obo")
    assert pans.ids == ["K:1", "K:2", "K:3"]
    assert pans.labels("K:2") == ["pan", "skillet"]
    assert [pans.resolve("K:20"), pans.resolve("K:4")] == ["K:2", "K:3"]
    assert pans.parents("K:3") == ["K:2"]
    matrix = pans.similarity(["K:1", "K:3"], ["K:1", "K:2"])
    assert matrix.round(4).tolist() == [[1, 0], [0, 0.5392]]


def test_obo_escapes_comments_and_modifiers_are_no_part_of_a_label(read):
    text = r"""[Term]
id: A:1
name: 2-{4-chloro} acid {source="x"} ! a comment
synonym: "the \"odd\" one" EXACT []

[Term]
id: A:2
is_a: A:1{source="x"}

[Typedef]
id: part_of
"""
    terms = read("a.obo", text)
    assert terms.ids == ["A:1", "A:2"]
    assert terms.labels("A:1") == ["2-{4-chloro} acid", 'the "odd" one']
    assert terms.parents("http://purl.obolibrary.org/obo/A_2") == ["A:1"]


def test_a_chain_of_replacements_leads_to_the_live_concept(read):
    retired = "[Term]\nid: {}\nis_obsolete: true\nreplaced_by: {}\n"
    terms = read(
        "a.obo", "[Term]\nid: c\n" + "".join(retired.format(*p) for p in ("ab", "bc", "zz"))
    )
    assert terms.resolve("a") == "c"
    assert "z" not in terms


def test_mesh_descriptors_may_be_each_others_parent():
    mesh = Ontology.read(HERE / "cycle.mesh.txt")
    to_wind = mesh.similarity(["D900002", "D900001", "D900004"], ["D900003"])
    assert to_wind.ravel() == pytest.approx([1, 0.5866, 0], abs=1e-4)
    assert mesh.labels("D900003") == ["Wind", "Gales"]


def test_mesh_xml_gives_terms_and_parents(read):
    mesh = read("desc.xml", MESH_XML)
    assert (mesh.labels("D2"), mesh.parents("D2")) == (["Wind", "Gales"], ["D1"])


def test_labels_fall_back_from_the_language_to_none_and_deprecated_concepts_go():
    boats = Ontology.read(HERE / "no-language.ttl", "fi")
    assert [boats.label(id) for id in boats.ids] == ["boat", "canoe", "lautta"]


def test_skos_with_only_narrower_links_and_a_concept_with_no_label_loads_in_full(read):
    text = (
        ':boat a skos:Concept ; skos:prefLabel "Boot"@de ; skos:narrower :c . :c a skos:Concept .'
    )
    boats = read("a.ttl", PREFIXES + text)
    assert [boats.label(id) for id in boats.ids] == ["Boot", "urn:x:c"]
    assert boats.parents("urn:x:c") == ["urn:x:boat"]


@pytest.mark.parametrize("ending", ["", ".gz"])
@pytest.mark.parametrize("name", BOATS)
def test_every_format_gives_the_same_concepts_after_a_byte_order_mark(read, name, ending):
    boats = read(name + ending, "\ufeff" + BOATS[name])
    assert {id: boats.label(id) for id in boats.ids} == {
        "urn:x:boat": "boat",
        "urn:x:canoe": "canoe",
    }


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.obo", "format-version: 1.2\n", "holds no concepts"),
        ("a.ttl", PREFIXES + ":a :b", "not valid Turtle"),
        ("a.txt", "Dear all,\n", "line 1: has no tab"),
        ("a.tsv", "boat\t<urn:x:boat>\n", "line 1: expected <uri>"),
        ("a.tsv", "Our boats\t\n<urn:x:boat>\tboat\n", "line 1: expected <uri>"),
        ("a.csv", "uri,notation\nurn:a,1\n", "no column of labels"),
        ("a.xml", MESH_XML.replace("</String>", "", 1), "not well-formed"),
    ],
)
def test_a_file_that_is_no_vocabulary_is_refused_with_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


SAMPLES = BOATS | {"m.xml": MESH_XML}
SAMPLES |= {name: (HERE / name).read_text() for name in ("untidy.obo", "cycle.mesh.txt")}


@pytest.mark.parametrize("name", SAMPLES)
@given(st.floats(0, 1), st.integers(0, 30), st.text('\n\t "\\<>[]{}:!=|.a', max_size=4))
def test_a_damaged_file_is_read_or_refused(read, name, where, length, filling):
    text = SAMPLES[name]
    at = int(where * len(text))
    with warnings.catch_warnings(action="ignore", category=InputWarning), suppress(InputError):
        terms = read(name, text[:at] + filling + text[at + length :])
        assert terms.similarity(terms.ids, terms.ids).diagonal().tolist() == [1] * len(terms)


@pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")
def test_published_vocabularies_are_read(data):
    folder = data / "text/indexing"
    assert len(Ontology.read(folder / "psi-ms.obo.gz")) == 2956 - 282
    assert len(Ontology.read(folder / "mesh-2015-sample.xml.gz")) == 3
    turtle, xml, tsv, table = (
        {id: each.label(id) for id in each.ids}
        for name in ("archaeology.ttl.gz", "archaeology.rdf.gz", "subjects.tsv", "subjects.csv")
        for each in [Ontology.read(folder / f"yso-{name}", "fi")]
    )
    assert turtle == xml
    assert tsv == table
    assert len(tsv) == 125
    assert turtle["http://www.yso.fi/onto/yso/p1265"] == "arkeologia"
