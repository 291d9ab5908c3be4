"""Nodes with one name on one store."""

from contextlib import ExitStack

from tests.tuning.plant import IDLE, load_at, new_tuner, plant, play


def test_nodes_share_one_cap_on_trials_and_nobody_else_runs_what_is_unproven(store):
    with ExitStack() as stack:
        nodes = [stack.enter_context(new_tuner(store=store, seed=seed)) for seed in range(8)]
        measured = []
        for _ in range(15):
            decisions = [node.suggest(IDLE) for node in nodes]
            powers = [each.setting["power"] for each in decisions]
            assert sum(power != 0.5 and measured.count(power) < 3 for power in powers) <= 1
            for node, decision in zip(nodes, decisions, strict=True):
                node.report(decision, plant(IDLE, decision.setting))
            measured += powers
        assert len({node.incumbent(IDLE)["power"] for node in nodes}) == 1
        assert nodes[0].incumbent(IDLE)["power"] > 0.6


def test_a_new_node_starts_from_what_the_others_learned(postgres):
    def regret(tuner):
        played = enumerate(zip(play(tuner, 60), tuner.records(60), strict=True))
        return sum(
            (s["power"] + load_at(i)["load"] / 5 - 0.8) ** 2
            for i, (s, r) in played
            if r.role != "control"
        )

    store = postgres.new_database()
    with new_tuner(store=store) as first, new_tuner(store=store, seed=1) as newcomer:
        play(first, 120)
        assert regret(newcomer) < regret(new_tuner()) / 3
