"""Sugeno inference and ridge regression, one number at a time, as the textbooks write them."""

import math
from functools import reduce

import numpy as np


def sigmoid(x, a, c):
    return 1 / (1 + math.exp(-a * (x - c)))


def gauss(x, width, centre):
    return math.exp(-((x - centre) ** 2) / (2 * width**2))


def trapezium(x, a, b, c, d):
    return max(min((x - a) / (b - a), 1, (d - x) / (d - c)), 0)


def s_curve(x, a, b):
    if not a < x < b:
        return float(x >= b)
    return 2 * ((x - a) / (b - a)) ** 2 if x <= (a + b) / 2 else 1 - 2 * ((x - b) / (b - a)) ** 2


SHAPES = {
    "gaussmf": gauss,
    "gbellmf": lambda x, a, b, c: 1 / (1 + abs((x - c) / a) ** (2 * b)),
    "gauss2mf": lambda x, s, c, t, d: gauss(min(x, c), s, c) * gauss(max(x, d), t, d),
    "trimf": lambda x, a, b, c: trapezium(x, a, b, b, c),
    "trapmf": trapezium,
    "sigmf": sigmoid,
    "dsigmf": lambda x, a, c, b, d: abs(sigmoid(x, a, c) - sigmoid(x, b, d)),
    "psigmf": lambda x, a, c, b, d: sigmoid(x, a, c) * sigmoid(x, b, d),
    "smf": s_curve,
    "zmf": lambda x, a, b: 1 - s_curve(x, a, b),
    "pimf": lambda x, a, b, c, d: s_curve(x, a, b) * (1 - s_curve(x, c, d)),
}
JOINS = {"prod": lambda a, b: a * b, "min": min, "max": max, "probor": lambda a, b: a + b - a * b}


def infer(system, row):
    """The first output, and the sum of the rules' firing."""
    total = weights = 0
    for rule in system.rules:
        degrees = []
        for variable, x, number in zip(system.inputs, row, rule.conditions, strict=True):
            if number:
                term = variable.terms[abs(number) - 1]
                degree = SHAPES[term.shape](x, *term.parameters)
                degrees.append(degree if number > 0 else 1 - degree)
        join = JOINS[system.or_method if rule.any_of else system.and_method]
        firing = rule.weight * reduce(join, degrees)
        *slopes, constant = system.outputs[0].terms[rule.answers[0] - 1].parameters
        total += firing * (sum(p * x for p, x in zip(slopes, row, strict=False)) + constant)
        weights += firing
    return (total / weights if system.defuzzification == "wtaver" and weights else total), weights


def ridge(firing, rows, target, penalty):
    """Each rule's coefficients: a free global plane plus a penalised departure."""
    plane = np.column_stack([rows, np.ones(len(rows))])
    design = np.hstack([plane, *(share[:, None] * plane for share in firing.T)])
    penalties = np.where(np.arange(design.shape[1]) < plane.shape[1], 0, penalty)
    solved = np.linalg.solve(design.T @ design + np.diag(penalties), design.T @ target)
    shared, *departures = solved.reshape(-1, plane.shape[1])
    return shared + np.array(departures)
