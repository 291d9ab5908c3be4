"""Plain twins of the kernels. `parents` maps each concept to those directly above it."""

import math


def ancestors(parents, concept):
    reached = {concept}
    while more := {parent for each in reached for parent in parents[each]} - reached:
        reached |= more
    return reached


def content(parents, concept):
    under = sum(concept in ancestors(parents, each) for each in parents)
    return 1 - math.log(under) / math.log(len(parents)) if len(parents) > 1 else 0.0


def resnik(parents, ic, a, b):
    return max((ic[each] for each in ancestors(parents, a) & ancestors(parents, b)), default=0)


def lin(parents, ic, a, b):
    if a == b:
        return 1.0
    return 2 * resnik(parents, ic, a, b) / (ic[a] + ic[b]) if ic[a] and ic[b] else 0.0
