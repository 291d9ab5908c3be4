"""Nodes with one name on one store."""

from contextlib import ExitStack

from tests.tuning.plant import IDLE, load_at, new_tuner, plant, play
from tests.tuning.servers import until
from tropism.tuning.store import Ledger, leases


def fleet(store, size, most=None):
    ledgers = [Ledger(store, "fleet") for _ in range(size)]
    return [leases.Leases(each.database, "fleet", most, 0) for each in ledgers]


def test_a_tenth_explores_at_a_time_and_each_gets_its_turn(store):
    nodes, turns = fleet(store, 20), []
    for _ in range(12):
        turns.append([index for index, node in enumerate(nodes) if node.acquire()])
        for index in turns[-1]:
            nodes[index].release()
    assert max(map(len, turns)) == 2
    assert {index for turn in turns for index in turn} == set(range(20))


def test_the_lease_of_a_dead_node_runs_out(store, monkeypatch):
    monkeypatch.setattr(leases, "FIRST_SECONDS", 1.5)
    monkeypatch.setattr(leases, "LEAST_SECONDS", 0)
    dead, alive = fleet(store, 2, most=1)
    assert dead.acquire()
    assert not alive.acquire()
    assert until(alive.acquire)


def test_few_nodes_explore_and_a_new_one_starts_from_what_they_learned(postgres):
    def regret(played):
        return sum((s["power"] + load_at(i)["load"] / 5 - 0.8) ** 2 for i, s in enumerate(played))

    store = postgres.new_database()
    with ExitStack() as stack:
        nodes = [stack.enter_context(new_tuner(store=store, seed=seed)) for seed in range(7)]
        exploring = []
        for step in range(30):
            decisions = [node.suggest(load_at(step)) for node in nodes]
            exploring.append(sum("exploring" in decision.reason for decision in decisions))
            for node, decision in zip(nodes, decisions, strict=True):
                node.report(decision, plant(load_at(step), decision.setting))
        assert max(exploring) == 1
        newcomer = stack.enter_context(new_tuner(store=store))
        assert newcomer.suggest(IDLE).setting["power"] > 0.7
        assert regret(play(newcomer, 200)) < regret(play(new_tuner(), 200)) / 3
