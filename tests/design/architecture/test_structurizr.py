import contextlib
import copy
import json
import random

import pytest

from tests.design.architecture.test_readers import WORKSPACE
from tropism.core.errors import InputError, InputWarning
from tropism.design import architecture

pytestmark = pytest.mark.filterwarnings("ignore:.*unconnected pieces")

SHOP = '''/* The same system as
   WORKSPACE. */
!const API "api.v2"
workspace "Shop" {
    !identifiers hierarchical
    model {
        archetypes {
            store = container {
                tag "Data"
            }
            https = -> {
                technology "HTTPS"
            }
        }
        buyer = person Buyer "Says \\"hello\\" { now and then"
        group "Ours" {
            shop = SOFTWARESYSTEM "Shop" {
                description """
                    Sells things {
                """
            }
        }
        bank = softwareSystem "Bank" {
            // The only container.
            ledger = store \\
                "Ledger"
        }
        !element shop {
            api = container "${API}" {
                cart = component "Cart"
                pay = component "Pay" {
                    --https-> bank.ledger "Books"
                }
                cart -> pay
            }
        }
        order = buyer -> shop.API "Orders" {
            tags "Web"
        }
        deploymentEnvironment "Default" {
            deploymentNode Cloud {
                containerInstance bank.ledger
                deploymentNode "Pod" {
                    instanceOf shop.api
                }
            }
        }
    }
    views {
        !include https://example.com/styles.dsl
        dynamic shop {
            {
                bank -> buyer
            }
        }
    }
}
'''
PARTS = 's = softwareSystem S {\nweb = container Web\ndb = container Db "" "" Data\n}\n'


@pytest.fixture
def checked(tmp_path):
    def check(text, **others):
        for name, content in {"w": text, **others}.items():
            (tmp_path / f"{name}.dsl").write_text(content)
        return architecture.check(architecture.load(tmp_path / "w.dsl"))

    return check


def workspace(model):
    return f"workspace {{\nmodel {{\n{model}\n}}\n}}"


def test_the_text_gives_what_its_json_export_gives(checked, loaded):
    assert checked(SHOP) == architecture.check(loaded(WORKSPACE))


def test_includes_and_extension_share_identifiers(checked):
    text = "workspace extends base.dsl {\nmodel {\nweb -> db\n}\n}"
    found = checked(text, base=workspace("!include parts.dsl"), parts=PARTS)
    assert found["levels"]["configuration"]["connections"] == [["S/Web", "S/Db"]]


def test_an_export_is_extended_by_canonical_names(checked, tmp_path):
    (tmp_path / "base.json").write_text(json.dumps(WORKSPACE))
    model = 'c = person Clerk\nl = !element "Container://Bank.Ledger" {\n}\nc -> l'
    levels = checked(workspace(model).replace("{", "extends base.json {", 1))["levels"]
    assert ["Clerk", "Bank"] in levels["specification"]["connections"]
    assert len(levels["assembly"]["connections"]) == 1


def test_a_bulk_operation_relates_each_selected_element(checked):
    bulk = '!elements "element.parent==s && element.tag!=Data" {\nthis -> db\n}'
    found = checked(workspace(PARTS + bulk))
    assert found["levels"]["configuration"]["connections"] == [["S/Web", "S/Db"]]


def test_an_archetype_without_a_name_sets_the_defaults_of_its_keyword(checked):
    defaults = "archetypes {\nperson {\ntag Human\n}\n-> {\ntag Plain\n}\n}\n"
    model = 'a = person A\nb = softwareSystem B\n!elements "element.tag==Human" {\nthis -> b\n}'
    found = checked(workspace(defaults + model))
    assert found["levels"]["specification"]["connections"] == [["A", "B"]]


@pytest.mark.parametrize(("groups", "count"), [(("", ""), 4), (("a", "b"), 2)])
def test_instances_are_related_within_their_deployment_group(checked, groups, count):
    hosts = "".join(
        f"deploymentNode H{n} {{\ncontainerInstance web {each}\ncontainerInstance db {each}\n}}\n"
        for n, each in enumerate(groups)
    )
    live = f"deploymentEnvironment Live {{\na = deploymentGroup A\nb = deploymentGroup B\n{hosts}}}"
    found = checked(workspace(f"{PARTS}web -> db\n{live}"))
    assert (len(found["levels"]["assembly"]["connections"]), found["findings"]) == (count, [])


def test_a_request_that_passes_a_proxy_still_reaches_its_server(checked):
    parts = "containerInstance web\ncontainerInstance db\np = infrastructureNode P"
    host = f"deploymentNode H {{\n{parts}\n}}"
    for onward, findings in (("p -> db", []), ("", ["unbound"])):
        live = f"deploymentEnvironment L {{\n{host}\nweb -/> db {{\nweb -> p\n{onward}\n}}\n}}"
        found = checked(workspace(f"{PARTS}web -> db\n{live}"))
        assert [each["rule"] for each in found["findings"]] == findings


@pytest.mark.parametrize(
    ("model", "level", "name"),
    [
        ("person A\nsoftwareSystem A", "specification", "A"),
        ("softwareSystem S {\ncontainer A\ncontainer A\n}", "configuration", "S/A"),
        (
            "softwareSystem S {\ncontainer A {\ncomponent B\ncomponent B\n}\n}",
            "configuration",
            "S/A/B",
        ),
        ("deploymentEnvironment L {\ndeploymentNode H\ndeploymentNode H\n}", "assembly", "L/H"),
    ],
)
def test_a_name_that_is_repeated_within_its_parent_is_a_finding(checked, model, level, name):
    wanted = [{"rule": "name", "level": level, "subjects": [name]}]
    assert checked(workspace(model))["findings"] == wanted


def test_an_export_with_a_repeated_name_or_id_does_not_pass(loaded):
    export = copy.deepcopy(WORKSPACE)
    export["model"]["people"].append({"id": "20", "name": "Bank"})
    assert [each["rule"] for each in architecture.check(loaded(export))["findings"]] == ["name"]
    export["model"]["people"][-1]["id"] = "5"
    with pytest.raises(InputError, match='two elements have the id "5"'):
        loaded(export)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("a = person A\na -> b\nb = person B", 'line 4: unknown element "b"'),
        ("a = person A\nA = person B", "line 4: .*already in use"),
        ("container Web", "cannot stand in a model"),
        ("persn A", 'did you mean "person"'),
        ("softwareSystem S { container Web }", "must end the line"),
        ("softwareSystem S{\n}", "needs a space before"),
        ("softwareSystem S {", "never closed"),
        ("!script groovy {\n}", "is not run"),
        ("!include https://example.com/a.dsl", "nothing is fetched"),
        ('a = person A\n!elements "->a->" {\nthis -> a\n}', "cannot evaluate"),
        ("!var A xx\n" + "!var A ${A}${A}\n" * 30, "limit"),
        ("!include loop.dsl", "includes itself"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(checked, model, cause):
    with pytest.raises(InputError, match=cause):
        checked(workspace(model), loop="!include loop.dsl")


def test_a_script_beside_the_model_gets_a_warning(checked):
    with pytest.warns(InputWarning, match="line 2: !script is not run"):
        checked("workspace {\n!script views.groovy\n}")


def test_a_damaged_text_is_checked_or_refused(checked):
    rng, read, words = random.Random(0), 0, SHOP.split(" ")
    for _ in range(300):
        damaged = list(words)
        damaged[rng.choice([n for n, word in enumerate(words) if word])] = rng.choice(words)
        with contextlib.suppress(InputError):
            read += "findings" in checked(" ".join(damaged))
    assert 30 < read < 270
