import contextlib
import copy
import json
import random

import pytest

from tests.design.architecture import naive
from tropism.core.documents import read_data
from tropism.core.errors import InputError
from tropism.design import architecture
from tropism.design.architecture import relations

pytestmark = pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")

XMI = """<dedal:DedalDiagram xmlns:dedal="http://www.dedal.fr/metamodel"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<architectureDescriptions xsi:type="dedal:Specification">
 <specComponents id="a.role"/><specComponents id="other"/>
</architectureDescriptions>
<architectureDescriptions xsi:type="dedal:Configuration">
 <configComponents id="a.Hub" name="&quot;Hub&quot;" realizes="#a.role">
  <compInterfaces name="t.in" direction="REQUIRED" type="T"/><compInterfaces name="t.in" type="T"/>
 </configComponents>
 <configComponents id="a.Clock"><compInterfaces name="out" type="#U"/></configComponents>
 <configConnections clientClassElem="#a.Hub" clientIntElem="t.in" serverIntElem="#out"
  serverClassElem="//@architectureDescriptions.1/@configComponents.1"/>
</architectureDescriptions>
<architectureDescriptions xsi:type="dedal:Assembly">
 <assmComponents id="hub" instantiates="a.Hub">
  <compInterfaces name="hub_in" direction="REQUIRED" type="T" instantiates="t.in"/>
 </assmComponents>
 <assmComponents id="my clock" instantiates="a.Clock">
  <compInterfaces name="c_out" type="U" instantiates="out"/>
 </assmComponents>
 <assemblyConnections clientInstElem="hub" clientIntElem="hub_in" serverInstElem="my clock"
  serverIntElem="c_out"/>
</architectureDescriptions>
<repositories>
 <interfaceTypes name="T"><signatures name="f" type="int"><parameters name="x" type="int"/>
 </signatures></interfaceTypes>
 <interfaceTypes name="U"><signatures name="f" type="int"><parameters name="y" type="int"/>
 </signatures></interfaceTypes>
 <interfaceTypes name="U"/>
</repositories>
</dedal:DedalDiagram>"""

COMPOSE = """
x-base: &base {image: "${REGISTRY}/app:${TAG:-1.0}", volumes_from: ["files:ro", "container:x"]}
include: [more.yaml]
services:
  files: {image: busybox}
  web: {<<: *base, depends_on: {db: {condition: service_started}}, links: ["cache:kv"]}
  worker: {extends: web, network_mode: "service:vpn"}
  idle: {image: redis, depends_on: [db]}
  cache: {image: redis}
  job: {extends: {file: more.yaml, service: vpn}, environment: ["A=${UNSET?}"]}
"""
MORE = "services: {db: {build: {context: db}}, vpn: {build: ., depends_on: [db]}}"

WORKSPACE = {
    "model": {
        "people": [{"id": "1", "name": "Buyer", "relationships": [{"destinationId": "3"}]}],
        "softwareSystems": [
            {
                "id": "2",
                "name": "Shop",
                "containers": [
                    {
                        "id": "3",
                        "name": "api.v2",
                        "relationships": [{"destinationId": "6"}],
                        "components": [
                            {"id": "4", "name": "Cart", "relationships": [{"destinationId": "3"}]},
                            {"id": "7", "name": "Pay", "relationships": [{"destinationId": "6"}]},
                        ],
                    }
                ],
            },
            {"id": "5", "name": "Bank", "containers": [{"id": "6", "name": "Ledger"}]},
        ],
        "deploymentNodes": [
            {
                "name": "Cloud",
                "containerInstances": [{"id": "8", "containerId": "6"}],
                "children": [
                    {
                        "name": "Pod",
                        "containerInstances": [
                            {"id": "9", "containerId": "3", "relationships": [{"destinationId": 8}]}
                        ],
                    }
                ],
            }
        ],
    }
}


def checked(path):
    return architecture.check(architecture.load(path))


def imported(path, folder):
    architecture.save(architecture.load(path), folder / "imported.yaml")
    return checked(folder / "imported.yaml")


def test_broadleaf_has_the_reference_findings(data):
    folder = data / "modelling/dedal"
    found = checked(folder / "broadleaf-4.0.26.dedal.gz")["findings"]
    expected = json.loads((folder / "broadleaf-4.0.26.findings.json").read_text())
    compared = [f for f in found if f["rule"] not in ("name", "unimplemented", "unconfigured")]
    assert len(compared) == len(expected) and all(each in compared for each in expected)


def test_xmi_without_specification_or_ports(data, tmp_path):
    path = data / "modelling/dedal/home-automation.dedal"
    found = checked(path)
    sizes = {n: (len(e["components"]), len(e["connections"])) for n, e in found["levels"].items()}
    assert sizes == {"configuration": (3, 2), "assembly": (4, 2)}
    assert [each["rule"] for each in found["findings"]] == ["dangling"] * 4
    assert imported(path, tmp_path) == found


@pytest.mark.parametrize("name", ["m.dedal", "m.ecore", "m.architecture"])
def test_xmi_references_of_each_kind_and_declared_realisation(tmp_path, name):
    (tmp_path / name).write_text(XMI)
    found = checked(tmp_path / name)
    assert found["findings"] == [
        {"rule": "unrealised", "level": "specification", "subjects": ["other"]},
        {"rule": "name", "level": "configuration", "subjects": ["a.Hub"]},
    ]
    assert found["levels"]["assembly"]["connections"] == [["hub", "my clock"]]
    assert imported(tmp_path / name, tmp_path) == found | {"findings": found["findings"][:1]}


