"""Each graph and each refusal here is that of `docker compose config`, version 5.5."""

from pathlib import Path

import pytest

from tropism.core.errors import InputError, InputWarning
from tropism.design import architecture
from tropism.design.architecture.compose_variables import interpolate

pytestmark = pytest.mark.filterwarnings("ignore:.*unconnected pieces")

BASE = """services:
  db: {image: postgres}
  cache: {image: redis}
  api: {image: api, depends_on: [db]}
"""


@pytest.fixture
def checked(tmp_path):
    """`checked(files, *names)` writes the files, and checks those named, or else the first."""

    def check(files, *names, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        paths = [tmp_path / name for name in names or list(files)[:1]]
        return architecture.check(architecture.load(paths, **options))

    return check


def pairs(found):
    return " ".join(">".join(each) for each in found["levels"]["assembly"]["connections"])


@pytest.mark.parametrize(
    ("api", "wanted"),
    [
        ("{depends_on: [cache]}", "api>cache api>db"),
        ("{depends_on: !override [cache]}", "api>cache"),
        ("{depends_on: !reset []}", ""),
        ("{depends_on: {db: !reset null, cache: {condition: service_healthy}}}", "api>cache"),
        ("!override {image: other, ipc: 'service:cache'}", "api>cache"),
        ("!reset null", ""),
        ("{pid: 'service:cache'}", "api>cache api>db"),
        ("", "api>db"),
    ],
)
def test_a_later_file_document_or_included_path_is_merged_over_the_earlier(checked, api, wanted):
    site = f"services:\n  api: {api}\n"
    files = {"a.yaml": BASE, "b.yaml": site, "both.yaml": f"{BASE}---\n{site}"}
    files["top.yaml"] = "include: [{path: [a.yaml, b.yaml]}]"
    for names in (["a.yaml", "b.yaml"], ["both.yaml"], ["top.yaml"]):
        found = checked(files, *names)
        assert (pairs(found), found["findings"]) == (wanted, [])


def test_a_reset_drops_what_extends_brings(checked):
    more = "  offline: {extends: api, depends_on: !reset []}\n  twin: {extends: api}\n"
    assert pairs(checked({"c.yaml": BASE + more})) == "api>db twin>db"


def test_variables_come_from_the_env_file_of_the_project_and_then_of_the_include(checked, tmp_path):
    files = {
        "c.yaml": BASE
        + "  web: {image: 'web:${TAG}', links: ['${STORE:-db}']}\ninclude: [p/c.yaml]",
        ".env": "# ours\nexport KIND=cache\nSTORE=${KIND} # comment\nTAG='$1'\n",
        "p/c.yaml": "services: {job: {image: job, depends_on: ['$STORE', '${NEXT}']}}",
        "p/.env": "STORE=db\nNEXT: web\n",
        "other.env": "",
    }
    found = checked(files)
    assert pairs(found) == "api>db job>cache job>web web>cache"
    assert "web:$1" in found["levels"]["configuration"]["components"]
    found = checked(files, env_files=[tmp_path / "other.env"])
    assert pairs(found) == "api>db job>db job>web web>db"


def test_each_operator_tells_an_empty_variable_from_one_that_is_not_set():
    text = "${E:-a},${E-b},${U-c},${E:+d},${E+e},${U+f},${S:?g},${U:-${S}},$$S"
    assert interpolate(text, {"E": "", "S": "s"}) == "a,,c,,e,,s,s,$S"


def test_a_folder_is_read_with_its_override_file_and_a_named_file_without(checked):
    files = {"compose.yaml": BASE, "compose.override.yaml": "services: {api: {links: [cache]}}"}
    assert pairs(checked(files, ".")) == "api>cache api>db"
    with pytest.warns(InputWarning, match="override.yaml is left out"):
        assert pairs(checked(files)) == "api>db"


def test_a_service_counts_only_while_its_profile_is_active(checked):
    more = """  debug: {image: x, profiles: [dev], depends_on: [db]}
  web: {image: y, depends_on: {debug: {condition: service_started, required: false}}}"""
    with pytest.warns(InputWarning, match="left out.*debug"):
        found = checked({"c.yaml": BASE + more})
    assert (pairs(found), found["findings"]) == ("api>db", [])
    assert pairs(checked({"c.yaml": BASE + more}, profiles=["dev"])) == "api>db debug>db web>debug"


def test_builds_in_different_folders_are_different_classes(checked):
    files = {"c.yaml": "include: [p/c.yaml]\nservices: {a: {build: .}}"}
    found = checked(files | {"p/c.yaml": "services: {b: {build: .}}"})
    assert found["levels"]["configuration"]["components"] == ["build .", "build p"]


@pytest.mark.parametrize(
    ("services", "finding"),
    [
        ("a: {image: x, depends_on: [b]}, b: {image: y, links: [a]}", "cycle a b a"),
        ("a: {image: x, network_mode: 'service:a'}", "cycle a a"),
        ("a: {ports: ['80:80']}", "imageless a"),
        ("a: {image: x, networks: [back]}", "undeclared a networks.back"),
        ("a: {image: x, volumes: ['data:/d', './e:/e', '${F}:/f']}", "undeclared a volumes.data"),
        ("a: {image: x, secrets: [{source: key}]}", "undeclared a secrets.key"),
    ],
)
def test_what_compose_would_not_start_is_a_finding(checked, services, finding):
    (found,) = checked({"c.yaml": f"services: {{{services}}}"})["findings"]
    assert " ".join([found["rule"], *found["subjects"]]) == finding


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("services:\n  a: {image: x, depend_on: [b]}", 'line 2: .*did you mean "depends_on"'),
        ("services:\n  a: {image: x, links: ['${B:?}']}", "line 2: .*B is required"),
        ("services:\n  a: {image: '${B'}", "never closed"),
        ("services: {}\n---\nservices: {a: {links: b}}", "services.a.links"),
        ("services: {a: {image: x, network_mode: host, networks: [default]}}", "keep one"),
        ("services: {a: &a {image: x, container_name: n}, b: *a}", "container_name"),
        ("services: {a: {image: [x}}", "line 1"),
        ("services: &a {a: *a}", "limit"),
        ("include: [c.yaml]", "circle"),
    ],
)
def test_a_project_that_cannot_be_merged_is_refused(checked, text, cause):
    with pytest.raises(InputError, match=f"c.yaml.*{cause}"):
        checked({"c.yaml": text})


def test_variables_that_double_each_other_are_refused(checked):
    doubling = "A=xx\n" + "A=$A$A\n" * 40
    with pytest.raises(InputError, match=r"\.env, line \d+: .*limit"):
        checked({"c.yaml": BASE, ".env": doubling})


def test_the_commands_take_several_files_and_never_write_over_one(cli):
    Path("a.yaml").write_text(BASE)
    Path("b.yaml").write_text("services: {db: {depends_on: [api]}}")
    outcome = cli("architecture", "check", "a.yaml", "b.yaml", "--profile", "*", "--json")
    assert (outcome.status, outcome.json["findings"][0]["rule"]) == (1, "cycle")
    assert "cycle" in cli("architecture", "import", "a.yaml", "b.yaml", "--out", "m.yaml").err
    assert cli("architecture", "import", "a.yaml", "b.yaml", "--out", "b.yaml").status == 2
