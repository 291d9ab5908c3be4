from pathlib import Path

import pytest

from tropism.design import interop

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def file(cli):
    cli("example", "interop")
    return Path("rescue.yaml")


@pytest.mark.parametrize("command", ["simulate", "impact"])
def test_command_and_function_agree_with_or_without_a_report(cli, file, command):
    expected = getattr(interop, command)(interop.load(file), 5, 3)
    words = "interop", command, file, "--replications", 5, "--seed", 3, "--json"
    assert cli(*words).json == cli(*words, "--report", "r.html", "--jobs", 1).json == expected


def test_an_undetermined_cell_says_what_would_settle_it(cli, file):
    assert "replications would settle it" in cli("interop", "impact", file, "--replications", 3).out
    single = cli("interop", "impact", file, "--replications", 1, "--json").json
    assert single["matrix"]["autonomy"]["performance"]["mean"] is None


def test_check_exits_1_for_a_block_and_writes_a_network(cli, file):
    outcome = cli("interop", "check", file, "--out", "n.yaml")
    assert (outcome.status, "hospital is recovering or away" in outcome.out) == (1, True)
    assert cli("machine", "check", "n.yaml", "--json").json["states"] == 3 * 4 * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("from: ambulance", "from: dispatch", 'missions.rescue.steps.1: there is no link from "am'),
        ("conceptual: 0.04", "conceptual: 1.04", "line 22: links.0.barriers.conceptual"),
        ("{fixed: 3}", "{fixed: -3}", "line 25: links.1.delay.fixed"),
        ("{fixed: 3}", "{fixed: 3, exponential: 3}", "give one of"),
        ("[4, 10]", "[10, 4]", "low end"),
        ("{at: dispatch", "{at: Dispatch", 'did you mean "dispatch"'),
        ("{exponential: 250}", "0", "must take some time"),
        ("rate: 0.2\n", "rate: 0.2\n    own: true\n", "stays at one subsystem"),
        ("horizon: 3200", "horizon: 100", "more than warmup"),
        ("horizon: 3200", "horizon: 1e9", "past the limit"),
        ("horizon: 3200", "horizon: .nan", "horizon"),
    ],
)
def test_a_faulty_model_exits_2_and_names_the_place(cli, file, old, new, cause):
    file.write_text(file.read_text().replace(old, new))
    outcome = cli("interop", "simulate", file)
    assert outcome.status == 2
    assert cause in outcome.err


@pytest.mark.parametrize(
    "option", ["--replications=0", "--replications=2000000", "--step=1.5", "--margin=-1"]
)
def test_a_faulty_option_exits_2(cli, file, option):
    outcome = cli("interop", "impact", file, option)
    assert (outcome.status, option[2:].partition("=")[0] in outcome.err) == (2, True)


@pytest.mark.parametrize("command", ["simulate", "impact", "check"])
def test_names_stay_text_in_each_report(cli, file, open_page, command):
    file.write_text(file.read_text().replace("hospital", MARKUP))
    cli("interop", command, file, "--report", "r.html")
    page = open_page(Path("r.html"))
    page.wait_for_selector(f".ytick:has-text('{MARKUP}')")
    assert page.locator("img").count() == 0
