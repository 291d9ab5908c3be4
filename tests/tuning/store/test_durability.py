"""No acknowledged measurement is lost or doubled."""

import multiprocessing
import os
import random
import resource
import time
from collections import Counter
from contextlib import closing, suppress

import pytest

from tests.tuning.plant import IDLE, new_tuner, plant, play
from tests.tuning.servers import Postgres
from tropism.core.errors import UnavailableError

SPAWN = multiprocessing.get_context("spawn")


def write_until_killed(store, pipe, number):
    """Report measurements numbered by their speed, and tell each id before and after."""
    tuner = new_tuner(store=store)
    while True:
        decision, number = tuner.suggest(IDLE), number + 1
        os.write(pipe, f"{decision.id} {number}\n".encode())
        tuner.report(decision, {"speed": 1 + number / 2**30, "cost": 1})
        os.write(pipe, f"acknowledged {number}\n".encode())


def kill_often(store, kills, results):
    """Forks from a process without threads, so that each of the fifty starts is quick."""
    play(new_tuner(), 40)
    new_tuner(store=store).close()
    chance, lines = random.Random(0), []
    for kill in range(kills):
        readable, writable = os.pipe()
        if not (child := os.fork()):
            write_until_killed(store, writable, 10_000 * kill)
        os.close(writable)
        with open(readable) as told:
            lines += [told.readline() for _ in range(min(kill % 10, 1 + 2 * (kill % 5 == 1)))]
            time.sleep(chance.uniform(0, 0.004 if kill % 10 else 0.03))
            os.kill(child, 9)
            os.waitpid(child, 0)
            lines += told.readlines()
    results.put([line.split() for line in lines if line])


def in_a_new_process(function, *arguments):
    results = SPAWN.Queue()
    process = SPAWN.Process(target=function, args=(*arguments, results))
    process.start()
    found = results.get(timeout=300)
    process.join()
    return found


def test_fifty_kills_at_random_moments(store):
    told = in_a_new_process(kill_often, store, 50)
    acknowledged = {int(number) for word, number in told if word == "acknowledged"}
    decided = {word: int(number) for word, number in told if word != "acknowledged"}
    with new_tuner(store=store) as tuner:

        def held():
            return Counter(round((r.metrics["speed"] - 1) * 2**30) for r in tuner.records())

        assert acknowledged and acknowledged <= held().keys()
        for key, number in decided.items():
            tuner.report(key, {"speed": 1 + number / 2**30, "cost": 1})
        assert held() == Counter(decided.values())
        assert tuner.steps == len(decided)


def fill_the_disk(store, results):
    tuner, acknowledged = new_tuner(store=store), 60
    played = play(tuner, acknowledged)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"{store}-wal") + 50_000, -1))
    with suppress(UnavailableError):
        while True:
            played += play(tuner, 1)
            acknowledged += 1
    decisions = [tuner.suggest(IDLE) for _ in range(9)][-3:]
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    counted = [tuner.report(d, plant(IDLE, d.setting)) for d in decisions * 2]
    results.put((acknowledged, played, decisions, counted))


def test_a_full_disk(tmp_path):
    acknowledged, played, decisions, counted = in_a_new_process(fill_the_disk, tmp_path / "t.db")
    assert all(not each.stored and played.count(each.setting) >= 3 for each in decisions)
    assert counted == [True] * 3 + [False] * 3
    with new_tuner(store=tmp_path / "t.db") as tuner:
        assert tuner.steps == len(list(tuner.records())) == acknowledged + 3


def test_a_crash_of_the_stores_server(program):
    with closing(Postgres(program("initdb"))) as server, new_tuner(store=server.url) as tuner:
        played, early = play(tuner, 60), tuner.suggest(IDLE)
        server.stop()
        during = [tuner.suggest({"load": load}) for load in (0, 0.5, 1)]
        for load, each in zip((0, 0.5, 1), during, strict=True):
            assert (each.stored, each.setting) == (False, tuner.incumbent({"load": load}))
            assert played.count(each.setting) >= 3
        with pytest.raises(UnavailableError):
            tuner.report(early, plant(IDLE, early.setting))
        server.start()
        for decision in (early, during[0], early):
            tuner.report(decision, plant(IDLE, decision.setting))
        assert tuner.steps == len(list(tuner.records())) == 62
        assert tuner.suggest(IDLE).stored
