from pathlib import Path

import pytest

from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.design import machines

EFFBD = EXAMPLES / "effbd"
ROOT = """<e:Diagram xmlns:e="urn:tropism:effbd" name="d"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">{}</e:Diagram>"""
STOCK = '<items name="made" capacity="9"/>'


def make(name):
    return f'<parts xsi:type="e:Function" name="{name}" outputs="made"/>'


@pytest.fixture
def diagram(write):
    return lambda body: machines.load(EFFBD / "effbd.yaml", write("m.xmi", ROOT.format(body)))


def verdicts(network, **properties):
    return {k: v["holds"] for k, v in network.check(properties)["results"].items()}


@pytest.mark.parametrize(
    ("block", "made"),
    [('And"', 2), ('Or"', 1), ('Iteration" count="3"', 6), ('Iteration" count="0"', 0)],
)
def test_each_block_runs_its_parts_as_often_as_it_should(diagram, block, made):
    network = diagram(f'<blocks xsi:type="e:{block}>{make("a")}{make("b")}</blocks>{STOCK}')
    found = verdicts(network, p={"ltl": f"F(G(d.finished and made.stock == {made}))"})
    assert found["p"] and found["no_deadlock"] and found["in_range"]


def test_the_parts_of_an_and_overlap(diagram):
    network = diagram(f'<blocks xsi:type="e:And">{make("a")}{make("b")}</blocks>{STOCK}')
    assert verdicts(network, p={"reachable": "a.executing and b.executing"})["p"]


def test_a_loop_repeats_until_its_exit(diagram):
    body = f"""<blocks xsi:type="e:Loop" name="loop"><parts xsi:type="e:Or">{make("a")}
        <parts xsi:type="e:Exit" loop="loop"/></parts></blocks>{STOCK}"""
    ends = {f"p{n}": {"reachable": f"d.finished and made.stock == {n}"} for n in (0, 9)}
    found = verdicts(diagram(body), **ends)
    assert found["p0"] and found["p9"]
    assert not found["in_range"]


def test_a_function_without_its_item_is_a_deadlock(diagram):
    body = '<functions name="use" inputs="made"/><items name="made" initial="{}"/>'
    assert verdicts(diagram(body.format(1)))["no_deadlock"]
    assert not verdicts(diagram(body.format(0)))["no_deadlock"]


def test_a_small_language_has_the_counts_of_a_separate_implementation():
    cases = Path(__file__).parent / "cases"
    outcome = machines.load(cases / "effbd.yaml", cases / "coffee.xmi").check()
    assert (outcome["states"], outcome["results"]["no_deadlock"]["holds"]) == (44, True)
    assert len(outcome["results"]["never_on_broken"]["steps"]) == 3


def test_the_cafe_is_sound_and_its_faulty_twin_is_not():
    assert all(verdicts(machines.load(EFFBD / "effbd.yaml", EFFBD / "cafe.xmi")).values())
    faulty = verdicts(machines.load(EFFBD / "effbd.yaml", EFFBD / "cafe-faulty.xmi"))
    assert {rule for rule, holds in faulty.items() if not holds} == {"in_range", "never_on_broken"}


def test_a_behaviour_serves_subclasses_and_the_nearest_wins(write):
    language = f"""
    metamodel: {EFFBD / "effbd.ecore"}
    behaviours:
      Construct: {{states: [general]}}
      Block: {{states: [special], data: {{n: {{range: [0, 9], initial: len(self.parts)}}}}}}
    """
    model = ROOT.format(f'<functions name="a"/><blocks xsi:type="e:Or">{make("a")}</blocks>{STOCK}')
    state = machines.load(write("l.yaml", language), write("m.xmi", model)).start().state
    assert state == {"a": "general", "Or#1": "special", "Or#1.n": 1, "a#2": "general"}


def test_a_real_metamodel_becomes_executable(data, write):
    language = f"""
    metamodel: {data / "modelling/ecore/MiniFsm.ecore"}
    behaviours:
      State:
        states: [unseen, seen]
        final: [seen]
        transitions:
          - from: unseen
            to: seen
            when: self in Initial or any(t.incoming.seen for t in Transition if t.outgoing is self)
    """
    network = machines.load(write("l.yaml", language), data / "modelling/ecore/FSM.xmi")
    run = network.start()
    run.step()
    assert set(run.state.values()) == {"seen"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<functions name="f" after="//@functions.7"/>', "line 2: .*which is not there"),
        ('<functions name="f" demand="two" resource="r"/><resources name="r"/>', "whole number"),
        ('<blocks xsi:type="e:Xor"/>', 'unknown class "Xor"'),
        ('<blocks xsi:type="e:And"><parts xsi:type="e:Exit"/></blocks>', '"self.loop" is not set'),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(diagram, body, cause):
    with pytest.raises(InputError, match=cause):
        diagram(body)