@pytest.mark.parametrize(
    ("kind", "level"), [("compose", "assembly"), ("structurizr", "configuration")]
)
def test_real_files_give_the_expected_levels_and_survive_import(data, tmp_path, kind, level):
    folder = data / "modelling" / kind
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found = checked(folder / name)
        assert found["levels"][level] == expected, name
        assert kind != "compose" or found["findings"] == []
        assert imported(folder / name, tmp_path) == found


def test_an_absent_service_is_the_one_finding(home):
    found = checked(home.with_name("shop-compose.yaml"))
    assert found["findings"] == [
        {"rule": "dangling", "level": "assembly", "subjects": ["front.mail", "mail.service"]}
    ]
    pairs = [["api", "cache"], ["api", "store"], ["front", "api"]]
    assert found["levels"]["assembly"]["connections"] == pairs


def test_every_way_in_which_services_depend(tmp_path, monkeypatch):
    monkeypatch.setenv("TAG", "secret")
    (tmp_path / "compose.yml").write_text(COMPOSE)
    (tmp_path / "more.yaml").write_text(MORE)
    found = checked(tmp_path / "compose.yml")
    assert found["findings"] == []
    assert ["-".join(each) for each in found["levels"]["assembly"]["connections"]] == [
        *("idle-db", "job-db", "vpn-db", "web-cache", "web-db", "web-files"),
        *("worker-cache", "worker-db", "worker-files", "worker-vpn"),
    ]
    assert "${REGISTRY}/app:1.0" in found["levels"]["configuration"]["components"]
    assert imported(tmp_path / "compose.yml", tmp_path) == found


def test_a_workspace_with_components_two_systems_and_nested_nodes(loaded):
    found = architecture.check(loaded(WORKSPACE))
    assert found["findings"] == []
    assert [level["connections"] for level in found["levels"].values()] == [
        [["Buyer", "Shop"], ["Shop", "Bank"]],
        [["Shop/api.v2", "Bank/Ledger"]],
        [["Default/Cloud/Pod/Shop/api.v2", "Default/Cloud/Bank/Ledger"]],
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.xmi", "<html/>", "its root is html"),
        ("m.yaml", "", "is empty"),
        ("m.yaml", "name: x", "holds no architecture"),
        ("m.yaml", "- {op: add}", "is not a model"),
        ("m.yaml", "repository:\n  A: {}\n  A: {}", "line 3: .*duplicate"),
        ("m.yaml", "repository:\n  A: {provides: {p: T}}", 'line 2: .*unknown interface "T"'),
        ("m.yaml", "repository:\n  A: {provides: {p: T}, requires: {p: T}}", "two ports"),
        ("m.yaml", "repository: {A: }\nconfiguration: {classes: [A, A]}", "line 2: .*twice"),
        ("m.yaml", "configuration: {classes: [A]}", 'unknown class "A"'),
        ("m.yaml", "assembly:\n  instances: {a: B}", 'line 2: .*unknown class "B"'),
        ("m.yaml", "assembly:\n  connections:\n  - [a, b.c]", "line 3: .*component.port"),
        ("m.yaml", "interfaces: {A: {extends: [B]}}", 'unknown interface "B"'),
        ("m.yaml", "host: {cpu: 0}", "greater than 0"),
        ("c.yaml", "services: {a: {extends: b}, b: {extends: a}}", "circle, or past the limit"),
        ("c.yaml", "services: {a: {extends: b}}", 'unknown service "b"'),
        ("c.yaml", "include: [gone.yaml]", "no file"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        architecture.load(tmp_path / name)


def test_interfaces_may_extend_in_a_circle_and_white_space_is_ignored(loaded):
    types = {"A": {"extends": ["B"], "operations": ["f( int )"]}, "B": {"extends": ["A"]}}
    assert loaded({"interfaces": types}).operations == {"A": {"f(int)"}, "B": {"f(int)"}}


def test_inheritance_past_the_limit_is_refused(loaded, monkeypatch):
    monkeypatch.setattr(relations, "MAX_INHERITED", 1000)
    with pytest.raises(InputError, match="limit"):
        loaded({"interfaces": {f"I{n}": {"extends": [f"I{max(n - 1, 0)}"]} for n in range(99)}})


def test_includes_past_the_limit_are_refused(tmp_path):
    for n in range(102):
        (tmp_path / f"{n}.yaml").write_text(f"include: [{n + 1}.yaml]")
    with pytest.raises(InputError, match="limit"):
        architecture.load(tmp_path / "0.yaml")


def places(value):
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, list | dict) else ():
        yield value, key
        yield from places(value[key])


def test_a_damaged_document_is_checked_and_planned_or_refused(loaded, tmp_path):
    (tmp_path / "compose.yaml").write_text(COMPOSE)
    (tmp_path / "more.yaml").write_text(MORE)
    sources = [WORKSPACE, read_data(tmp_path / "compose.yaml"), naive.random_document(3)]
    rng, read = random.Random(0), 0
    for source in sources * 80:
        document = copy.deepcopy(source)
        holder, key = rng.choice(list(places(document)))
        holder[key] = rng.choice([None, "", "3", "a.b", 7, [], {}, ["web"], {"x": None}, True])
        with contextlib.suppress(InputError):
            read += "plan" in architecture.plan(loaded(document), revise=True)
    assert 20 < read < 220


def test_damaged_xmi_is_checked_or_refused(tmp_path):
    rng, read, parts = random.Random(0), 0, XMI.split('"')
    for _ in range(150):
        damaged = list(parts)
        damaged[rng.randrange(1, len(parts), 2)] = rng.choice(
            ["", "#", "//@x.9", "a b", "T", "hub"]
        )
        (tmp_path / "m.dedal").write_text('"'.join(damaged))
        with contextlib.suppress(InputError):
            read += "findings" in checked(tmp_path / "m.dedal")
    assert 50 < read < 150
