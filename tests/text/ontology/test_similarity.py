import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.text.ontology import naive
from tropism.core.errors import InputError
from tropism.text.ontology import Concept, Ontology, hierarchy

NAMES = "abcdefgh"
PANS = {"ware": [], "pan": ["ware"], "wok": ["pan"], "pot": ["ware"]}


def ontology_of(parents):
    return Ontology(Concept(id, parents=above) for id, above in parents.items())


@st.composite
def graphs(draw):
    names = NAMES[: draw(st.integers(1, len(NAMES)))]
    return {name: draw(st.lists(st.sampled_from(names), max_size=2)) for name in names}


@given(graphs(), st.data())
def test_any_hierarchy_with_cycles_and_several_roots_agrees_with_the_definitions(parents, data):
    ontology, ic = ontology_of(parents), {id: naive.content(parents, id) for id in parents}
    rows, columns = (data.draw(st.lists(st.sampled_from(list(parents)))) for _ in range(2))
    assert all(ontology.ancestors(id) == naive.ancestors(parents, id) for id in parents)
    assert ontology.information_content() == pytest.approx(ic)
    for measure in (naive.lin, naive.resnik):
        matrix = ontology.similarity(rows, columns, measure.__name__)
        expected = [measure(parents, ic, a, b) for a in rows for b in columns]
        assert matrix.shape == (len(rows), len(columns))
        assert matrix.ravel() == pytest.approx(expected)
        assert ((matrix >= 0) & (matrix <= 1)).all()


def test_content_from_annotations_counts_a_document_once():
    ontology = ontology_of(PANS)
    ic = ontology.information_content([["wok", "pan"], ["pot"], ["pan"]])
    pan, wok = -math.log(3 / 4), -math.log(2 / 4)
    assert ic == pytest.approx({"ware": 0, "pan": pan, "wok": wok, "pot": wok})
    assert ontology.similarity(["pan"], ["wok"], ic=ic) == pytest.approx(2 * pan / (pan + wok))


def test_best_match_average_takes_the_mean_of_both_ways():
    lin = 2 * 0.5 / (0.5 + 1)  # pan has 2 of the 4 concepts under it
    average = ontology_of(PANS).best_match_average
    assert average(["wok"], ["pan", "pot"]) == pytest.approx((lin + (lin + 0) / 2) / 2)
    assert average([], ["pan"]) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["kettle"], ["pan"]), 'no live concept "kettle"'),
        (("pan", ["pan"]), "a list of ids"),
        ((["pan"], ["pan"], "jaccard"), "unknown measure"),
        ((["pan"], ["pan"], "lin", {"pan": math.nan}), "ic of pan"),
        ((["pan"], ["pan"], "lin", {"kettle": 1}), "names no concept"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ontology_of(PANS).similarity(*arguments)


def test_a_hierarchy_past_the_limit_is_refused():
    depth = math.isqrt(2 * hierarchy.MAX_ANCESTOR_LINKS) + 1
    chain = ontology_of({str(at): [str(at - 1)] if at else [] for at in range(depth)})
    with pytest.raises(InputError, match="limit"):
        chain.ancestors("0")


def test_mesh_gives_the_values_computed_with_networkx(data):
    mesh = Ontology.read(data / "text/indexing/mesh-2024.txt.gz")
    assert len(mesh.ids) == 30_764
    assert sum(len(mesh.parents(id)) for id in mesh.ids) == 42_021
    assert mesh.label("<http://id.nlm.nih.gov/mesh/D006801>") == "Humans"
    with (data / "text/indexing/mesh-similarity.tsv").open() as lines:
        pairs = list(csv.DictReader(lines, delimiter="\t"))
    for measure in ("lin", "resnik"):
        matrix = mesh.similarity([p["a"] for p in pairs], [p["b"] for p in pairs], measure)
        assert np.diag(matrix) == pytest.approx([float(p[measure]) for p in pairs], abs=1e-5)
