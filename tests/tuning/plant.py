"""A system whose best settings are known by arithmetic.

Under weights (a, b) on speed and cost, the best power is a / (a + b), less a fifth at full load.
"""

import math

import numpy as np

from tropism import Goal, Maximize, Minimize, Real, Tuner

FAST, CHEAP = Goal({"speed": 4, "cost": 1}), Goal({"speed": 1, "cost": 4})
IDLE = {"load": 0.0}
DECLARED = {
    "knobs": {"power": Real(0, 1, default=0.5)},
    "situation": {"load": Real(0, 1)},
    "metrics": {"speed": Maximize(scale=1), "cost": Minimize(scale=1)},
    "goal": FAST,
    "background": False,
    "seed": 0,
}
FILE = """name = "plant"
situation = ["load"]
seed = 0
[knobs]
power = { type = "real", low = 0, high = 1, default = 0.5 }
[metrics]
speed = { direction = "maximize", scale = 1 }
cost = { direction = "minimize", scale = 1 }
[goal]
weights = { speed = 4, cost = 1 }
"""


def plant(situation, setting):
    power = setting["power"] + situation["load"] / 5
    return {"speed": 1 - (1 - power) ** 2, "cost": power**2}


def new_tuner(**options):
    return Tuner(**DECLARED | options)


def load_at(step):
    return {"load": 0.5 - 0.5 * math.cos(step / 5)}


def play(tuner, steps, system=plant, situation=load_at, noise=0.005):
    """The settings of so many steps. A system that gives None has crashed."""
    rng, played = np.random.default_rng(steps), []
    for step in range(steps):
        decision = tuner.suggest(situation(step))
        metrics = system(situation(step), decision.setting)
        if metrics is None:
            tuner.fail(decision)
        else:
            tuner.report(decision, {n: v * rng.normal(1, noise) for n, v in metrics.items()})
        played.append(decision.setting)
    return played


def survey(tuner, system=plant):
    """Teach a grid of loads and powers."""
    for index in range(55):
        point = {"load": index % 5 / 4}, {"power": index % 11 / 10}
        tuner.learn(*point, system(*point))
    return tuner
