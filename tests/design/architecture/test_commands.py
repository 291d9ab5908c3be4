import json

import pytest

from tests.design.architecture import models
from tropism.design import architecture

NASTY = "<img src=x onerror=alert(1)></script>"


def test_plan_writes_a_model_without_findings_and_spares_the_original(cli, home):
    before = home.read_bytes()
    done = cli("architecture", "plan", home, "home-change.yaml", "--out", "new.yaml", "--json")
    assert (done.status, len(done.json["plan"]), done.json["shortest"]) == (0, 2, True)
    after = cli("architecture", "check", "new.yaml", "--json")
    assert (after.status, after.json["findings"]) == (0, [])
    assert "Daylight" in after.json["levels"]["specification"]["components"]
    assert "specification is in 2 unconnected pieces" in after.err
    assert home.read_bytes() == before


def test_a_refused_change_exits_1_and_writes_no_model(cli, home):
    home.with_name("c.yaml").write_text(
        "- {op: add, level: specification, name: Both, provides: {a: Radio, b: Time}}"
    )
    done = cli("architecture", "plan", home, "c.yaml", "--out", "new.yaml", "--report", "r.html")
    assert done.status == 1 and "unrealised" in done.out and "--revise" in done.err
    assert not home.with_name("new.yaml").exists()
    assert "What cannot be mended" in home.with_name("r.html").read_text()


def test_a_bad_change_exits_2_with_its_line(cli, home):
    home.with_name("c.yaml").write_text("# first\n- {op: remove, level: assembly, name: clok}")
    done = cli("architecture", "plan", home, "c.yaml")
    assert done.status == 2 and "c.yaml, line 2" in done.err and '"clock"' in done.err


@pytest.mark.parametrize(
    "words",
    [
        "check home.yaml --report home.yaml",
        "place home.yaml --report ./home.yaml",
        "plan home.yaml home-change.yaml --out home-change.yaml",
        "plan shop-compose.yaml --out shop-compose.yaml",
        "import shop-compose.yaml --out shop-compose.yaml",
        "import shop-compose.yaml --out model.dedal",
    ],
)
def test_no_output_takes_the_place_of_an_input(cli, home, words):
    before = {path: path.read_bytes() for path in home.parent.iterdir()}
    assert cli("architecture", *words.split()).status == 2
    assert {path: path.read_bytes() for path in home.parent.iterdir()} == before


def test_an_imported_file_checks_as_its_source(cli, home):
    assert cli("architecture", "import", "shop-compose.yaml", "--out", "shop.yaml").status == 0
    source, ours = (cli("architecture", "check", f) for f in ("shop-compose.yaml", "shop.yaml"))
    assert source.status == 1 and ours == source


def test_the_home_fits_two_hosts(cli, home):
    found = cli("architecture", "place", home, "--json", "--report", "r.html").json
    assert found == {"hosts": [["clock", "hub"], ["desk", "sitting"]], "lower_bound": 2}


@pytest.mark.parametrize(("kinds", "hosts"), [("", 0), ("FF", 1), ("FHHH", 2)])
def test_an_instance_without_needs_takes_no_room(loaded, kinds, hosts):
    instances = {f"i{n}": kind for n, kind in enumerate(kinds)}
    document = {
        "repository": {"F": {}, "H": {"needs": {"cpu": 0.1}}},
        "host": {"cpu": 0.2, "gb": 1},
    }
    found = architecture.place(loaded(document | {"assembly": {"instances": instances}}))
    assert len(found["hosts"]) == found["lower_bound"] == hosts
    assert sorted(name for host in found["hosts"] for name in host) == list(instances)


def test_instances_cut_from_twelve_hosts_fit_twelve(loaded):
    document = models.full_hosts(12)
    hosts = architecture.place(loaded(document), seconds=60)["hosts"]
    assert sorted(name for host in hosts for name in host) == sorted(
        document["assembly"]["instances"]
    )
    for host in hosts:
        needs = [document["repository"][f"C{name[1:]}"]["needs"] for name in host]
        assert sum(n["cpu"] for n in needs) == sum(n["memory"] for n in needs) == 1000


@pytest.mark.parametrize(
    ("host", "cause"),
    [("", "no capacity"), ("{cpu: 2, memory: 4}", '"hub" needs 3 of cpu'), ("{cpu: 4}", "memory")],
)
def test_hosts_that_cannot_hold_an_instance_are_bad_input(cli, home, host, cause):
    home.write_text(home.read_text().replace("{cpu: 4, memory: 4}", host))
    done = cli("architecture", "place", home)
    assert done.status == 2 and cause in done.err


def test_names_stay_text_in_reports(cli, tmp_path, open_page):
    document = models.cover(1, [[0]]) | {"name": NASTY, "host": {NASTY: 1}}
    (tmp_path / "m.json").write_text(json.dumps(document).replace("C0", NASTY).replace("R0", NASTY))
    cli("architecture", "plan", "m.json", "--out", "new.yaml", "--report", "plan.html")
    cli("architecture", "check", "m.json", "--report", "check.html")
    cli("architecture", "place", "new.yaml", "--report", "place.html")
    for name in ("plan", "check", "place"):
        page = open_page(tmp_path / f"{name}.html")
        page.wait_for_selector(".chart svg")
        assert NASTY in page.inner_text("table") and page.locator("img").count() == 0
