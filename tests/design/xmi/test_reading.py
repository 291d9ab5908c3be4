import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.design import xmi
from tropism.design.xmi import files

SPACES = """xmlns:xmi="http://www.omg.org/XMI" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xmlns:ecore="http://www.eclipse.org/emf/2002/Ecore" xmlns:site="urn:site" """
TYPE = "ecore:EDataType http://www.eclipse.org/emf/2002/Ecore#//"


def package(name, body):
    return f'<ecore:EPackage {SPACES} name="{name}" nsURI="urn:{name}">{body}</ecore:EPackage>'


def eclass(name, body="", above=""):
    opening = f'<eClassifiers xsi:type="ecore:EClass" name="{name}" eSuperTypes="{above}">'
    return f"{opening}{body}</eClassifiers>"


def feature(kind, name, target, more=""):
    return f'<eStructuralFeatures xsi:type="ecore:{kind}" name="{name}" eType="{target}" {more}/>'


PUMP = "".join(
    [
        feature("EAttribute", "name", f"{TYPE}EString"),
        feature("EAttribute", "tag", f"{TYPE}EString", 'iD="true"'),
        feature("EAttribute", "spare", f"{TYPE}EBoolean"),
        feature("EAttribute", "power", f"{TYPE}EInt", 'defaultValueLiteral="5"'),
        feature("EReference", "feeds", "#//Pump", 'upperBound="-1" eOpposite="#//Pump/fed"'),
        feature("EReference", "fed", "#//Pump", 'eOpposite="#//Pump/feeds"'),
    ]
)


@pytest.fixture
def site(tmp_path):
    """`site(pumps)` gives a metamodel in two files, and a model."""

    def save(pumps="", link="parts.ecore", head=""):
        many = 'upperBound="-1" containment="true"'
        pumped = feature("EReference", "pumps", f"ecore:EClass {link}#//Pump", many)
        (tmp_path / "parts.ecore").write_text(package("parts", eclass("Pump", PUMP)))
        (tmp_path / "site.ecore").write_text(package("site", eclass("Site", pumped)))
        (tmp_path / "site.xmi").write_text(f"{head}<site:Site {SPACES}>{pumps}</site:Site>")
        return tmp_path / "site.ecore", tmp_path / "site.xmi"

    return save


def objects(paths):
    return xmi.read_objects(paths[1], xmi.read_metamodel(paths[0]))


def test_real_files_match_their_known_content(data):
    folder = data / "modelling/ecore"
    expected = json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))
    for name, known in expected.items():
        [path] = folder.glob(f"{name}*")
        paths = (folder / "MiniFsm.ecore", path) if "objects" in known else (path,)
        found = xmi.inspect(*paths)
        assert {key: found[key] for key in known} == known, name
    assert len(expected) == 9


@pytest.mark.parametrize(
    "link", ["parts.ecore", "platform:/resource/plant/model/parts.ecore", "urn:parts"]
)
def test_a_metamodel_spans_files_and_children_need_no_type(site, link):
    assert xmi.inspect(*site("<pumps/><pumps/>", link)) == {
        "classes": {"Site": ["pumps"]},
        "objects": {"Pump": 2, "Site": 1},
        "unresolved": [],
    }


def test_subpackages_generic_supertypes_and_absent_files(tmp_path):
    generic = (
        '<eGenericSuperTypes eClassifier="#//inner/Pump"><eTypeArguments/></eGenericSuperTypes>'
    )
    above = "gone.ecore#//X http://www.eclipse.org/emf/2002/Ecore#//ENamedElement #//B"
    body = eclass("A", generic) + eclass("B", "", above)
    body += f'<eSubpackages name="inner">{eclass("Pump", PUMP)}</eSubpackages>'
    (tmp_path / "m.ecore").write_text(package("m", body))
    found, pump = (
        xmi.inspect(tmp_path / "m.ecore"),
        ["fed", "feeds", "name", "power", "spare", "tag"],
    )
    assert found["classes"] == {"A": pump, "B": [], "Pump": pump}
    assert found["unresolved"] == ["gone.ecore"]


@pytest.mark.parametrize(
    "uri", ["//@pumps.1", "/0/@pumps.1", "#//b", "//@pumps[tag='t2']", "t2", "#_id2", "site.xmi#t2"]
)
def test_references_go_by_position_name_and_identifier(site, uri):
    pumps = f'<pumps name="a" feeds="{uri}"/><pumps name="b" tag="t2" xmi:id="_id2" spare="true"/>'
    _, first, second = objects(site(pumps))
    assert (first["feeds"], second["fed"]) == ([second], first)
    assert (first["spare"], second["spare"], first["power"], first["tag"]) == (False, True, 5, None)


@given(st.text("/@#.[]=' 019abpumsé%:", max_size=20))
def test_any_reference_leads_to_an_object_or_dangles(site, uri):
    try:
        found = objects(
            site(f'<pumps name="a" feeds="{uri}"/>'.encode("ascii", "xmlcharrefreplace").decode())
        )
    except InputError as error:
        assert str(error)
    else:
        assert all(each in found or isinstance(each, xmi.Dangling) for each in found[1]["feeds"])


def test_a_reference_may_lead_into_another_model_which_is_not_counted(site):
    other = site('<pumps name="far"/>')[1]
    other.rename(other.with_name("other.xmi"))
    paths = site('<pumps><feeds href="other.xmi#//@pumps.0"/></pumps>')
    assert objects(paths)[1]["feeds"][0]["name"] == "far"
    assert xmi.inspect(*paths)["objects"] == {"Pump": 1, "Site": 1}


def test_an_entity_is_not_read(site, tmp_path):
    (tmp_path / "note.txt").write_text("private")
    head = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "note.txt").as_uri()}">]>'
    assert objects(site("<pumps><name>&e;</name></pumps>", head=head))[1]["name"] == ""


def test_a_mistyped_feature_is_a_warning(site):
    with pytest.warns(InputWarning, match='did you mean "spare"'):
        objects(site('<pumps spar="true"/>'))


def test_wrong_deep_and_large_files_are_refused(site, monkeypatch):
    metamodel, model = site()
    with pytest.raises(InputError, match="is not an Ecore metamodel"):
        xmi.inspect(model)
    with pytest.raises(InputError, match="is not a model of"):
        xmi.inspect(metamodel, metamodel.with_name("parts.ecore"))
    with pytest.raises(InputError, match="depth"):
        xmi.inspect(*site("<pumps>" * 300 + "</pumps>" * 300))
    monkeypatch.setattr(files, "MAX_XMI_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        xmi.inspect(metamodel)
