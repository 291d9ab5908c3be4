import json
from pathlib import Path

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from tropism.core.errors import InputError, InputWarning
from tropism.text.ontology import Ontology

HERE = Path(__file__).parent
OBO = "http://purl.obolibrary.org/obo/"
PREFIXES = f"""@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x:> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix obo: <{OBO}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix iso: <http://purl.org/iso25964/skos-thes#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""

# One ontology in every format: a hand is a limb part and part of an arm, and A:4 is obsolete.
FLAT = """[Term]\nid: A:1\nname: limb part\n[Term]\nid: A:2\nname: arm\nis_a: A:1
[Term]\nid: A:3\nname: hand\nsynonym: "manus" EXACT []\nis_a: A:1\nrelationship: R:1 A:2 ! arm
relationship: R:1 A:1 {gci_relation="R:1", gci_filler="B:1"}
[Term]\nid: A:4\nis_obsolete: true\nreplaced_by: A:3\n[Typedef]\nid: R:1\nname: part of\n"""
OWL = f"""{PREFIXES}
obo:R_1 a owl:ObjectProperty ; rdfs:label "part of" .
obo:A_1 a owl:Class ; rdfs:label "limb part" ; rdfs:subClassOf owl:Thing .
obo:A_2 a owl:Class ; rdfs:label "arm" ; rdfs:subClassOf obo:A_1 .
obo:A_3 a owl:Class ; rdfs:label "hand" ; oio:hasExactSynonym "manus" ; rdfs:subClassOf obo:A_1,
  [ a owl:Restriction ; owl:onProperty obo:R_1 ; owl:someValuesFrom obo:A_2 ] .
obo:A_4 a owl:Class ; owl:deprecated true ; obo:IAO_0100001 obo:A_3 .
[ a owl:Class ; owl:intersectionOf (obo:A_1 obo:B_1) ; rdfs:subClassOf obo:A_2 ] .
"""
GRAPH = {
    "nodes": [
        {"id": OBO + "R_1", "lbl": "part of", "type": "PROPERTY"},
        {"id": OBO + "a#slim", "lbl": "a subset"},
        {"id": OBO + "A_1", "lbl": "limb part", "type": "CLASS"},
        {"id": OBO + "A_2", "lbl": "arm", "type": "CLASS"},
        {"id": OBO + "A_3", "lbl": "hand", "meta": {"synonyms": [{"val": "manus"}]}},
        {
            "id": OBO + "A_4",
            "type": "CLASS",
            "meta": {
                "deprecated": True,
                "basicPropertyValues": [{"pred": OBO + "IAO_0100001", "val": "A:3"}],
            },
        },
    ],
    "edges": [
        {"sub": OBO + child, "pred": relation, "obj": OBO + parent}
        for child, relation, parent in [
            ("A_2", "is_a", "A_1"),
            ("A_3", "is_a", "A_1"),
            ("A_3", OBO + "R_1", "A_2"),
        ]
    ],
}
NOTES = [
    *(("rdfs:label", id, text) for id, text in (("A_1", "limb part"), ("A_2", "arm"))),
    *(("rdfs:label", id, text) for id, text in (("A_3", "hand"), ("R_1", "part of"))),
    ("oio:hasExactSynonym", "A_3", "manus"),
    ("owl:deprecated", "A_4", "true"),
    ("obo:IAO_0100001", "A_4", "A:3"),
]
OWL_XML = f"""<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="{OBO}">
<Prefix name="obo" IRI="{OBO}"/><Prefix name="owl" IRI="http://www.w3.org/2002/07/owl#"/>
<Prefix name="rdfs" IRI="http://www.w3.org/2000/01/rdf-schema#"/>
<Prefix name="oio" IRI="http://www.geneontology.org/formats/oboInOwl#"/>
<Declaration><Class IRI="A_1"/></Declaration><Declaration><Class IRI="A_4"/></Declaration>
<SubClassOf><Class IRI="A_2"/><Class abbreviatedIRI="obo:A_1"/></SubClassOf>
<SubClassOf><Class IRI="A_3"/><Class IRI="{OBO}A_1"/></SubClassOf>
<SubClassOf><Class IRI="A_3"/><ObjectSomeValuesFrom><ObjectProperty IRI="R_1"/><Class IRI="A_2"/>
</ObjectSomeValuesFrom></SubClassOf>""" + "".join(
    f'<AnnotationAssertion><AnnotationProperty abbreviatedIRI="{name}"/><IRI>{id}</IRI>'
    f"<Literal>{text}</Literal></AnnotationAssertion>"
    for name, id, text in NOTES
)
ANATOMIES = {
    "a.obo": FLAT,
    "a.ttl": OWL,
    "turtle.owl": OWL,
    "a.owl": serialize(parse(OWL, RdfFormat.TURTLE), format=RdfFormat.RDF_XML).decode(),
    "a.jsonld": serialize(parse(OWL, RdfFormat.TURTLE), format=RdfFormat.JSON_LD).decode(),
    "a.json": json.dumps({"graphs": [GRAPH]}),
    "a.owx": OWL_XML + "</Ontology>",
}


@pytest.fixture
def read(tmp_path):
    def call(name, text, **options):
        (tmp_path / name).write_text(text)
        return Ontology.read(tmp_path / name, **options)

    return call


def tree(ontology):
    label = ontology.label
    return {label(id): sorted(map(label, ontology.parents(id))) for id in ontology.ids}


@pytest.mark.parametrize("name", ANATOMIES)
def test_every_format_gives_the_same_ontology(read, name):
    body = read(name, ANATOMIES[name])
    assert tree(body) == {"limb part": [], "arm": ["limb part"], "hand": ["limb part"]}
    assert (body.labels("A:4"), body.related("A:3")) == (["hand", "manus"], ["A:2"])
    assert body.uri("A:3") == OBO + "A_3"


@pytest.mark.parametrize("relation", ["part_of", "Part of", "R:1", OBO + "R_1"])
@pytest.mark.parametrize("name", ANATOMIES)
def test_the_user_chooses_the_relations_that_make_parents(read, name, relation):
    both = read(name, ANATOMIES[name], parents=["is_a", relation])
    assert tree(both)["hand"] == ["arm", "limb part"]
    alone = read(name, ANATOMIES[name], parents=[relation])
    assert tree(alone) == {"limb part": [], "arm": [], "hand": ["arm"]}


def test_a_relation_that_the_file_lacks_is_refused_with_those_that_it_has(read):
    with pytest.raises(InputError, match=r'relation "develops_from".*is_a, part of'):
        read("a.obo", FLAT, parents=["develops_from"])


def test_a_hierarchy_that_rests_on_part_of_keeps_it_by_default(read):
    text = "[Term]\nid: 0\n" + "".join(
        f"[Term]\nid: {n + 1}\nrelationship: part_of {n}\n" for n in range(3)
    )
    with pytest.warns(InputWarning, match="3 concept.*part_of alone and 0 by is_a"):
        assert read("a.obo", text).ancestors("3") == {"0", "1", "2", "3"}
    assert read("a.obo", text, parents=["is_a"]).parents("3") == []


def test_a_conditional_parent_is_no_parent_and_a_comment_no_name():
    assert tree(Ontology.read(HERE / "conditional-parent.obo")) == {
        "gland cell": [],
        "gut gland cell": ["gland cell"],
        "thyroid cell": ["gland cell"],
    }


def test_a_no_break_space_after_a_tag_is_a_space(read):
    boats = read("a.obo", "[Term]\nid: B:1\n[Term]\nid:\xa0B:2\nname:\xa0canoe\nis_a:\xa0B:1\n")
    assert (boats.label("B:2"), boats.parents("B:2")) == ("canoe", ["B:1"])


def test_concepts_are_known_by_a_subclass_or_by_their_links():
    boats = Ontology.read(HERE / "typed-concepts.ttl")
    under = dict.fromkeys(("canoe", "ferry", "yacht"), ["boat"])  # noqa: RUF024
    assert tree(boats) == {"boat": [], "harbour": []} | under
    assert boats.related("urn:boats:harbour") == ["urn:boats:boat"]
    assert boats.related("urn:boats:boat") == ["urn:boats:harbour"]


def test_subproperties_make_parents_and_collections_are_no_concepts(read):
    text = """:under rdfs:subPropertyOf skos:broader . :Topic a owl:Class ; rdfs:label "Topic" .
    :a a :Topic ; skos:prefLabel "a" ; iso:narrowerPartitive :b . :b skos:prefLabel "b" .
    :c skos:prefLabel "c" ; :under :b ; skos:broaderTransitive :a, :b .
    :d skos:prefLabel "d" ; skos:broaderTransitive :a . :e a :Topic ; skos:prefLabel "e" .
    :group a skos:Collection ; skos:prefLabel "group" ; skos:inScheme :all ."""
    found = tree(read("a.ttl", PREFIXES + text))
    assert found == {"a": [], "b": ["a"], "c": ["b"], "d": ["a"], "e": []}
    assert tree(read("a.ttl", PREFIXES + text, parents=["broaderPartitive"]))["c"] == []


def with_entities(definitions):
    return f"""<?xml version="1.0"?><!DOCTYPE r:RDF [{definitions}]>
    <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:s="http://www.w3.org/2004/02/skos/core#"><s:Concept r:about="urn:x:&kind;">
    <s:prefLabel>a &kind; pump</s:prefLabel></s:Concept></r:RDF>"""


def test_entities_in_labels_are_written_out(read):
    assert tree(read("a.rdf", with_entities('<!ENTITY kind "bilge">'))) == {"a bilge pump": []}
    mesh = """<!DOCTYPE DescriptorRecordSet [<!ENTITY kind "bilge">]><DescriptorRecordSet>
    <DescriptorRecord><DescriptorUI>D1</DescriptorUI><DescriptorName><String>a &kind; pump</String>
    </DescriptorName></DescriptorRecord></DescriptorRecordSet>"""
    assert tree(read("a.xml", mesh)) == {"a bilge pump": []}


def test_an_entity_in_another_file_or_one_that_swells_is_refused(read, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    swelling = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for definitions in (
        f'<!ENTITY kind SYSTEM "{(tmp_path / "other.txt").as_uri()}">',
        f'<!ENTITY e0 "x">{swelling}<!ENTITY kind "&e9;">',
    ):
        with pytest.raises(InputError, match="not well-formed"):
            read("a.rdf", with_entities(definitions))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonld", '{"@context": "context.json", "@id": "urn:a"}', "never fetched"),
        ("a.json", '{"graphs": [{"nodes": [{"lbl": "a"}]}]}', "not OBO Graphs JSON"),
        ("a.json", '{"graphs": ', "not valid JSON"),
        ("a.json", '{"name": "a"}', "holds no concepts"),
        ("a.owl", "Prefix(:=<urn:x:>)\nOntology(<urn:x>)", "functional"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)
